"""Fits log-likelihood ratios and thresholds to a few people's trials, on audio that their voices were not fitted on."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist

import numpy as np

from rtspk.audio import Array
from rtspk.audio.files import describe
from rtspk.errors import AudioError
from rtspk.features.vad import Hop
from rtspk.model.model import Model
from rtspk.model.progress import Progress, silently
from rtspk.scoring.normaliser import COHORT_SIZES, FALSE_ACCEPTS, MAX_SPEECH_S, MIN_SPEECH_S, Calibration
from rtspk.scoring.recogniser import LIGHT, NETWORK
from rtspk.scoring.stage import Evidence, Stage
from rtspk.training.corpus import Corpus

log = logging.getLogger(__name__)

AMOUNTS_S = (MIN_SPEECH_S, 0.8, 1.2, 1.8, 2.6, 4.0, MAX_SPEECH_S)
EVERY_S = 2.6  # between the starts of trials
MIN_TRIALS = 3
MIN_STRANGERS, MANY_STRANGERS = 3, 10
TRUSTED_COUNT = 10  # trials above a threshold, below which the tail is extrapolated


@dataclass
class Trials:
    """Arrays of scores, (trials, amounts of speech). NaN where a clip ran out."""

    targets: list[Array] = field(default_factory=list)
    impostors: list[Array] = field(default_factory=list)

    def rows(self) -> Iterator[tuple[float, Array, Array]]:
        """Each amount with its targets and impostors, unless so few reach it that two or three people would set it."""
        if self.targets and self.impostors:
            targets, impostors = np.concatenate(self.targets), np.concatenate(self.impostors)
            for amount_s, *columns in zip(AMOUNTS_S, targets.T, impostors.T, strict=True):
                own, others = (column[~np.isnan(column)] for column in columns)
                if len(own) >= MIN_TRIALS and len(others) >= max(MIN_TRIALS, len(impostors) / 5):
                    yield amount_s, own, others


def trial_scores(stage: Stage, hops: Sequence[Hop]) -> Iterator[tuple[str, Array]]:
    """A bandwidth and (voices, amounts) of scores, for turns that start every so often, heard as a stream is."""
    heard = np.cumsum([0, *(hop.speech_s for hop in hops)])
    for begin in np.arange(0, heard[-1] - AMOUNTS_S[1], EVERY_S):
        first = int(heard.searchsorted(begin))
        ends = heard.searchsorted(heard[first] + np.array(AMOUNTS_S) - 1e-6)
        evidence, scores = Evidence(stage), np.full((len(stage.names), len(AMOUNTS_S)), np.nan)
        for n, end in enumerate(ends[ends <= len(hops)]):
            evidence.add(hops[first:end])
            first = end
            if verdict := evidence.weigh(1.0):
                places = evidence.groups[0].places  # the rest were enrolled by telephone, and score on another scale
                scores[places, n] = verdict.scores[places]
        if evidence.groups:
            yield evidence.groups[0].bandwidth, scores


def logistic(design: Array, labels: Array, weights: Array) -> Array:
    """Weighted logistic regression, by Newton's method."""
    fit, weights = np.zeros(design.shape[1]), weights / weights.sum()
    for _ in range(25):
        p = 0.5 + 0.5 * np.tanh(design @ fit / 2)
        curvature = (design.T * (weights * p * (1 - p))) @ design + 1e-8 * np.eye(len(fit))
        fit += np.linalg.solve(curvature, design.T @ (weights * (labels - p)) - 1e-8 * fit)
    return fit


def fit_line(targets: Array, impostors: Array) -> tuple[float, float]:
    """From a score to a log-likelihood ratio. Labels are smoothed, so separable trials stay finite."""
    scores = np.concatenate([targets, impostors]).astype(float)
    centre, spread = (targets.mean() + impostors.mean()) / 2, scores.std() + 1e-9
    design = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])
    counts = [len(targets), len(impostors)]
    doubt = 1 / (min(counts) + 2)
    line = logistic(design, np.repeat([1 - doubt, doubt], counts), np.repeat(1 / np.array(counts), counts))
    slope = max(float(line[0] / spread), 1e-6)
    return slope, float(line[1] - slope * centre)


def fit_thresholds(impostors: Array, strangers: int) -> Array:
    """For each of FALSE_ACCEPTS: measured quantiles while trials last, then the same tail continued.

    The fewer `strangers` gave the trials, the wider it is made.
    """
    deviates = np.array([-NormalDist().inv_cdf(share) for share in FALSE_ACCEPTS])
    trusted = max(2, sum(share * len(impostors) >= TRUSTED_COUNT for share in FALSE_ACCEPTS))
    median = np.median(impostors)
    rises = np.quantile(impostors, 1 - np.array(FALSE_ACCEPTS[:trusted])) - median
    steepness = max(rises[-1] / deviates[trusted - 1], (rises[-1] - rises[0]) / (deviates[trusted - 1] - deviates[0]))
    rises = np.concatenate([rises, rises[-1] + steepness * (deviates[trusted:] - deviates[trusted - 1])])
    rises = np.maximum(rises, np.quantile(impostors, 1 - np.array(FALSE_ACCEPTS)) - median)  # one lookalike counts
    return np.asarray(median + rises * (1 + 1 / strangers))


def fit_calibration(trials: Trials, strangers: int, refereed: bool = False) -> Calibration:
    """From raw scores; an empty one if they are too few.

    A few voices say nothing of the tail beyond the best of them. Where there is a referee, that is left to it.
    """
    if strangers < MIN_STRANGERS or not (rows := list(trials.rows())):
        return Calibration()
    lines = np.array([fit_line(own, others) for _, own, others in rows])
    thresholds = np.array([fit_thresholds(others, strangers) for *_, others in rows])
    best, usual = np.array([(others.max(), others.mean()) for *_, others in rows]).T
    amounts_s = [amount_s for amount_s, *_ in rows]
    if refereed:
        return Calibration.of_lines(amounts_s, lines, np.minimum(thresholds, best[:, None]))
    return Calibration.of_lines(amounts_s, lines, thresholds, usual)


def refit(old: Calibration, trials: Trials, strangers: int, voices: int) -> Calibration:
    """From scores as `old` gives them, among this many `voices`.

    One home cannot tell its room from its voices, so any weights stay. A few people can show that a threshold is
    too low, but not that it is too high.
    """
    if not old.speech_s:
        return fit_calibration(trials, strangers)
    if strangers < MIN_STRANGERS or not (rows := list(trials.rows())):
        return Calibration()
    fitted = np.array([fit_thresholds(others, strangers) for *_, others in rows])
    amounts_s = [amount_s for amount_s, *_ in rows]
    thresholds = np.array([np.interp(old.speech_s, amounts_s, column) for column in fitted.T]).T
    shift = thresholds - old.thresholds[np.searchsorted(COHORT_SIZES, voices - 1, "right") - 1]
    return replace(old, thresholds=old.thresholds + (shift if strangers >= MANY_STRANGERS else shift.clip(0)))


def calibrate(model: Model, corpus: Corpus, progress: Progress = silently) -> dict[str, tuple[int, int]]:
    """Refits the model on new recordings. Returns the target and impostor trials for each band refitted."""
    model.require_speakers()
    stage = model.recogniser.namer
    trials = {name: Trials() for name in stage.bands}
    strangers: dict[str, set[str]] = {name: set() for name in stage.bands}
    for name, paths in progress(corpus.items(), "Scoring", len(corpus)):
        # To the others, a member is a stranger only if their own voice is out of the cohort.
        rest = Model(model.recipe, model.stages, {n: s for n, s in model.speakers.items() if n != name})
        for path in paths:
            hops = list(model.hops(path))
            if name in model.speakers and model.speakers[name].was_enrolled_from(hops):
                log.warning("%s was used to enrol '%s' and is left out", describe(path), name)
                continue
            for bandwidth, scores in trial_scores(stage, hops) if name in model.speakers else ():
                trials[bandwidth].targets.append(scores[[stage.names.index(name)]])
            for bandwidth, scores in trial_scores(rest.recogniser.namer, hops) if rest.speakers else ():
                trials[bandwidth].impostors.append(scores)
                strangers[bandwidth].add(name)
    fitted = {
        name: band._replace(calibration=calibration)
        for name, band in stage.bands.items()
        if (calibration := refit(band.calibration, trials[name], len(strangers[name]), len(stage.names))).speech_s
    }
    if not fitted:
        raise AudioError(
            "too little to calibrate on: it takes new recordings of an enrolled person, "
            "and at least three people (enrolled or not) to play strangers"
        )
    model.stages = {**model.stages, NETWORK if model.network else LIGHT: {**stage.bands, **fitted}}
    return {name: (sum(map(len, trials[name].targets)), sum(map(len, trials[name].impostors))) for name in fitted}
