"""Speakers as MAP adaptations of one background GMM (a GMM-UBM), scored by the cosine of their supervectors.

A frame only adds to sufficient statistics, so its cost does not grow with the speakers.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from rtspk.audio import Array
from rtspk.audio.channels import Condition, Scene
from rtspk.features.chain import Features
from rtspk.features.vad import Hop, hops_of, joined, reframed, speech_in
from rtspk.scoring.embedding import Embedder, cosines
from rtspk.scoring.scorer import Gallery, Piece, Raw

# A voice is enrolled as it was heard, and as it might be heard on another day.
WIDE_VIEWS: tuple[Condition, ...] = ("clean", "clean", "noisy", "room")
NARROW_VIEWS: tuple[Condition, ...] = ("clean", "telephone", "telephone", "room")


class Ubm(Embedder):
    kind = "ubm"
    speeds, copied_pieces = (0.8, 1.25), 6

    def start(self, gallery: Gallery) -> "UbmAccumulator":
        return UbmAccumulator(self, gallery)

    def embed(self, hops: Sequence[Hop]) -> Array:
        frames = Features(self.front_end, self.arrays["prior"]).push(reframed(hops, self.front_end), last=True)
        return self.embed_statistics(self.statistics(frames))

    def statistics(self, frames: Array) -> Array:
        return self.graphs["frames"](["statistics"], {"features": frames})[0]

    def embed_statistics(self, statistics: Array) -> Array:
        embedding: Array = self.graphs["embedding"](["voiceprint"], {"statistics": statistics})[0][0]
        return embedding

    def views(self, pieces: Sequence[Piece]) -> Iterator[Array]:
        scene, rng = Scene(self.front_end.rate), np.random.default_rng(0)
        for piece in pieces:
            for condition in NARROW_VIEWS if self.front_end.is_narrow else WIDE_VIEWS:
                hops = []
                if condition != "clean":
                    hops = hops_of(scene.degrade(joined(piece, scene.rate), condition, rng), self.front_end)
                yield self.embed(hops) if speech_in(hops) > speech_in(piece) / 4 else self.embedding_of(piece)


class UbmAccumulator:
    def __init__(self, scorer: Ubm, gallery: Gallery) -> None:
        self._scorer, self._gallery = scorer, gallery
        self._features = Features(scorer.front_end, scorer.arrays["prior"])

    def push(self, hops: Sequence[Hop], last: bool = False) -> Array | None:
        frames = self._features.push(reframed(hops, self._scorer.front_end), last)
        return self._scorer.statistics(frames) if len(frames) else None

    def read(self, statistics: Array) -> Raw:
        return cosines(self._gallery, self._scorer.embed_statistics(statistics))
