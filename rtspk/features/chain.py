"""The stages in order."""

from collections.abc import Sequence

import numpy as np

from rtspk.audio import Array
from rtspk.features.cepstra import Framer, cepstra_for
from rtspk.features.cms import Cms
from rtspk.features.deltas import Deltas
from rtspk.features.settings import FrontEnd
from rtspk.features.vad import Hop


class Features:
    """Hops in, the feature frames of their speech out. One instance serves one turn.

    How the hops are grouped into pushes does not change the frames. There is no CMS without a `prior`.
    """

    def __init__(self, settings: FrontEnd, prior: Array | None = None) -> None:
        self._framer, self._cepstra = Framer(settings), cepstra_for(settings)
        self._deltas = [Deltas(settings.statics, settings.reach) for _ in range(settings.derivatives)]
        self._cms = Cms(prior, settings.prior_frames) if settings.cms and prior is not None else None
        self._levels: list[float] = []
        self._speech: list[bool] = []

    def push(self, hops: Sequence[Hop], last: bool = False) -> Array:
        """(n, width). With `last`, the frames that the deltas hold back come out too."""
        for hop in hops:
            self._levels += [hop.level] * len(hop.speech)
            self._speech += hop.speech
        frames = self._framer.push(*[hop.samples for hop in hops])
        frames = self._cepstra(frames, np.array(self._levels[: len(frames)], np.float32)[:, None])
        del self._levels[: len(frames)]
        for deltas in self._deltas:
            frames = deltas.push(frames, last)
        speech = frames.compress(self._speech[: len(frames)], axis=0)
        del self._speech[: len(frames)]
        return self._cms.push(speech) if self._cms else speech


def all_frames(samples: Array, settings: FrontEnd, level: float) -> Array:
    """The frames of all the samples, speech or not, with spectra divided by `level`."""
    everything = [True] * (len(samples) // settings.step)
    hop = Hop(samples, level, everything, len(samples) / settings.rate, 0.0, settings.rate)
    return Features(settings).push([hop], last=True)
