"""Trains a gmm-ubm model, and calibrates it on speakers set aside from the fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rtspk.audio import Array
from rtspk.audio.channels import Scene
from rtspk.audio.files import Audio
from rtspk.band import Band
from rtspk.enrolment import enrol
from rtspk.errors import AudioError
from rtspk.features.bandwidth import Bandwidth
from rtspk.features.gate import gated, speech_in
from rtspk.judge import Judge
from rtspk.scoring.calibration import Calibration
from rtspk.training import augment
from rtspk.training.calibrate import Trials, fit_calibration, raw_scores
from rtspk.training.corpus import Corpus, Progress, recordings
from rtspk.training.parallel import each
from rtspk.training.recipes import Recipe
from rtspk.training.ubm import fit_backend

MIN_SPEAKERS = 12
SET_ASIDE = 4  # every fourth speaker
GROUP = 40
ENROL_S, TEST_S = 30, 24


def train_bands(
    recipe: Recipe, corpus: Corpus, bandwidths: Sequence[Bandwidth], scene: Scene, progress: Progress
) -> dict[str, Band]:
    if len(corpus) < MIN_SPEAKERS:
        raise AudioError(
            f"a background needs at least {MIN_SPEAKERS} speakers, and the corpus has {len(corpus)}"
        )
    aside = list(corpus)[SET_ASIDE - 1 :: SET_ASIDE]
    fitting = [paths for name, paths in corpus.items() if name not in aside]
    front_ends = {name: recipe.front_end_for(name) for name in bandwidths}
    shared, long = (front_ends, scene, recipe.seed), len(corpus) > 50
    jobs = [(n, paths, *shared) for n, paths in enumerate(fitting)]
    made = each(augment.speech_pieces, jobs, "Augmenting speech", progress, long)
    if sum(len(pieces[bandwidths[0]]) for pieces in made) < 10 * MIN_SPEAKERS:
        raise AudioError("the corpus holds too little speech for a background")
    jobs = [(n, 200, *shared) for n in range(2 + len(fitting) // 15)]
    made += each(augment.sound_pieces, jobs, "Making other sounds", progress, long)
    jobs = [(recipe, front_ends[name], [p for pieces in made for p in pieces[name]]) for name in bandwidths]
    backends = each(fit_backend, jobs, "Fitting the background", progress)
    bands = {
        name: Band(front_ends[name], backend) for name, backend in zip(bandwidths, backends, strict=True)
    }
    fitted = calibrations(Judge(bands, None, {}), {name: corpus[name] for name in aside}, scene, progress)
    return {name: replace(band, calibration=fitted[name]) for name, band in bands.items()}


def calibrations(
    judge: Judge, corpus: Corpus, scene: Scene, progress: Progress, every_s: float = 2.6
) -> dict[str, Calibration]:
    """Strangers are each other's neighbours in the corpus, who as a rule share a language and a set-up."""
    names = list(corpus)
    groups = np.array_split(np.arange(len(names)), max(1, round(len(names) / GROUP)))
    jobs = [(judge, {names[n]: corpus[names[n]] for n in group}, scene, every_s) for group in groups]
    results = each(group_trials, jobs, "Calibrating", progress, len(jobs) > 1)
    fitted = {}
    for name in judge.bands:
        trials = Trials.of(judge)
        for result in results:
            trials.targets += result[name].targets
            trials.impostors += result[name].impostors
        fitted[name] = fit_calibration(trials, len(names))
    return fitted


def group_trials(judge: Judge, corpus: Corpus, scene: Scene, every_s: float) -> dict[str, Trials]:
    """Enrols the group, then tests each against all: clean, degraded and by telephone."""
    rng, speakers, tests = np.random.default_rng(0), {}, {}
    for name, paths in corpus.items():
        enrolment, tests[name] = _split(paths, scene.rate)
        if speech_in(hops := list(gated([enrolment], judge.front_end))) > 2:
            speakers[name] = enrol(judge, [hops])
    judge = Judge(judge.bands, judge.network, speakers)
    trials = {name: Trials.of(judge) for name in judge.bands}
    size = 12 * scene.rate
    for own, name in enumerate(judge.names):
        others = [n for n in range(len(speakers)) if n != own]
        for start in range(0, len(tests[name]), size):
            for condition in ("clean", "room", "telephone"):
                clip = scene.degrade(tests[name][start : start + size], condition, rng)
                for bandwidth, scores in raw_scores(judge, list(gated([clip], judge.front_end)), every_s):
                    trials[bandwidth].add(scores, own, others)
    return trials


def _split(paths: Sequence[Audio], rate: int) -> tuple[Array, Array]:
    """Audio to enrol and to test, from different recordings where there are several."""
    parts = [samples[: (ENROL_S + TEST_S) * rate] for samples in recordings(paths[:40], rate)]
    if len(parts) == 1:
        parts = np.split(parts[0], [len(parts[0]) * ENROL_S // (ENROL_S + TEST_S)])
    half = len(parts) // 2
    return np.concatenate(parts[:half])[: ENROL_S * rate], np.concatenate(parts[half:])[: TEST_S * rate]
