"""Causal cepstral mean subtraction."""

import numpy as np

from rtspk.audio import Array


class Cms:
    """Subtracts from the statics their mean so far, in which a trained prior counts as `weight` frames."""

    def __init__(self, prior: Array, weight: int) -> None:
        self._total, self._count = prior.astype(np.float64) * weight, weight

    def push(self, frames: Array) -> Array:
        """(n, d) in and out, changed in place."""
        if len(frames):
            statics = frames[:, : len(self._total)]
            totals = statics.cumsum(axis=0, dtype=np.float64)
            totals += self._total
            counts = np.arange(self._count + 1.0, self._count + len(frames) + 1)
            statics -= totals / counts[:, None]
            self._total, self._count = totals[-1], self._count + len(frames)
        return frames
