"""Writes a model as one ONNX file that runs without rtspk."""

import json

import onnx
from onnx.shape_inference import infer_shapes
from onnx.utils import Extractor

from rtspk.errors import ModelError
from rtspk.features.bandwidth import Bandwidth
from rtspk.model.model import Model
from rtspk.model.schema import calibration_json, front_end_json
from rtspk.scoring.recogniser import LIGHT
from rtspk.training.graphs import build, parts

# As the accumulators read their statistics.
_LIKELIHOOD_RATIO = """
    sizes = Shape<end=1>(features)
    frames = Cast<to=1>(sizes)
    per_frame = Div(statistics, frames)
    background = Gather(per_frame, at_start)
    recordings = Gather(per_frame, places)
    speakers = ReduceMax<axes=[1], keepdims=0>(recordings)
    reference = Max(background, worst_fit)
    scores = Sub(speakers, reference)
"""
_COSINES = """
    score_row = Gemm<transB=1>(voiceprint, all_voices)
    scores = Squeeze(score_row, at_start)
"""


def export(model: Model, bandwidth: Bandwidth | None = None) -> bytes:
    """Feature frames in, a raw score for each speaker out. The metadata holds all else that a caller needs."""
    model.require_speakers()
    if model.network:
        raise ModelError("this model's names come from a speaker network, which is an ONNX file already")
    name: str = bandwidth or next(iter(model.stages[LIGHT]))
    voices = {who: speaker.voices(LIGHT) for who, speaker in model.speakers.items()}
    speakers = {who: own[name] for who, own in voices.items() if name in own}
    if not speakers:
        raise ModelError(f"nobody in this model has a {name}-band voice")
    scorer, calibration = model.stages[LIGHT][name]
    gallery, graphs = scorer.gallery(list(speakers.values())), [parts(scorer.graphs["frames"])]
    constants: dict[str, object] = {"at_start": [0]}
    if scorer.kind == "ubm":
        embedding = Extractor(infer_shapes(onnx.load_from_string(scorer.graphs["embedding"].onnx)))
        graphs.append(embedding.extract_model(["statistics"], ["voiceprint"]).graph)
        ending, constants["all_voices"] = _COSINES, gallery["voices"]
    else:
        ending = _LIKELIHOOD_RATIO
        constants |= {**gallery, "worst_fit": scorer.arrays["worst_fit"]}
    text = f"rtspk (float[N, {scorer.front_end.width}] features) => (float[{len(speakers)}] scores) {{{ending}}}"
    exported = onnx.load_from_string(build(text, constants, graphs).onnx)
    metadata = {
        "speakers": list(speakers),
        "front_end": front_end_json(scorer.front_end),
        "cms_prior": scorer.arrays["prior"].tolist(),
        "calibration": calibration_json(calibration),
    }
    onnx.helper.set_model_props(exported, {key: json.dumps(value) for key, value in metadata.items()})
    serialised: bytes = exported.SerializeToString()
    return serialised
