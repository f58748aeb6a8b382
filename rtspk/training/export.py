"""Writes a model as one ONNX file that runs without rtspk."""

import json
from dataclasses import asdict

import onnx

from rtspk.errors import ModelError
from rtspk.features.bandwidth import Bandwidth
from rtspk.model import Model
from rtspk.scoring import scorer_for
from rtspk.training.graphs import build, parts

# As `against_background` does.
_LIKELIHOOD_RATIO = """
    sizes = Shape<end=1>(features)
    frames = Cast<to=1>(sizes)
    per_frame = Div(statistics, frames)
    background, speakers = Split(per_frame, one_and_the_rest)
    reference = Max(background, worst_fit)
    scores = Sub(speakers, reference)
"""


def export(model: Model, bandwidth: Bandwidth | None = None) -> bytes:
    """Feature frames in, a raw score for each speaker out. The metadata holds all else that a caller needs."""
    model.require_speakers()
    if model.network:
        raise ModelError("this model's names come from a speaker network, which is an ONNX file already")
    name: str = bandwidth or next(iter(model.bands))
    speakers = {who: speaker.voices[name] for who, speaker in model.speakers.items() if name in speaker.voices}
    if not speakers:
        raise ModelError(f"nobody in this model has a {name}-band voice")
    band = model.bands[name]
    backend = band.backend
    constants: dict[str, object] = dict(scorer_for(backend, list(speakers.values())).inputs)
    graphs, ending = [parts(backend.graphs["frames"])], ""
    if backend.kind == "ubm":
        graphs.append(parts(backend.graphs["scores"]))
    else:
        ending = _LIKELIHOOD_RATIO
        constants |= {"one_and_the_rest": [1, len(speakers)], "worst_fit": backend.arrays["worst_fit"]}
    text = f"rtspk (float[N, {band.front_end.width}] features) => (float[{len(speakers)}] scores) {{{ending}}}"
    exported = onnx.load_from_string(build(text, constants, graphs).onnx)
    metadata = {
        "speakers": list(speakers),
        "front_end": asdict(band.front_end),
        "cms_prior": backend.arrays["prior"].tolist(),
        "calibration": asdict(band.calibration),
    }
    onnx.helper.set_model_props(exported, {key: json.dumps(value) for key, value in metadata.items()})
    serialised: bytes = exported.SerializeToString()
    return serialised
