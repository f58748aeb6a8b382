"""Training the panel against a plain scikit-learn loop, at 30 s a speaker and at ten times that.

usage: training_cost.py CLIPS

Each run is a fresh process, from files to fitted speakers. The plain loop reads the files, takes the same
features, and fits PCA and a GaussianMixture, or FastICA and a KMeans, with scikit-learn's defaults.
It sets no threshold and exports nothing. Ten times the audio is ten copies, each with its own faint noise.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import common
import numpy as np
import soundfile

PLAIN = """
import sys, pathlib, numpy as np, soundfile
from sklearn import cluster, decomposition, mixture
from rtspk.features.chain import all_frames
from rtspk.training.recipes import RECIPES
corpus, recipe = sys.argv[1:]
gmm, settings = recipe == "pca-gmm", RECIPES[recipe].front_end
speakers = [
    np.vstack([all_frames(soundfile.read(f, dtype="float32")[0], settings, 1e-4) for f in folder.iterdir()],
              dtype=float)
    for folder in pathlib.Path(corpus).iterdir()
]
speakers = speakers if gmm else [frames - frames.mean(axis=0) for frames in speakers]
projection = (decomposition.PCA(14) if gmm else decomposition.FastICA(fun="cube")).fit(np.concatenate(speakers))
for frames in speakers:
    speaker = mixture.GaussianMixture(64, covariance_type="diag") if gmm else cluster.KMeans(32)
    speaker.fit(projection.transform(frames))
"""


def cost(*words):
    usual = {key: value for key, value in os.environ.items() if key != "OPENBLAS_NUM_THREADS"}
    began = time.perf_counter()
    line = ["/usr/bin/time", "-f", "%U %S %M", sys.executable, *map(str, words)]
    log = subprocess.run(line, env=usual, capture_output=True, text=True, check=True).stderr
    user, system, peak_kib = map(float, log.split()[-3:])
    return f"{time.perf_counter() - began:.1f} s, {user + system:.1f} s of CPU, {peak_kib / 1024:.0f} MiB"


if __name__ == "__main__":
    (clips,) = common.arguments(__doc__, 1)
    rng = np.random.default_rng(0)
    common.row("Recipe", "Audio", "rtspk", "Plain loop")
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as work:
            for name in common.speakers(clips):
                (folder := Path(work, "corpus", name)).mkdir(parents=True)
                samples, rate = soundfile.read(clips / "enrol" / f"{name}.wav")
                for n in range(copies):
                    soundfile.write(folder / f"{n}.wav", samples + rng.normal(0, 1e-4, len(samples)), rate)
            for recipe in ("pca-gmm", "ica-vqhmm"):
                ours = cost("-m", "rtspk", "train", f"{work}/corpus", "--recipe", recipe, "--model", f"{work}/m")
                common.row(recipe, f"{copies}x", ours, cost("-c", PLAIN, f"{work}/corpus", recipe))
