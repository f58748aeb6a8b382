"""Fits one speaker's GMM or VQ-HMM to projected frames."""

import warnings

import numpy as np
from sklearn.cluster import kmeans_plusplus
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from rtspk.audio import Array
from rtspk.scoring import gmm, vqhmm
from rtspk.scoring.likelihood import Likelihood

FRAMES_PER_GAUSSIAN = 16  # a speaker with little audio gets fewer components
VARIANCE_FLOOR = 0.02  # of the variance over all speakers
LLOYD_ROUNDS, SEGMENTAL_ROUNDS = 6, 3


def project(scorer: Likelihood, frames: Array) -> Array:
    return scorer.graphs["projection"](["projected"], {"features": frames})[0]


def fit_gmm(
    frames: Array, components: int, scale: Array, seed: int, start: Array | None = None, rounds: int = 6
) -> Array:
    """(components, 1 + 2d). `start` is a voice to go on from; `scale` is each dimension's overall spread."""
    count = min(components, max(1, len(frames) // FRAMES_PER_GAUSSIAN))
    scaled = frames / scale
    if start is not None and np.count_nonzero(start[:, 0]) == count:
        weights, means, variances = gmm.split(start[:count])
        means, variances, rounds = means / scale, variances / scale**2, rounds // 2
    else:
        means = _kmeans(scaled, count, seed)
        weights, variances = np.ones(count, np.float32), np.full_like(means, 0.5)
    # EM is stopped early on purpose, and `catch_warnings` is not safe across threads.
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module=r"sklearn\.mixture")
    mixture = GaussianMixture(
        count,
        covariance_type="diag",
        reg_covar=VARIANCE_FLOOR,
        max_iter=rounds,
        weights_init=weights / weights.sum(dtype=float),
        means_init=means,
        precisions_init=1 / variances,
    ).fit(scaled)
    voice = np.ones((components, 1 + 2 * len(scale)), np.float32)
    voice[:, 0] = 0
    voice[:count] = np.column_stack([mixture.weights_, mixture.means_ * scale, mixture.covariances_ * scale**2])
    return voice


def fit_vqhmm(frames: Array, states: int, centroids: int, seed: int, start: Array | None = None) -> Array:
    """(states, states + centroids * d), by segmental k-means: align by Viterbi, then re-estimate."""
    if start is None:
        book = _kmeans(frames, min(states * centroids, len(frames)), seed)
        book = _grouped(np.resize(book, (states * centroids, frames.shape[1])), states, centroids)
        transitions = np.full((states, states), -np.log(states))
    else:
        transitions, book = vqhmm.split(start, frames.shape[1])
        book = book.reshape(states * centroids, -1)
    for _ in range(SEGMENTAL_ROUNDS):
        closeness = _closeness(frames, book).reshape(len(frames), states, centroids)
        nearest = closeness.argmax(axis=2)
        path = viterbi(np.take_along_axis(closeness, nearest[..., None], 2)[..., 0], transitions)
        book = _moved(book, frames, path * centroids + nearest[np.arange(len(path)), path])
        moves = 1 + np.bincount(path[:-1] * states + path[1:], minlength=states**2).reshape(states, states)
        transitions = np.log(moves / moves.sum(axis=1, keepdims=True))
    return np.hstack([transitions, book.reshape(states, -1)]).astype(np.float32)


def viterbi(emissions: Array, transitions: Array, span: int = 100) -> Array:
    """The best states for (n, states) log scores. Spans are aligned side by side, each from a free start."""
    count, states = emissions.shape
    spans = np.pad(emissions, ((0, -count % span), (0, 0))).reshape(-1, span, states)
    paths, origins = spans[:, 0], []
    for t in range(1, span):
        moves = paths[:, :, None] + transitions
        origins.append(moves.argmax(axis=1))
        paths = moves.max(axis=1) + spans[:, t]
    route, rows = [paths.argmax(axis=1)], np.arange(len(spans))
    for origin in reversed(origins):
        route.append(origin[rows, route[-1]])
    return np.array(route[::-1]).T.ravel()[:count]


def fit_like(scorer: Likelihood, frames: Array, seed: int = 0, start: Array | None = None) -> Array:
    """A voice of the same shape as the scorer's background."""
    shape, scale = scorer.arrays["background"].shape, scorer.arrays["scale"]
    if isinstance(scorer, gmm.Gmm):
        return fit_gmm(frames, shape[0], scale, seed, start)
    return fit_vqhmm(frames, shape[0], (shape[1] - shape[0]) // len(scale), seed, start)


def _closeness(frames: Array, book: Array) -> Array:
    """Minus the squared distance, but for a term that is the same for every centroid."""
    return np.asarray(frames @ (2 * book.T) - np.vecdot(book, book))


def _moved(book: Array, frames: Array, labels: Array) -> Array:
    counts = np.bincount(labels, minlength=len(book))[:, None]
    sums = np.column_stack([np.bincount(labels, column, len(book)) for column in frames.T])
    return np.where(counts, sums / np.maximum(counts, 1), book).astype(np.float32)


def _kmeans(frames: Array, count: int, seed: int) -> Array:
    sample = frames[:: max(1, len(frames) // (16 * count))]
    book: Array = kmeans_plusplus(sample, count, random_state=seed, n_local_trials=1)[0]
    for _ in range(LLOYD_ROUNDS):
        book = _moved(book, frames, _closeness(frames, book).argmax(axis=1))
    return book


def _grouped(book: Array, states: int, centroids: int) -> Array:
    """Orders centroids so that each state starts with neighbours, by halving along the widest direction."""
    if states == 1:
        return book
    direction = np.linalg.svd(book - book.mean(axis=0), full_matrices=False)[2][0]
    along = book @ direction
    book = book[np.argsort(along * np.sign(((along - along.mean()) ** 3).sum() or 1))]
    half = states // 2
    cut = half * centroids
    return np.vstack([_grouped(book[:cut], half, centroids), _grouped(book[cut:], states - half, centroids)])
