"""Format 2 of the model file, key by key. docs/models.md describes it.

Nothing here follows from a class's fields, so renaming one cannot change the format.
"""

import io
import json
import zipfile
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rtspk.audio import Array
from rtspk.features.runtime import Graph
from rtspk.features.settings import FrontEnd
from rtspk.model.speakers import Recording, Speaker
from rtspk.scoring.kinds import SCORERS
from rtspk.scoring.normaliser import COHORT_SIZES, FALSE_ACCEPTS, Calibration
from rtspk.scoring.stage import Band, Stages

FORMAT = 2
INDEX = "model.json"
Json = dict[str, Any]

# The file's key for each field.
FRONT_END = {
    "rate": "rate",
    "window_ms": "window_ms",
    "step_ms": "step_ms",
    "window": "window",
    "remove_dc": "remove_dc",
    "preemphasis": "preemphasis",
    "filters": "filters",
    "low_hz": "low_hz",
    "high_hz": "high_hz",
    "floor": "floor",
    "htk_bins": "htk_bins",
    "cepstra": "cepstra",
    "lifter": "lifter",
    "log_energy": "log_energy",
    "derivatives": "derivatives",
    "reach": "reach",
    "cms": "cms",
    "prior_frames": "prior_frames",
}


class Contents(NamedTuple):
    recipe: str
    stages: Stages
    speakers: dict[str, Speaker]
    tolerance: float


def front_end_json(front_end: FrontEnd) -> Json:
    return {key: getattr(front_end, field) for field, key in FRONT_END.items()}


def front_end_from(stored: Json) -> FrontEnd:
    return FrontEnd(**{field: stored[key] for field, key in FRONT_END.items()})


def calibration_json(calibration: Calibration) -> Json:
    return {
        "speech_s": list(calibration.speech_s),
        "weights": calibration.weights.tolist(),
        "thresholds": calibration.thresholds.tolist(),
    }


def calibration_from(stored: Json) -> Calibration:
    shape = len(COHORT_SIZES), len(stored["speech_s"])
    weights, thresholds = (np.array(stored[key], float) for key in ("weights", "thresholds"))
    return Calibration(
        tuple(stored["speech_s"]), weights.reshape(*shape, 5), thresholds.reshape(*shape, len(FALSE_ACCEPTS))
    )


def array_from(content: bytes) -> Array:
    array: Array = np.load(io.BytesIO(content), allow_pickle=False)
    return array


def _array_bytes(array: Array) -> bytes:
    np.save(content := io.BytesIO(), array, allow_pickle=False)
    return content.getvalue()


def entries(contents: Contents) -> Iterator[tuple[str, bytes]]:
    """The zip's entries, the index first. A graph that two bands share is stored once."""
    graphs: dict[Graph, str] = {}
    arrays: dict[str, Array] = {}

    def described(folder: str, band: Band) -> Json:
        scorer = band.scorer
        arrays.update({f"{folder}/{key}.npy": array for key, array in scorer.arrays.items()})
        return {
            "scorer": scorer.kind,
            "front_end": front_end_json(scorer.front_end),
            "graphs": {key: graphs.setdefault(graph, f"{folder}/{key}.onnx") for key, graph in scorer.graphs.items()},
            "arrays": {key: f"{folder}/{key}.npy" for key in scorer.arrays},
            "calibration": calibration_json(band.calibration),
        }

    index = {
        "format": FORMAT,
        "recipe": contents.recipe,
        "tolerance": contents.tolerance,
        "stages": {
            role: {name: described(f"{role}-{name}", band) for name, band in bands.items()}
            for role, bands in contents.stages.items()
        },
        "speakers": [
            {"name": name, "enrolment": speaker.enrolment, "recordings": list(map(_recording_json, speaker.recordings))}
            for name, speaker in contents.speakers.items()
        ],
    }
    yield INDEX, json.dumps(index).encode()
    yield from ((entry, graph.onnx) for graph, entry in graphs.items())
    yield from ((entry, _array_bytes(array)) for entry, array in arrays.items())
    voices = [recording.voices for speaker in contents.speakers.values() for recording in speaker.recordings]
    for view in sorted({view for own in voices for view in own}):
        yield f"voices/{view}.npy", _array_bytes(np.stack([own[view] for own in voices if view in own]))


def _recording_json(recording: Recording) -> Json:
    return {
        "number": recording.number,
        "at": recording.at,
        "source": recording.source,
        "verified": recording.verified,
        "replaced": recording.replaced,
        "heard_s": recording.heard_s,
        "views": list(recording.voices),
        "marks": recording.marks,
        "spectra": recording.spectra,
    }


def rows_of(archive: zipfile.ZipFile) -> Callable[[str], Array]:
    """Gives the next row of a view each time that it is asked for."""
    rows = cache(lambda view: list(array_from(archive.read(f"voices/{view}.npy"))[::-1]))
    return lambda view: rows(view).pop()


def contents_from(archive: zipfile.ZipFile, index: Json, graph_at: Callable[[str], Graph]) -> Contents:
    next_row = rows_of(archive)

    def band(stored: Json) -> Band:
        graphs = {key: graph_at(entry) for key, entry in stored["graphs"].items()}
        arrays = {key: array_from(archive.read(entry)) for key, entry in stored["arrays"].items()}
        scorer = SCORERS[stored["scorer"]](front_end_from(stored["front_end"]), graphs, arrays)
        return Band(scorer, calibration_from(stored["calibration"]))

    def recording(stored: Json) -> Recording:
        return Recording(
            voices={view: next_row(view) for view in stored["views"]},
            heard_s=stored["heard_s"],
            number=stored["number"],
            at=stored["at"],
            source=stored["source"],
            verified=stored["verified"],
            replaced=stored["replaced"],
            marks=tuple(stored["marks"]),
            spectra=tuple(map(tuple, stored["spectra"])),
        )

    stages = {role: {name: band(b) for name, b in bands.items()} for role, bands in index["stages"].items()}
    speakers = {s["name"]: Speaker(s["enrolment"], tuple(map(recording, s["recordings"]))) for s in index["speakers"]}
    return Contents(index["recipe"], stages, speakers, float(index["tolerance"]))
