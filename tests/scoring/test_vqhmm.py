from itertools import pairwise, product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rtspk.scoring.vqhmm import VqHmm
from rtspk.training.graphs import vqhmm_graph
from rtspk.training.projections import export_projection, fit_estimator
from rtspk.training.recipes import RECIPES
from rtspk.training.voices import viterbi

D, LENGTH = 2, 6


def path_score(path, emissions, transitions):
    return emissions[range(len(path)), path].sum() + sum(transitions[move] for move in pairwise(path))


@given(st.integers(0, 1000), st.integers(1, 3), st.sets(st.integers(1, LENGTH - 1)))
def test_the_streamed_recursion_finds_the_best_of_all_paths(seed, states, cuts):
    rng = np.random.default_rng(seed)
    frames = rng.normal(size=(LENGTH, D)).astype(np.float32)
    books, transitions = (
        rng.normal(size=(3, states, 2, D)),
        np.log(rng.dirichlet(np.ones(states), (3, states))),
    )
    voices = list(np.concatenate([transitions, books.reshape(3, states, -1)], axis=2, dtype=np.float32))
    identity = fit_estimator(RECIPES["ica-vqhmm"].but(projection="none"), frames, np.zeros(LENGTH))
    graph = vqhmm_graph(export_projection(identity, D), states, 2)
    scorer = VqHmm(None, {"frames": graph}, {"scale": np.ones(D)})
    inputs = scorer.inputs(voices)
    total = sum(scorer.accumulate(piece, inputs) for piece in np.split(frames, sorted(cuts)))
    for found, book, moves in zip(total, books, transitions, strict=True):
        emissions = -np.square(frames[:, None, None] - book).sum(axis=3).min(axis=2)
        paths = product(range(states), repeat=LENGTH)
        best = max(moves[:, path[0]].max() + path_score(path, emissions, moves) for path in paths)
        assert abs(found - best) < 1e-3


@given(st.integers(0, 1000))
def test_the_trainers_alignment_is_the_best_path(seed):
    rng = np.random.default_rng(seed)
    emissions, transitions = rng.normal(size=(LENGTH, 3)), rng.normal(size=(3, 3))
    best = max(product(range(3), repeat=LENGTH), key=lambda path: path_score(path, emissions, transitions))
    assert tuple(viterbi(emissions, transitions, LENGTH)) == best
