"""What the papers' scorers share: each recording of a voice has a model, scored against a pooled background."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rtspk.audio import Array
from rtspk.errors import needs_extra
from rtspk.features.chain import Features
from rtspk.features.runtime import Graph
from rtspk.features.settings import FrontEnd
from rtspk.features.vad import Hop, stretches
from rtspk.scoring.normaliser import MAX_SPEECH_S
from rtspk.scoring.scorer import Gallery, Piece, Raw, Voice


@dataclass(eq=False)
class Likelihood(ABC):
    front_end: FrontEnd
    graphs: dict[str, Graph]
    arrays: dict[str, Array]

    @abstractmethod
    def inputs(self, models: Sequence[Array]) -> Gallery:
        """What the graph takes besides frames, to score these models."""

    @abstractmethod
    def accumulate(self, frames: Array, inputs: Gallery) -> Array:
        """Each model's log-likelihood of (n, width) frames. Any state of the stream is carried in `inputs`."""

    def frames(self, hops: Sequence[Hop]) -> Array:
        return Features(self.front_end, self.arrays["prior"]).push(hops, last=True)

    def enrol(self, pieces: Sequence[Piece]) -> Array:
        with needs_extra("train"):
            from rtspk.training.voices import fit_like, project

        runs = stretches((hop for piece in pieces for hop in piece), MAX_SPEECH_S)
        return fit_like(self, project(self, np.concatenate([self.frames(run) for run in runs])))

    def gallery(self, voices: Sequence[Voice]) -> Gallery:
        """`places` has a row for each voice: where its recordings stand after the background, repeated to fill it."""
        counts = [len(voice) for voice in voices]
        firsts = np.cumsum([1, *counts])[:-1, None]
        places = firsts + np.arange(max(counts, default=1)) % np.array(counts, int)[:, None]
        models = [self.arrays["background"], *(model for voice in voices for model, _ in voice)]
        return {**self.inputs(models), "places": places}

    def start(self, gallery: Gallery) -> "LikelihoodAccumulator":
        return LikelihoodAccumulator(self, gallery)


class LikelihoodAccumulator:
    def __init__(self, scorer: Likelihood, gallery: Gallery) -> None:
        self._scorer, self._inputs = scorer, dict(gallery)
        self._places = self._inputs.pop("places")
        self._features = Features(scorer.front_end, scorer.arrays["prior"])

    def push(self, hops: Sequence[Hop], last: bool = False) -> Array | None:
        return self.push_frames(frames) if len(frames := self._features.push(hops, last)) else None

    def push_frames(self, frames: Array) -> Array:
        """The log-likelihoods, and then the count of frames."""
        return np.concatenate([self._scorer.accumulate(frames, self._inputs), [len(frames)]], dtype=float)

    def read(self, statistics: Array) -> Raw:
        """The log-likelihood ratio for each frame, of each person's best recording.

        Audio that the background fits worse than it fits real speech is compared with that worst fit instead.
        """
        means = statistics / statistics[-1]
        return Raw(means[self._places].max(axis=1) - max(means[0], self._scorer.arrays["worst_fit"][0]))
