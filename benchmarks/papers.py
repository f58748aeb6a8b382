"""Repeats each paper's experiment.

usage: papers.py FOLDER jokic        prints a table, and draws jokic.png in the current folder
       papers.py FOLDER jang         prints Table 1

FOLDER is the panel, or a part of LibriSpeech as it is downloaded, such as LibriSpeech/train-clean-100.
"""

import sys
from itertools import chain

import common
import numpy as np
from make_clips import on_phone
from matplotlib.figure import Figure

from rtspk.audio.files import read
from rtspk.evaluation import sweep
from rtspk.training.recipes import RECIPES

PUBLISHED_ACCURACY = {
    1: 10,
    5: 50,
    8: 80,
    9: 80,
    10: 70,
    14: 100,
    39: 100,
}  # those that the paper's text gives
PUBLISHED_EIGENVALUES = {1: 300.887, 2: 73.61}
STATES = (1, 2, 4, 8)
TRANSFORMS = [("none", None), ("whitened-pca", None), ("ica", "logcosh"), ("ica", "exp"), ("ica", "cube")]


def panel(folder):
    return {f.name: {path.stem: read(path) for path in f.iterdir()} for f in sorted((folder / "speakers").iterdir())}


def librispeech(folder):
    """As the panel is cut: a minute of a reader's longest chapter, in halves, and a minute of their other chapters."""
    minute, speakers = 60 * 16000, {}

    def start_of(paths):
        return np.concatenate([np.zeros(0, np.float32), *map(read, paths[:12])])[:minute]

    for reader in sorted(path for path in folder.iterdir() if path.is_dir()):
        chapters = sorted((sorted(c.glob("*.flac")) for c in reader.iterdir() if c.is_dir()), key=len)
        first, other = start_of(chapters[-1] if chapters else []), start_of(list(chain(*chapters[:-1])))
        if len(first) == minute and len(other) >= minute // 2 and len(speakers) < 42:
            speakers[reader.name] = {"enrol": first[: minute // 2], "same": first[minute // 2 :], "other": other}
    if len(speakers) < 10:
        sys.exit(f"{folder}: it takes ten readers with two chapters each, and there are {len(speakers)}")
    return speakers


def corpus(speakers, kind, telephone=False):
    return {name: [(on_phone(audio[kind]), 8000) if telephone else audio[kind]] for name, audio in speakers}


def jokic(speakers):
    """Groups of ten speakers, since one group's curve is mostly luck."""
    recipe, ds = RECIPES["pca-gmm"], [*range(1, 17), 20, 26, 32, 39]
    figure = Figure((10, 3.8), layout="constrained")
    accuracy, spectrum = figure.subplots(1, 2)
    common.row("d", *ds, "Smallest without significant loss")
    for kind, label in (("same", "same recording"), ("other", "another day")):
        groups = [speakers[n : n + 10] for n in range(0, len(speakers) - 9, 10)]
        materials = [sweep.extract(recipe, corpus(group, "enrol"), corpus(group, kind), 2.5) for group in groups]
        curves = [sweep.sweep(material, sweep.grid(recipe, dimensions=ds)) for material in materials]
        points = [
            sweep.Point(at[0].recipe, np.hstack([p.right for p in at]), np.hstack([p.speakers for p in at]), 0)
            for at in zip(*curves, strict=True)
        ]
        shares = [100 * point.right.mean() for point in points]
        common.row(f"{label} ({len(points[0].right)} clips)", *(f"{s:.1f}" for s in shares), sweep.smallest_d(points))
        accuracy.plot(ds, shares, ".-", label=f"rtspk, {label}")
    frames = np.concatenate([stretch for speaker in materials[0].speakers for stretch in speaker])
    eigenvalues = np.linalg.eigvalsh(np.cov(frames.T))[::-1]
    print(
        "eigenvalues",
        eigenvalues[:3].round(1),
        f"first 14 hold {eigenvalues[:14].sum() / eigenvalues.sum():.1%}",
    )
    spectrum.bar(range(1, 40), eigenvalues, label="rtspk")
    for axes, published in ((accuracy, PUBLISHED_ACCURACY), (spectrum, PUBLISHED_EIGENVALUES)):
        axes.plot(published.keys(), published.values(), "kx", label="Jokic et al.")
        axes.legend()
    accuracy.set(xlabel="Dimensions, d", ylabel="Top-1 accuracy, %")
    spectrum.set(xlabel="Principal component", ylabel="Eigenvalue")
    figure.savefig("jokic.png", dpi=90)


def jang(speakers):
    base = RECIPES["ica-vqhmm"]
    backends = [*({"states": states} for states in STATES), {"backend": "gmm"}]
    recipes = [base.but(projection=p, contrast=c, **backend) for p, c in TRANSFORMS for backend in backends]
    for telephone in (False, True):
        for kind in ("same", "other"):
            material = sweep.extract(base, corpus(speakers, "enrol", telephone), corpus(speakers, kind, telephone), 10)
            shares = np.reshape([100 * point.right.mean() for point in sweep.sweep(material, recipes)], (5, -1))
            print(f"\n{'telephone' if telephone else 'full'} band, {kind}, {len(material.clips)} clips")
            common.row("Transform", *STATES, "GMM")
            for (projection, contrast), values in zip(TRANSFORMS, shares, strict=True):
                common.row(f"{projection} {contrast or ''}", *(f"{value:.1f}" for value in values))


if __name__ == "__main__":
    folder, paper = common.arguments(__doc__, 2)
    speakers = panel(folder) if (folder / "speakers").is_dir() else librispeech(folder)
    {"jokic": jokic, "jang": jang}[paper.name](list(speakers.items()))
