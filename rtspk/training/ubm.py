"""Fits the gmm-ubm scorer: its background and its channel compensation."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from rtspk.audio import Array
from rtspk.features.cms import Cms
from rtspk.features.runtime import Graph
from rtspk.features.settings import FrontEnd
from rtspk.scoring.ubm import Ubm
from rtspk.training import ubm_graphs
from rtspk.training.augment import Clip
from rtspk.training.graphs import projection_graph
from rtspk.training.projections import export_projection, fit_estimator
from rtspk.training.recipes import Recipe
from rtspk.training.voices import fit_gmm

ALIGNED, ADAPTED = 32, 46  # leading dimensions; finer detail follows pitch, which must not pick the component
BACKGROUND_CLIPS = 2000
NUISANCE_RANKS = (120, 140)
SESSION_WEIGHT = 2.0  # of differences between a speaker's recordings, against those within one
RIDGE = 2.0


def fit_ubm(recipe: Recipe, front_end: FrontEnd, speech: Sequence[Clip]) -> Ubm:
    rng = np.random.default_rng(recipe.seed)
    sample = [speech[n] for n in rng.permutation(len(speech))[:BACKGROUND_CLIPS]]
    prior = np.concatenate([p.frames for p in sample]).mean(axis=0, dtype=float)[: front_end.statics]

    def normalised(frames: Array) -> Array:
        frames = frames.astype(np.float32)
        return Cms(prior, front_end.prior_frames).push(frames) if front_end.cms else frames

    labels = np.concatenate([[clip.speaker] * len(clip.frames) for clip in sample])
    frames_graph, supervectors = _fit_background(recipe, np.concatenate([normalised(p.frames) for p in sample]), labels)

    speakers, recordings = np.array([clip[:2] for clip in speech]).T
    statistics = (frames_graph(["statistics"], {"features": normalised(clip.frames)})[0] for clip in speech)
    rows = [supervectors(list(ubm_graphs.BLOCKS), {"statistics": own}) for own in statistics]
    blocks = [np.concatenate(column) for column in zip(*rows, strict=True)]
    centres = [block.mean(axis=0) for block in blocks]
    nuisances = [_nuisance(b, speakers, recordings, rank) for b, rank in zip(blocks, NUISANCE_RANKS, strict=True)]
    graphs = {"frames": frames_graph, "embedding": ubm_graphs.embedding_graph(supervectors, centres, nuisances)}
    return Ubm(front_end, graphs, {"prior": prior})


def _fit_background(recipe: Recipe, frames: Array, labels: Array) -> tuple[Graph, Graph]:
    projection = export_projection(fit_estimator(recipe, frames, labels), frames.shape[1])
    projected = projection_graph(projection)(["projected"], {"features": frames})[0]
    coarse, detail = projected[::2, :ALIGNED], projected[:, :ADAPTED]
    mixture = fit_gmm(coarse, recipe.components, coarse.std(axis=0), recipe.seed, rounds=20)
    graph = ubm_graphs.frames_graph(projection, mixture[mixture[:, 0] > 0], detail.shape[1])
    statistics = graph(["statistics"], {"features": frames})[0]
    table = statistics[: -(recipe.dimensions**2)].reshape(-1, detail.shape[1] + 1)
    counts = table[:, -1:] + 1e-3
    means, weights = table[:, :-1] / counts, counts[:, 0] / counts.sum()
    spread = np.sqrt(np.square(detail).mean(axis=0) - weights @ means**2)
    return graph, ubm_graphs.supervector_graph(weights, means, spread, recipe.dimensions)


def _means(rows: Array, labels: Array) -> tuple[Array, Array]:
    """The mean of each label's rows, and which mean each row belongs to."""
    _, places, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return csr_array((1 / counts[places], (places, np.arange(len(rows)))), dtype=np.float32) @ rows, places


def _nuisance(vectors: Array, speakers: Array, recordings: Array, rank: int) -> Array:
    """Rows N such that x - x N' N whitens what varies within a speaker: words, channel and day (soft NAP)."""
    sessions = speakers * (recordings.max() + 1) + recordings
    session_means, places = _means(vectors, sessions)
    speaker_means, owners = _means(session_means, np.unique(sessions) // (recordings.max() + 1))
    within = (vectors - session_means[places]) / np.float32(len(vectors) ** 0.5)
    days = max(len(session_means) - len(speaker_means), 1)
    between = (session_means - speaker_means[owners]) * np.float32((SESSION_WEIGHT / days) ** 0.5)
    typical = np.vecdot(within, within).sum() / within.shape[1]
    rank = min(rank, len(within) // 8, within.shape[1] // 4 + 1)
    _, sizes, directions = randomized_svd(np.vstack([within, between]), rank, n_iter=3, random_state=0)
    return np.asarray(directions * np.sqrt(1 - (1 + sizes**2 / (RIDGE * typical)) ** -0.5)[:, None])
