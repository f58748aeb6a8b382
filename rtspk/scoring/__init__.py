"""Back ends: each scores feature frames against speakers, in onnxruntime."""

from rtspk.audio import Array
from rtspk.scoring.backend import Backend, Scorer
from rtspk.scoring.gmm import GmmScorer
from rtspk.scoring.ubm import UbmScorer
from rtspk.scoring.vqhmm import VqHmmScorer

SCORERS: dict[str, type[GmmScorer | VqHmmScorer | UbmScorer]] = {
    "gmm": GmmScorer,
    "vqhmm": VqHmmScorer,
    "ubm": UbmScorer,
}


def scorer_for(backend: Backend, voices: list[Array]) -> Scorer:
    return SCORERS[backend.kind](backend, voices)
