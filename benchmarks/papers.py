"""Repeats each paper's experiment on the panel.

usage: papers.py PANEL jokic        prints a table, and draws docs/jokic.png
       papers.py PANEL jang         prints Table 1
"""

from pathlib import Path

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


def corpus(folders, kind, telephone=False):
    def audio(path):
        return (on_phone(read(path)), 8000) if telephone else path

    return {folder.name: [audio(folder / f"{kind}.opus")] for folder in folders}


def jokic(folders):
    """Four groups of ten speakers, since one group's curve is mostly luck."""
    recipe, ds = RECIPES["pca-gmm"], [*range(1, 17), 20, 26, 32, 39]
    figure = Figure((10, 3.8), layout="constrained")
    accuracy, spectrum = figure.subplots(1, 2)
    common.row("d", *ds, "Smallest without significant loss")
    for kind, label in (("same", "same recording"), ("other", "another day")):
        groups = [folders[n : n + 10] for n in range(0, 40, 10)]
        materials = [sweep.extract(recipe, corpus(group, "enrol"), corpus(group, kind), 2.5) for group in groups]
        curves = [sweep.sweep(material, sweep.grid(recipe, dimensions=ds)) for material in materials]
        points = [sweep.Point(at[0].recipe, np.hstack([p.right for p in at]), 0) for at in zip(*curves, strict=True)]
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
    figure.savefig(Path(__file__).parents[1] / "docs/jokic.png", dpi=90)


def jang(folders):
    base = RECIPES["ica-vqhmm"]
    backends = [*({"states": states} for states in STATES), {"backend": "gmm"}]
    recipes = [base.but(projection=p, contrast=c, **backend) for p, c in TRANSFORMS for backend in backends]
    for telephone in (False, True):
        for kind in ("same", "other"):
            material = sweep.extract(base, corpus(folders, "enrol", telephone), corpus(folders, kind, telephone), 10)
            shares = np.reshape([100 * point.right.mean() for point in sweep.sweep(material, recipes)], (5, -1))
            print(f"\n{'telephone' if telephone else 'full'} band, {kind}, {len(material.clips)} clips")
            common.row("Transform", *STATES, "GMM")
            for (projection, contrast), values in zip(TRANSFORMS, shares, strict=True):
                common.row(f"{projection} {contrast or ''}", *(f"{value:.1f}" for value in values))


if __name__ == "__main__":
    panel, paper = common.arguments(__doc__, 2)
    {"jokic": jokic, "jang": jang}[paper.name](sorted((panel / "speakers").iterdir()))
