"""Every scorer, by the name that a model file gives it."""

from collections.abc import Callable

from rtspk.audio import Array
from rtspk.features.runtime import Graph
from rtspk.features.settings import FrontEnd
from rtspk.scoring.gmm import Gmm
from rtspk.scoring.network import Network
from rtspk.scoring.scorer import Scorer
from rtspk.scoring.ubm import Ubm
from rtspk.scoring.vqhmm import VqHmm

SCORERS: dict[str, Callable[[FrontEnd, dict[str, Graph], dict[str, Array]], Scorer]] = {
    "gmm": Gmm,
    "vqhmm": VqHmm,
    "ubm": Ubm,
    "network": Network,
}
