"""Tells whether two channels hold different talk, as the two sides of a recorded call do."""

import numpy as np

from rtspk.audio import Array

SPAN = 2048  # samples
LEAD = 10.0  # 10 dB: over the other channel, and over the channel's own floor
BELOW_PEAK = 1 / 300  # -25 dB
LEAST_SHARE = 0.08


class SideMeter:
    def __init__(self) -> None:
        self._powers: list[Array] = []

    def push(self, samples: Array) -> None:
        if samples.ndim == 2 and samples.shape[1] > 1:
            spans = samples[: len(samples) // SPAN * SPAN].reshape(-1, SPAN, samples.shape[1])
            self._powers += list(spans.var(axis=1))

    @property
    def differ(self) -> bool:
        """Two microphones in one room rise and fall together. Here each of two is at times loud, and alone."""
        if not self._powers:
            return False
        powers = np.array([row for row in self._powers if len(row) == len(self._powers[0])])
        powers = powers[:, powers.sum(axis=0).argsort()[-2:]]
        loud = (powers > BELOW_PEAK * np.quantile(powers, 0.99)) & (powers > LEAD * np.quantile(powers, 0.1, axis=0))
        return bool(
            ((loud & (powers > LEAD * powers[:, ::-1])).sum(axis=0) > LEAST_SHARE * loud.any(axis=1).sum()).all()
        )
