"""What every scorer must do. A scorer holds no people: each recording of a voice is one plain array."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from rtspk.audio import Array
from rtspk.features.runtime import Graph
from rtspk.features.settings import FrontEnd
from rtspk.features.vad import Hop

Voice = Sequence[tuple[Array, float]]
"""What `enrol` made of each recording of one person, with the seconds of speech in it."""

Gallery = dict[str, Array]
"""Several voices, stacked for scoring."""


class Piece(list[Hop]):
    """A few seconds of an enrolment. It remembers its embeddings, since both the checks and the voice need them."""

    def __init__(self, hops: Iterable[Hop]) -> None:
        super().__init__(hops)
        self.embeddings: dict[object, Array] = {}


class Raw(NamedTuple):
    """Scores before normalisation, one for each voice. Only scorers of embeddings have the last three."""

    scores: Array
    copies: Array | float = 0.0  # against copies of each voice's enrolment, played at other speeds
    crowding: Array | float = 0.0  # of each voice against its own copies
    embedding: Array | None = None


class Accumulator(Protocol):
    """Hears one voice."""

    def push(self, hops: Sequence[Hop], last: bool = False) -> Array | None:
        """Statistics of these hops, which add up over any run of pushes. None if they gave no frame."""

    def read(self, statistics: Array) -> Raw: ...


class Scorer(Protocol):
    """Its kind, front end, graphs and arrays are all that a model file keeps of it."""

    kind: str
    front_end: FrontEnd
    graphs: dict[str, Graph]
    arrays: dict[str, Array]

    def enrol(self, pieces: Sequence[Piece]) -> Array: ...

    def gallery(self, voices: Sequence[Voice]) -> Gallery: ...

    def start(self, gallery: Gallery) -> Accumulator: ...
