"""What the scorers of embeddings share: a voice is a mean embedding, and a raw score is a cosine."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import soxr

from rtspk.audio import Array
from rtspk.features.runtime import Graph
from rtspk.features.settings import FrontEnd
from rtspk.features.vad import Hop, hops_of, joined, speech_in
from rtspk.scoring.scorer import Accumulator, Gallery, Piece, Raw, Voice


def unit(vectors: Array) -> Array:
    scaled: Array = vectors / (np.sqrt(np.vecdot(vectors, vectors))[..., None] + 1e-12)
    return scaled


def cosines(gallery: Gallery, embedding: Array) -> Raw:
    if not gallery:
        return Raw(np.zeros(0), embedding=embedding)
    return Raw(gallery["voices"].dot(embedding), gallery["copies"].dot(embedding), gallery["crowding"], embedding)


@dataclass(eq=False)
class Embedder(ABC):
    """Played at another speed, a recording has another voice, and much the same words, accent and room.
    So such copies show the normaliser how much of a score owes nothing to the voice."""

    speeds: ClassVar[tuple[float, ...]]
    copied_pieces: ClassVar[int]

    front_end: FrontEnd
    graphs: dict[str, Graph]
    arrays: dict[str, Array]

    @abstractmethod
    def start(self, gallery: Gallery) -> Accumulator: ...

    @abstractmethod
    def embed(self, hops: Sequence[Hop]) -> Array:
        """A unit vector, for audio of any bandwidth."""

    def embedding_of(self, piece: Piece) -> Array:
        key = self.front_end, *(graph.digest for graph in self.graphs.values())  # the model may be read again
        if key not in piece.embeddings:
            piece.embeddings[key] = self.embed(piece)
        return piece.embeddings[key]

    def views(self, pieces: Sequence[Piece]) -> Iterator[Array]:
        """The embeddings whose mean is the voice."""
        return map(self.embedding_of, pieces)

    def enrol(self, pieces: Sequence[Piece]) -> Array:
        """(2, dimensions): the voice, and its copies."""
        rate, places = self.front_end.rate, np.linspace(0, len(pieces) - 1, min(self.copied_pieces, len(pieces)))
        some = [pieces[round(place)] for place in places]
        copies = []
        for speed in self.speeds:
            played = (hops_of(soxr.resample(joined(piece, rate), speed * rate, rate), self.front_end) for piece in some)
            heard = [self.embed(hops if speech_in(hops) > 0.2 else own) for hops, own in zip(played, some, strict=True)]
            copies.append(unit(np.mean(heard, axis=0)))
        return np.array([np.mean(list(self.views(pieces)), axis=0), np.mean(copies, axis=0)], np.float16)

    def gallery(self, voices: Sequence[Voice]) -> Gallery:
        """A recording counts by the root of its length: another day or spot adds more than more of the same."""
        if not voices:
            return {}
        stacked = np.zeros((2, len(voices), voices[0][0][0].shape[1]), np.float32)
        for n, voice in enumerate(voices):
            total = sum(speech_s**0.5 for _, speech_s in voice)
            for array, speech_s in voice:
                stacked[:, n] += array * np.float32(speech_s**0.5 / total)
        stacked[0] = unit(stacked[0])
        return {"voices": stacked[0], "copies": stacked[1], "crowding": np.vecdot(stacked[0], stacked[1])}
