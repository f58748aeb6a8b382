"""Turns raw scores into log-likelihood ratios, and a share of strangers into a threshold."""

import math
from dataclasses import dataclass

import numpy as np

RATES = tuple(10 ** (-k / 2) for k in range(1, 15))
"""The false-accept rates, for one stranger against one voice, at which thresholds are kept."""


@dataclass(frozen=True)
class Calibration:
    """One row for each amount of speech. Without rows, scores stay raw and nobody is named."""

    speech_s: tuple[float, ...] = ()
    slopes: tuple[float, ...] = ()
    offsets: tuple[float, ...] = ()
    thresholds: tuple[tuple[float, ...], ...] = ()  # raw scores, one for each of RATES
    looks: float = 1.0  # how many more strangers pass when a turn is judged again and again

    def at(self, speech_s: float, rate: float) -> tuple[float, float, float]:
        """The slope and offset that give a log-likelihood ratio, and the ratio that `rate` of strangers reach."""
        if not self.speech_s:
            return 1.0, 0.0, math.inf
        bars = [np.interp(-math.log(rate), -np.log(RATES), row) for row in self.thresholds]
        slope, offset, bar = (
            float(np.interp(speech_s, self.speech_s, column)) for column in (self.slopes, self.offsets, bars)
        )
        return slope, offset, max(slope * bar + offset, 0.0)
