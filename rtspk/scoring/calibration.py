"""Turns raw scores into log-likelihood ratios, and a share of strangers into a threshold."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rtspk.audio import Array
from rtspk.features.acoustics import MEASURES

RATES = tuple(10 ** (-k / 2) for k in range(1, 15))
"""The false-accept rates, for one stranger against one voice, at which thresholds are kept."""


class Line(NamedTuple):
    """score = slope * raw + offset. Less (shared acoustics . discounts), it must reach `bar`."""

    slope: float
    offset: float
    discounts: Array
    bar: float


@dataclass(frozen=True)
class Calibration:
    """One row for each amount of speech. Without rows, scores stay raw and nobody is named."""

    speech_s: tuple[float, ...] = ()
    slopes: tuple[float, ...] = ()
    offsets: tuple[float, ...] = ()
    discounts: tuple[tuple[float, ...], ...] = ()  # raw score, for each unit of shared ripple, masking and colour
    thresholds: tuple[tuple[float, ...], ...] = ()  # raw scores, one for each of RATES
    looks: float = 1.0  # how many more strangers pass when a turn is judged again and again
    # In a mixed corpus, fewer and more alike speakers supply the trials with more speech than this,
    # so from here the discounts stay as they are and the bar never falls.
    well_measured_s: float = 2.6

    def at(self, speech_s: float, rate: float) -> Line:
        """The bar is what `rate` of strangers reach, and never below even odds."""
        if not self.speech_s:
            return Line(1.0, 0.0, np.zeros(MEASURES), math.inf)
        place = np.interp(speech_s, self.speech_s, range(len(self.speech_s)))
        shares = np.maximum(0, 1 - np.abs(np.arange(len(self.speech_s)) - place))
        slope, offset = float(shares.dot(self.slopes)), float(shares.dot(self.offsets))
        threshold = float(np.interp(-math.log(rate), -np.log(RATES), shares.dot(self.thresholds)))
        line = Line(slope, offset, slope * shares.dot(self.discounts), max(slope * threshold + offset, 0.0))
        if speech_s <= self.well_measured_s:
            return line
        known = self.at(self.well_measured_s, rate)
        return line._replace(discounts=known.discounts, bar=max(line.bar, known.bar))
