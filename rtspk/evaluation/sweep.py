"""Tries many settings on one corpus, and finds the smallest d that loses nothing significant."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import binom

from rtspk.audio import Array
from rtspk.errors import AudioError, SettingsError
from rtspk.evaluation import metrics
from rtspk.evaluation.clips import clips_of
from rtspk.features.chain import Features
from rtspk.features.settings import FrontEnd
from rtspk.features.vad import hops_of
from rtspk.model.progress import Progress, silently
from rtspk.training import likelihood, voices
from rtspk.training.corpus import Corpus
from rtspk.training.parallel import each
from rtspk.training.recipes import Recipe
from rtspk.training.trainer import corpus_bandwidth, speech_by

SIGNIFICANCE = 0.05
MAX_SETTINGS = 500


@dataclass(frozen=True)
class Material:
    """Features, extracted once. A clip is its speaker's place in `speakers`, and its frames."""

    front_end: FrontEnd
    speakers: list[list[Array]]
    clips: list[tuple[int, Array]]


@dataclass(frozen=True)
class Point:
    recipe: Recipe
    right: Array  # for each clip
    speakers: Array  # likewise
    cpu_ms_per_s: float  # projection and scoring, for each second of speech

    @property
    def label(self) -> str:
        recipe = self.recipe
        contrast = f" {recipe.contrast}" if recipe.projection == "ica" else ""
        states = f" {recipe.states}x{recipe.components // recipe.states}" if recipe.backend == "vqhmm" else ""
        return f"{recipe.projection}{contrast}, {recipe.backend}{states}"

    @property
    def accuracy(self) -> metrics.Figure:
        figure = metrics.share_of(self.right, self.speakers)
        assert figure is not None
        return figure

    def as_json(self) -> dict[str, Any]:
        return {
            "settings": self.label,
            "d": self.recipe.dimensions,
            "top1_accuracy": vars(self.accuracy),
            "cpu_ms_per_s": round(self.cpu_ms_per_s, 3),
        }


def spread(recipe: Recipe) -> list[int]:
    width = recipe.front_end.width
    return [*(d for d in (2, 4, 6, 8, 10, 14, 20, 28) if d < width), width]


def grid(recipe: Recipe, **choices: Sequence[Any]) -> list[Recipe]:
    """Every combination that differs, with d varying fastest. An empty list keeps the recipe's setting."""
    dimensions = sorted(choices.pop("dimensions", ())) or [None]
    chosen = {key: values for key, values in choices.items() if values} | {"dimensions": dimensions}
    if np.prod([len(values) for values in chosen.values()]) > MAX_SETTINGS:
        raise SettingsError(f"a sweep takes at most {MAX_SETTINGS} settings")
    found = [recipe.but(**dict(zip(chosen, values, strict=True))) for values in product(*chosen.values())]
    if any(r.backend == "ubm" for r in found):
        raise SettingsError("a sweep takes the gmm and vqhmm back ends: use --recipe pca-gmm or ica-vqhmm")
    found = [r if r.projection == "ica" else r.but(contrast=recipe.contrast) for r in found]
    return list(dict.fromkeys(r if r.backend == "vqhmm" else r.but(states=1) for r in found))


def extract(
    recipe: Recipe, enrolment: Corpus, tests: Corpus, length_s: float, progress: Progress = silently
) -> Material:
    front_end = recipe.front_end_for(corpus_bandwidth(enrolment, recipe.front_end))

    def read(name: str) -> tuple[list[Array], list[Array]]:
        hops = [hop for heard in speech_by(name, enrolment[name], front_end) for hop in heard]
        clips = (clip for audio in tests.get(name, []) for _, clip in clips_of(audio, front_end.rate, [length_s]))
        frames = [Features(front_end).push(hops_of(clip, front_end), last=True) for clip in clips]
        return likelihood.stretch_frames(hops, front_end), frames

    found = [pair for pair in each(read, [(name,) for name in enrolment], "Extracting features", progress) if pair[0]]
    clips = [(n, frames) for n, (_, own) in enumerate(found) for frames in own if len(frames)]
    if len(found) < 2 or not clips:
        raise AudioError("a sweep needs two or more speakers, and test audio in folders of the same names")
    return Material(front_end, [own for own, _ in found], clips)


def sweep(material: Material, recipes: Sequence[Recipe], progress: Progress = silently) -> list[Point]:
    return each(_measure, [(material, recipe) for recipe in recipes], "Sweeping", progress, len(recipes) > 3)


def _measure(material: Material, recipe: Recipe) -> Point:
    front_end = material.front_end
    scorer, projected = likelihood.fit_scorer(recipe, front_end, material.speakers)
    gallery = scorer.gallery([[(voices.fit_like(scorer, own, recipe.seed), 1.0)] for own in projected])
    clips = [likelihood.normalised([frames], front_end, scorer.arrays["prior"]) for _, frames in material.clips]

    def best(frames: Array) -> int:
        accumulator = scorer.start(gallery)
        return int(accumulator.read(accumulator.push_frames(frames)).scores.argmax())

    best(clips[0])
    began = time.thread_time()
    said = np.array(list(map(best, clips)))
    cpu_ms = 1000 * (time.thread_time() - began)
    who = np.array([who for who, _ in material.clips])
    return Point(recipe, said == who, who, cpu_ms / (sum(map(len, clips)) * front_end.step_ms / 1000))


def curves(points: Sequence[Point]) -> Mapping[str, list[Point]]:
    return {label: list(curve) for label, curve in groupby(points, lambda point: point.label)}


def smallest_d(curve: Sequence[Point]) -> int:
    """The least d that McNemar's exact, one-sided test cannot tell from the best, on the same clips."""
    best = max(curve, key=lambda point: point.right.sum()).right

    def as_good(point: Point) -> bool:
        lost, won = (best & ~point.right).sum(), (point.right & ~best).sum()
        return bool(binom.cdf(won, lost + won, 0.5) > SIGNIFICANCE)

    return min(point.recipe.dimensions for point in curve if as_good(point))


def plot(points: Sequence[Point]) -> Figure:
    figure = Figure((10, 4), layout="constrained")
    accuracy, cpu = figure.subplots(1, 2)
    for label, curve in curves(points).items():
        ds, enough = [point.recipe.dimensions for point in curve], smallest_d(curve)
        (line,) = accuracy.plot(ds, [100 * p.right.mean() for p in curve], ".-", label=f"{label}: d = {enough}")
        accuracy.axvline(enough, color=line.get_color(), linestyle=":")
        cpu.plot(ds, [point.cpu_ms_per_s for point in curve], ".-")
    accuracy.set(xlabel="Dimensions, d", ylabel="Top-1 accuracy, %")
    cpu.set(xlabel="Dimensions, d", ylabel="Scoring CPU, ms for each second of speech", ylim=0)
    accuracy.legend(title="Smallest d with no significant loss")
    return figure
