"""Score normalisation: raw scores to log-likelihood ratios, and a false-accept rate to a threshold.

Whatever an enrolment and a test share (a room, a microphone, a codec, an accent) lifts the score of every voice.
The lift is measured on voices that cannot be the speaker's, and taken off:

    log-likelihood ratio = a * score + b * cohort + c * copies + d * crowding + e

`cohort` is the test's mean score against the others who are enrolled; `copies` and `crowding` are as in `Raw`.
The weights depend on the amount of speech and on how many others there are.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rtspk.audio import Array
from rtspk.scoring.scorer import Raw

TOLERANCE, MIN_TOLERANCE, MAX_TOLERANCE = 0.01, 1e-5, 0.3
MIN_SPEECH_S, MAX_SPEECH_S = 0.4, 8.0  # the amounts that are calibrated
FALSE_ACCEPTS = tuple(10 ** (-k / 2) for k in range(1, 15))
"""The rates, for one stranger against one voice, at which thresholds are kept."""
COHORT_SIZES = (0, 1, 2, 5)
COHORT_SHARES = (0.0, 0.25, 0.4, 0.65)  # about what fitting gives for each size, with every scorer that ships


@dataclass(frozen=True, eq=False)
class Calibration:
    """Without rows, scores stay raw and nobody is named."""

    speech_s: tuple[float, ...] = ()
    weights: Array = field(default_factory=lambda: np.zeros(0))  # (cohort sizes, amounts of speech, 5): a to e
    thresholds: Array = field(default_factory=lambda: np.zeros(0))  # (cohort sizes, amounts, false-accept rates)

    @property
    def is_rehearsed(self) -> bool:
        """Whether all of its weights were fitted, on many speakers."""
        return bool(self.speech_s and self.weights[..., 2].any())

    @classmethod
    def of_lines(
        cls, speech_s: Sequence[float], lines: Array, thresholds: Array, usual: Array | None = None
    ) -> "Calibration":
        """From a (slope, offset) and raw thresholds for each amount of speech, where there were too few trials to
        fit the other weights. With a stranger's `usual` raw score, what the cohort scores above it is taken off."""
        slopes, offsets = lines.T
        lifts = np.outer(COHORT_SHARES, slopes) * (usual is not None)
        weights = np.zeros((*lifts.shape, 5))
        weights[..., 0], weights[..., 1] = slopes, -lifts
        weights[..., 4] = offsets + lifts * (0 if usual is None else usual)
        ratios = thresholds * slopes[:, None] + offsets[:, None]
        return cls(tuple(speech_s), weights, np.repeat(ratios[None], len(COHORT_SIZES), axis=0))


def cohort_means(scores: Array) -> Array:
    """For each voice (the last axis), the mean score of the others; 0 if there are none."""
    means: Array = (scores.sum(axis=-1, keepdims=True) - scores) / max(scores.shape[-1] - 1, 1)
    return means


def _between(value: float, knots: Sequence[float]) -> Array:
    """The weights of a linear interpolation."""
    places = np.arange(len(knots))
    shares: Array = np.maximum(0, 1 - np.abs(places - np.interp(value, knots, places)))
    return shares


class Normaliser:
    """For a gallery of this many `voices`."""

    def __init__(self, calibration: Calibration, voices: int) -> None:
        self._calibration, self._sizes = calibration, _between(voices - 1, COHORT_SIZES)
        self._rows: dict[float, tuple[list[float], Array]] = {}
        self._surprises = -np.log(FALSE_ACCEPTS)

    def ratios(self, raw: Raw, speech_s: float) -> Array:
        if not self._calibration.speech_s:
            return raw.scores
        a, b, c, d, e = self._row(speech_s)[0]
        ratios: Array = a * raw.scores + b * cohort_means(raw.scores) + (c * raw.copies + d * raw.crowding + e)
        return ratios

    def threshold(self, speech_s: float, false_accepts: float) -> float:
        """The ratio that this share of strangers reach against one voice, and never less than even odds."""
        if not self._calibration.speech_s:
            return math.inf
        return max(float(np.interp(-math.log(false_accepts), self._surprises, self._row(speech_s)[1])), 0.0)

    def _row(self, speech_s: float) -> tuple[list[float], Array]:
        if (key := round(min(speech_s, MAX_SPEECH_S), 1)) not in self._rows:
            table = self._calibration
            shares = np.outer(self._sizes, _between(key, table.speech_s))
            self._rows[key] = np.tensordot(shares, table.weights).tolist(), np.tensordot(shares, table.thresholds)
        return self._rows[key]
