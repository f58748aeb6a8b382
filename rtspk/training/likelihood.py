"""Trains the papers' systems: a projection over all speakers, then a GMM or VQ-HMM for each."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rtspk.audio import Array
from rtspk.features.chain import Features
from rtspk.features.cms import Cms
from rtspk.features.settings import FrontEnd
from rtspk.features.vad import Hop, stretches
from rtspk.model.progress import Progress, silently
from rtspk.scoring.gmm import Gmm
from rtspk.scoring.normaliser import MAX_SPEECH_S, Calibration
from rtspk.scoring.stage import Band, Stage
from rtspk.scoring.vqhmm import VqHmm
from rtspk.training import graphs, voices
from rtspk.training.calibrate import MIN_STRANGERS, Trials, fit_calibration, trial_scores
from rtspk.training.parallel import each
from rtspk.training.projections import export_projection, fit_estimator
from rtspk.training.recipes import Recipe

log = logging.getLogger(__name__)

BACKGROUND_FRAMES = 8000
FOLDS = 3

Stretches = Sequence[Array]
"""A speaker's frames before CMS, in stretches that each start it afresh."""


def stretch_frames(hops: Sequence[Hop], front_end: FrontEnd) -> list[Array]:
    return [Features(front_end).push(stretch, last=True) for stretch in stretches(hops, MAX_SPEECH_S)]


def normalised(frames: Stretches, front_end: FrontEnd, prior: Array) -> Array:
    if front_end.cms:
        frames = [Cms(prior, front_end.prior_frames).push(stretch.copy()) for stretch in frames]
    return np.concatenate(frames)


def fit_scorer(recipe: Recipe, front_end: FrontEnd, material: Sequence[Stretches]) -> tuple[Gmm | VqHmm, list[Array]]:
    """The projection and background, and each speaker's projected frames."""
    sums = sum(s.sum(axis=0, dtype=float) for speaker in material for s in speaker)
    prior = np.asarray(sums / sum(len(s) for speaker in material for s in speaker))[: front_end.statics]
    frames = [normalised(speaker, front_end, prior) for speaker in material]
    labels = np.repeat(np.arange(len(frames)), [len(own) for own in frames])
    projection = export_projection(fit_estimator(recipe, np.concatenate(frames), labels), front_end.width)
    centroids = recipe.components // recipe.states
    if recipe.backend == "gmm":
        graph, shape = graphs.gmm_graph(projection, recipe.components), (recipe.components, 0)
    else:
        graph = graphs.vqhmm_graph(projection, recipe.states, centroids)
        shape = (recipe.states, recipe.states + centroids * recipe.dimensions)
    arrays = {"prior": prior, "background": np.zeros(shape), "worst_fit": np.array([-np.inf])}
    kind = Gmm if recipe.backend == "gmm" else VqHmm
    scorer = kind(front_end, {"frames": graph, "projection": graphs.projection_graph(projection)}, arrays)
    projected = [voices.project(scorer, own) for own in frames]
    arrays["scale"] = _pooled(projected).std(axis=0) + np.float32(1e-6)
    arrays["background"] = voices.fit_like(scorer, _pooled(projected), recipe.seed)
    return scorer, projected


def train_band(
    recipe: Recipe,
    front_end: FrontEnd,
    material: Sequence[tuple[Stretches, Sequence[Hop]]],
    progress: Progress = silently,
) -> tuple[Band, list[Array]]:
    """From each speaker's frames to fit and hops held out. The voices take in the held-out speech last."""
    scorer, projected = fit_scorer(recipe, front_end, [frames for frames, _ in material])
    held = [hops for _, hops in material]
    first = each(voices.fit_like, [(scorer, own, recipe.seed) for own in projected], "Fitting speakers", progress)
    rest = [[scorer.frames(stretch) for stretch in stretches(hops, MAX_SPEECH_S)] for hops in held]
    alone = scorer.inputs([scorer.arrays["background"]])
    fits = [
        scorer.accumulate(frames, dict(alone))[0] / len(frames) for own in rest for frames in own if len(frames) > 50
    ]
    if fits:
        scorer.arrays["worst_fit"] = np.array([min(fits) - 0.25 * (np.median(fits) - min(fits))])
    calibration = _calibration(scorer, first, projected, held, recipe.seed, progress)
    whole = [
        np.concatenate([own, *(voices.project(scorer, frames) for frames in more if len(frames))])
        for own, more in zip(projected, rest, strict=True)
    ]
    jobs = [(scorer, own, recipe.seed, start) for own, start in zip(whole, first, strict=True)]
    return Band(scorer, calibration), each(voices.fit_like, jobs, "Refining speakers", progress)


def _pooled(projected: Sequence[Array]) -> Array:
    """About as many frames from each speaker, in runs, so that transitions can be counted."""
    runs = max(1, BACKGROUND_FRAMES // len(projected) // 25)
    starts = [np.unique(np.linspace(0, max(len(own) - 25, 0), runs).astype(int)) for own in projected]
    return np.concatenate([own[s : s + 25] for own, some in zip(projected, starts, strict=True) for s in some])


def _calibration(
    scorer: Gmm | VqHmm,
    fitted: Sequence[Array],
    projected: Sequence[Array],
    held: Sequence[Sequence[Hop]],
    seed: int,
    progress: Progress,
) -> Calibration:
    """Each speaker in turn is the stranger, to the others' voices and a background that never heard them."""
    everyone = range(len(fitted))

    def scores(scorer: Gmm | VqHmm, speakers: Sequence[int], against: Sequence[int]) -> list[Array]:
        own = [{"narrow": [(fitted[n], 1.0)]} for n in against]  # a narrow band takes audio of any width
        stage = Stage({"narrow": Band(scorer)}, list(map(str, against)), own)
        return [rows for n in speakers for _, rows in trial_scores(stage, held[n])]

    def fold(strangers: Sequence[int]) -> tuple[list[Array], list[Array]]:
        targets = [rows for n in strangers for rows in scores(scorer, [n], [n])]
        if not (members := [n for n in everyone if n not in strangers]):
            return targets, []
        background = voices.fit_like(scorer, _pooled([projected[n] for n in members]), seed)
        return targets, scores(replace(scorer, arrays=scorer.arrays | {"background": background}), strangers, members)

    folds, trials = len(fitted) if len(fitted) <= 3 * FOLDS else FOLDS, Trials()
    for targets, impostors in each(fold, [(everyone[n::folds],) for n in range(folds)], "Calibrating", progress):
        trials.targets += targets
        trials.impostors += impostors
    if not (calibration := fit_calibration(trials, sum(map(bool, held)), refereed=True)).speech_s:
        log.warning(
            "too few speakers with speech to spare (it takes %d) to set a threshold against strangers: "
            "this model gives scores, but names nobody until `rtspk calibrate` has heard more people",
            MIN_STRANGERS,
        )
    return calibration
