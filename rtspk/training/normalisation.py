"""Fits the normaliser's weights and thresholds to a rehearsal, for each size of household."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rtspk.audio import Array
from rtspk.scoring.normaliser import COHORT_SIZES, FALSE_ACCEPTS, MAX_SPEECH_S, Calibration, cohort_means
from rtspk.training.calibrate import AMOUNTS_S, fit_thresholds, logistic
from rtspk.training.rehearsal import Table

TARGET_PRIOR = 0.01  # the fit attends to the strangers' tail, which is where the thresholds are
TAIL = 0.003  # the false-accept rate at which the channels are compared: lower ones have too few trials
DRAWS = 6  # households that each person is in


def fit_normaliser(tables: Sequence[Table], headroom: float = 1.0) -> Calibration:
    """The thresholds hold in the worst channel, for each false-accept rate divided by `headroom`."""
    if not tables:
        return Calibration()
    weights, thresholds = zip(*(_fit_size(tables, size + 1, headroom) for size in COHORT_SIZES), strict=True)
    rows = np.repeat(np.array(thresholds)[:, None], len(AMOUNTS_S), axis=1)
    return Calibration(AMOUNTS_S, np.array(weights).round(3), rows.round(3))


def _fit_size(tables: Sequence[Table], size: int, headroom: float) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    drawn = [_trials(table, min(size, len(table.crowding) - 1), rng) for table in tables]
    design, own = (np.concatenate(column) for column in zip(*drawn, strict=True))

    # Every channel counts alike, and a corpus by the root of its speakers, so that the largest does not rule.
    speakers = Counter(table.corpus for table in tables for _ in table.crowding)
    keys, lengths = [(table.corpus, table.channel) for table in tables], [len(labels) for _, labels in drawn]
    cells = 2 * np.repeat([keys.index(key) for key in keys], lengths) + own
    shares = np.repeat([speakers[table.corpus] ** 0.5 for table in tables], lengths) / np.bincount(cells)[cells]
    fit = logistic(design, own, shares * np.where(own, TARGET_PRIOR, 1 - TARGET_PRIOR))
    fit[-1] -= np.log(TARGET_PRIOR / (1 - TARGET_PRIOR))
    ratios, channels = design @ fit, np.repeat([table.channel for table in tables], lengths)
    strangers = [~own & (channels == channel) for channel in set(channels)]
    worst = max(np.quantile(ratios[s], 1 - TAIL, weights=shares[s], method="inverted_cdf") for s in strangers)
    shape = fit_thresholds(ratios[~own], max(speakers.total() // len(set(channels)), 1))
    thresholds = shape + worst - np.interp(-np.log(TAIL * headroom), -np.log(FALSE_ACCEPTS), shape)
    return np.array([[*fit[:4], fit[5] + fit[4] * amount_s**-0.5] for amount_s in AMOUNTS_S]), thresholds


def _trials(table: Table, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """(trials, 6) terms, and which are targets. A member's test against another member is no stranger's."""
    count, designs, labels = len(table.crowding), [], []
    shortness = np.minimum(table.speech_s, MAX_SPEECH_S)[:, None] ** -0.5
    for _ in range(DRAWS * count // size):
        members = rng.permutation(count)[:size]
        scores, own = table.scores[:, members], table.who[:, None] == members
        terms = scores, cohort_means(scores), table.copies[:, members], table.crowding[members], shortness, 1.0
        wanted = own | ~own.any(axis=1, keepdims=True)
        designs.append(np.stack(np.broadcast_arrays(*terms), axis=-1)[wanted])
        labels.append(own[wanted])
    return np.concatenate(designs), np.concatenate(labels)
