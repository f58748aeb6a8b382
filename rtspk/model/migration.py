"""Opens a model file of format 1. Nothing else knows that format.

Format 1 took discounts off its scores for a shared room and for crowding. Those are dropped, and the model gets
today's normalisation. Thresholds that its user fitted cannot be fitted again, so they stay as the least that a
name takes.
"""

import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rtspk.audio import Array
from rtspk.features.runtime import Graph
from rtspk.model.networks import known_calibrations, network_stage
from rtspk.model.schema import Contents, Json, array_from, front_end_from, rows_of
from rtspk.model.speakers import Recording, Speaker
from rtspk.scoring.kinds import SCORERS
from rtspk.scoring.normaliser import COHORT_SIZES, Calibration
from rtspk.scoring.recogniser import LIGHT, NETWORK, REFEREE
from rtspk.scoring.stage import Band
from rtspk.scoring.ubm import Ubm

# The first slope of each calibration that format 1 shipped with. Any other is the user's own.
SHIPPED_SLOPES = {1.3230970777236581, 1.3107765862228284, 16.40625090512218, 20.598489920174284}
# Format 1 kept no copies at other speeds. The voice itself stands in, scaled so that the rehearsal's worst channel
# passes no more strangers than it does with real copies.
CROWDING = {"ubm": {"wide": 0.15, "narrow": 0.15}, "network": {"wide": 0.35, "narrow": 0.5}}
# Its GMM-UBM gave z-scores against a fixed cohort. These are the usual mean and spread of that cohort's cosines.
COHORT_MEAN, COHORT_SPREAD = 0.05, 0.055


def from_format_1(archive: zipfile.ZipFile, index: Json, bundled: Mapping[str, Band]) -> Contents:
    stages: dict[str, dict[str, Band]] = {LIGHT: {}}
    for name, stored in index["bands"].items():
        stages[LIGHT][name] = _band(archive, name, stored, bundled[name])
        if "referee" in stored:
            stages[REFEREE] = {name: _band(archive, f"{name}/referee", stored["referee"], bundled[name])}
    if (own := index["network"]) is not None:
        known = known_calibrations() if any(c.get("crowding") for c in own.values()) else {}  # only CAM++ had that
        calibrations = {name: _calibration(stored, known.get(name)) for name, stored in own.items()}
        stages[NETWORK] = network_stage(Graph(archive.read("network.onnx")), stages[LIGHT], calibrations)
    next_row, speakers = rows_of(archive), {}
    for stored in index["speakers"]:
        rows, voices = {view: next_row(view) for view in stored["views"]}, {}
        for role, bands in stages.items():
            for name, band in bands.items():
                if (view := name if role == LIGHT else f"{role}-{name}") in rows:
                    voices[f"{role}-{name}"] = _voice(rows[view], band.scorer.kind, name, rows.get(f"crowding-{name}"))
        marks, spectra = tuple(stored["marks"]), tuple(map(tuple, stored["spectra"]))
        recording = Recording(voices, stored["heard_s"], source="an earlier release", marks=marks, spectra=spectra)
        enrolment = f"{zlib.crc32(repr((marks[:1], spectra[:1])).encode()):08x}"  # as its door record has it
        speakers[stored["name"]] = Speaker(enrolment, (recording,))
    return Contents(index["recipe"], stages, speakers, float(index["tolerance"]))


def _voice(row: Array, kind: str, bandwidth: str, measured: Array | None) -> Array:
    if kind not in CROWDING:
        return row
    voice = (row[:-2] if kind == "ubm" else row).astype(float)
    crowding = CROWDING[kind][bandwidth] + (0 if measured is None else float(measured[0]))
    return np.array([voice, voice * crowding / np.linalg.norm(voice)], np.float16)


def _band(archive: zipfile.ZipFile, folder: str, stored: Json, bundled: Band) -> Band:
    graphs = {key: archive.read(f"{folder}/{key}.onnx") for key in stored["graphs"]}
    arrays = {key: array_from(archive.read(f"{folder}/{key}.npy")) for key in stored["arrays"]}
    front_end = front_end_from(stored["front_end"])
    if stored["backend"] != "ubm":
        scorer = SCORERS[stored["backend"]](front_end, {key: Graph(onnx) for key, onnx in graphs.items()}, arrays)
        return Band(scorer, _calibration(stored["calibration"], None))
    scorer = bundled.scorer
    if graphs["frames"] != scorer.graphs["frames"].onnx:
        own = {"frames": Graph(graphs["frames"]), "embedding": _without_voices(graphs["scores"])}
        scorer = Ubm(front_end, own, {"prior": arrays["prior"]})
    return Band(scorer, _calibration(stored["calibration"], bundled.calibration, COHORT_SPREAD / 2, COHORT_MEAN))


def _calibration(stored: Json, shipped: Calibration | None, scale: float = 1, origin: float = 0) -> Calibration:
    """`origin + scale * score` turns the file's raw scores into today's."""
    if not stored["speech_s"] or (shipped and stored["slopes"][0] in SHIPPED_SLOPES):
        return shipped or Calibration()
    speech_s, thresholds = stored["speech_s"], origin + scale * np.array(stored["thresholds"])
    usual = origin + scale * np.array(stored["usual"]) if stored["usual"] else None
    if not shipped:
        return Calibration.of_lines(speech_s, np.array([stored["slopes"], stored["offsets"]]).T, thresholds, usual)
    rows = np.searchsorted(speech_s, shipped.speech_s).clip(max=len(speech_s) - 1)
    stranger = np.full(len(rows), origin) if usual is None else usual[rows]
    # Today's ratio for a score at the user's threshold, where the cohort and the copies score as a stranger does.
    own, cohort, copies, crowding, offset = shipped.weights.transpose(2, 0, 1)
    rest = (cohort * np.sign(COHORT_SIZES)[:, None] + copies + crowding) * stranger + offset
    return replace(
        shipped, thresholds=np.maximum(shipped.thresholds, own[..., None] * thresholds[rows] + rest[..., None])
    )


def _without_voices(scores: bytes) -> Graph:
    """The graph also took the voices. Protocol buffers merge when they are joined, so defaults can be appended."""

    def varint(number: int) -> bytes:
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    def field(tag: int, content: bytes) -> bytes:
        return varint(tag << 3 | 2) + varint(len(content)) + content

    def ones(name: str, *shape: int) -> bytes:  # onnx.proto: dims is 1, data_type 2, name 8 and raw_data 9
        sizes = b"".join(b"\x08" + varint(size) for size in shape)
        return field(5, sizes + b"\x10\x01" + field(8, name.encode()) + field(9, np.ones(shape, "<f4").tobytes()))

    size = Graph(scores).session.get_inputs()[1].shape[1]
    return Graph(scores + field(7, ones("voices", 1, size) + ones("voice_means", 1) + ones("voice_spreads", 1)))
