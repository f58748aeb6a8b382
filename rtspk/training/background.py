"""Trains a gmm-ubm model, and calibrates it on speakers set aside from the fit."""

from collections.abc import Sequence

from rtspk.audio.channels import Scene
from rtspk.errors import AudioError
from rtspk.features.bandwidth import Bandwidth
from rtspk.features.settings import FrontEnd
from rtspk.model.progress import Progress
from rtspk.scoring.scorer import Scorer
from rtspk.scoring.stage import Band
from rtspk.training import augment
from rtspk.training.corpus import Corpus
from rtspk.training.normalisation import fit_normaliser
from rtspk.training.parallel import each
from rtspk.training.recipes import Recipe
from rtspk.training.rehearsal import rehearse
from rtspk.training.ubm import fit_ubm

MIN_SPEAKERS = 12
SET_ASIDE = 4  # every fourth speaker
HEADROOM = 2.0  # the fit has learned the channels and words of their corpora, and a user's will be new to it


def train_bands(
    recipe: Recipe, corpus: Corpus, bandwidths: Sequence[Bandwidth], scene: Scene, progress: Progress
) -> dict[str, Band]:
    if len(corpus) < MIN_SPEAKERS:
        advice = "the recipes pca-gmm and ica-vqhmm take fewer"
        raise AudioError(f"a background needs at least {MIN_SPEAKERS} speakers, not {len(corpus)}; {advice}")
    aside = set_aside(corpus)
    fitting = [paths for name, paths in corpus.items() if name not in aside]
    front_ends: dict[str, FrontEnd] = {name: recipe.front_end_for(name) for name in bandwidths}
    shared, long = (front_ends, scene, recipe.seed), len(corpus) > 50
    jobs: list[tuple[object, ...]] = [(n, paths, *shared) for n, paths in enumerate(fitting)]
    made = each(augment.speech_clips, jobs, "Augmenting speech", progress, long)
    if sum(len(clips[bandwidths[0]]) for clips in made) < 10 * MIN_SPEAKERS:
        raise AudioError("the corpus holds too little speech for a background")
    jobs = [(recipe, front_ends[name], [p for clips in made for p in clips[name]]) for name in bandwidths]
    scorers: dict[str, Scorer] = dict(
        zip(bandwidths, each(fit_ubm, jobs, "Fitting the background", progress), strict=True)
    )
    return calibrated(scorers, corpus, scene, progress)


def set_aside(corpus: Corpus) -> Corpus:
    return dict(list(corpus.items())[SET_ASIDE - 1 :: SET_ASIDE])


def calibrated(scorers: dict[str, Scorer], corpus: Corpus, scene: Scene, progress: Progress) -> dict[str, Band]:
    tables = rehearse(scorers, set_aside(corpus), scene, progress)
    return {name: Band(scorer, fit_normaliser(tables[name], HEADROOM)) for name, scorer in scorers.items()}
