"""Error rates, and how far they can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rtspk.audio import Array

TARGET_PRIOR = 0.01  # of the detection cost, with equal costs
Z95 = 1.96
RESAMPLES = 200


@dataclass(frozen=True)
class Figure:
    """A value, its 95% interval, and the trials behind it."""

    value: float
    low: float
    high: float
    trials: int

    def percent(self) -> str:
        return f"{self.value:.1%} ({100 * self.low:.1f}-{100 * self.high:.1f})"


class Detection:
    """Scores, sorted once, so that errors can be counted under any weighting of the trials."""

    def __init__(self, scores: Array, is_target: Array) -> None:
        self._order = np.argsort(scores)
        ordered, self._is_target = scores[self._order], is_target[self._order]
        self._cuts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True])

    def curve(self, weights: Array | None = None) -> tuple[Array, Array]:
        """Misses and false accepts, from accepting every trial to accepting none."""
        ordered = 1.0 if weights is None else weights[self._order]
        targets, others = (np.r_[0, np.cumsum(ordered * kind)] for kind in (self._is_target, ~self._is_target))
        return targets[self._cuts] / max(targets[-1], 1), 1 - others[self._cuts] / max(others[-1], 1)


def equal_error_rate(misses: Array, false_accepts: Array) -> float:
    closest = np.abs(misses - false_accepts).argmin()
    return float(misses[closest] + false_accepts[closest]) / 2


def min_dcf(misses: Array, false_accepts: Array) -> float:
    """Normalised so that refusing everyone costs 1."""
    return float((misses + false_accepts * (1 - TARGET_PRIOR) / TARGET_PRIOR).min())


def wilson(count: float, trials: int) -> tuple[float, float]:
    share, z2 = count / trials, Z95**2 / trials
    half = np.sqrt(z2 * share * (1 - share) + z2**2 / 4)
    return max(0.0, float(share + z2 / 2 - half) / (1 + z2)), min(1.0, float(share + z2 / 2 + half) / (1 + z2))


def resampled(measure: Callable[[Array], object], speakers: Array) -> Array:
    """The 95% range of `measure(weights)` as whole speakers are drawn again: their trials are not independent."""
    _, places = np.unique(speakers, return_inverse=True)
    count = places.max() + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return np.quantile(np.array([measure(draw[places]) for draw in draws]), [0.025, 0.975], axis=0)


def share_of(flags: Array, speakers: Array) -> Figure | None:
    """The interval covers both Wilson's and that from drawing speakers again."""
    if not len(flags):
        return None
    low, high = resampled(lambda weights: np.average(flags, weights=weights), speakers)
    least, most = wilson(flags.sum(), len(flags))
    return Figure(float(flags.mean()), min(float(low), least), max(float(high), most), len(flags))


def detection_figures(scores: Array, is_target: Array, speakers: Array) -> tuple[Figure | None, Figure | None]:
    """The equal error rate and the least detection cost."""
    if is_target.all() or not is_target.any():
        return None, None
    detection = Detection(scores, is_target)

    def measure(weights: Array | None) -> tuple[float, float]:
        curve = detection.curve(weights)
        return equal_error_rate(*curve), min_dcf(*curve)

    (eer, cost), (lows, highs) = measure(None), resampled(measure, speakers).tolist()
    targets = int(is_target.sum())
    eer_high = max(highs[0], eer, wilson(0, targets)[1] if eer == 0 else 0)
    return (
        Figure(eer, min(lows[0], eer), eer_high, len(scores)),
        Figure(cost, min(lows[1], cost), max(highs[1], cost), len(scores)),
    )
