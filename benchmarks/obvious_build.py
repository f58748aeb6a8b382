"""The pca-gmm engine against the obvious build: kaldi-native-fbank, then score_samples for each speaker.

usage: obvious_build.py CLIPS        (10 speakers, unbroken speech, 100 ms blocks, one thread)
"""

import time

import common
import kaldi_native_fbank
import numpy as np
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from rtspk import Engine
from rtspk.audio.files import read
from rtspk.features.deltas import Deltas
from rtspk.training.recipes import RECIPES
from rtspk.training.trainer import train


def obvious_frames(blocks):
    options = kaldi_native_fbank.MfccOptions()
    options.frame_opts.dither, options.frame_opts.window_type, options.use_energy = 0, "hamming", False
    mfcc, deltas, taken = kaldi_native_fbank.OnlineMfcc(options), [Deltas(13, 2), Deltas(13, 2)], 0
    for block in blocks:
        mfcc.accept_waveform(16000, block * 32768)
        frames = np.array([mfcc.get_frame(n) for n in range(taken, mfcc.num_frames_ready)], float)
        taken += len(frames)
        yield deltas[1].push(deltas[0].push(frames))


def cpu_ms_per_s(work, blocks):
    began = time.process_time()
    work(blocks)
    return 1000 * (time.process_time() - began) / (len(blocks) / 10)


if __name__ == "__main__":
    (clips,) = common.arguments(__doc__, 1)
    corpus = {name: [clips / "enrol" / f"{name}.wav"] for name in common.speakers(clips)[:10]}
    model = train(corpus, RECIPES["pca-gmm"])
    features = [next(obvious_frames([read(paths[0])])) for paths in corpus.values()]
    pca = PCA(14).fit(np.concatenate(features))
    mixtures = [GaussianMixture(64, covariance_type="diag", random_state=0).fit(pca.transform(f)) for f in features]
    talk = np.concatenate([read(common.clips_of(clips, "same-10s", name)[0]) for name in corpus]).reshape(-1, 1600)

    def obvious(blocks):
        projected = map(pca.transform, obvious_frames(blocks))
        return sum(np.array([mixture.score_samples(frames).sum() for mixture in mixtures]) for frames in projected)

    runs = [[cpu_ms_per_s(work, talk) for work in (obvious, lambda b: list(Engine(model).run(b)))] for _ in range(5)]
    theirs, ours = np.median(runs, axis=0)
    print(f"obvious build {theirs:.1f} ms/s, rtspk {ours:.2f} ms/s: 1/{theirs / ours:.0f}")
