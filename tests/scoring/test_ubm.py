import numpy as np
from scipy.special import softmax
from scipy.stats import norm

from rtspk.training import ubm_graphs
from rtspk.training.projections import export_projection, fit_estimator
from rtspk.training.recipes import RECIPES


def test_the_graphs_compute_the_naive_formulas():
    rng, d = np.random.default_rng(0), 6
    frames = rng.normal(size=(50, d)).astype(np.float32)
    weights, means, spreads = rng.dirichlet(np.ones(3)), rng.normal(size=(3, 4)), rng.uniform(0.5, 2, (3, 4))
    mixture = np.column_stack([weights, means[:, :2], spreads[:, :2] ** 2])
    identity = export_projection(fit_estimator(RECIPES["gmm-ubm"].but(projection="none"), frames, np.zeros(50)), d)
    statistics = ubm_graphs.frames_graph(identity, mixture, 4)(["statistics"], {"features": frames})[0]
    supervectors = ubm_graphs.supervector_graph(weights, means, spreads, d)

    densities = np.log(weights) + norm.logpdf(frames[:, None, :2], means[:, :2], spreads[:, :2]).sum(axis=2)
    posteriors = softmax(ubm_graphs.SOFTNESS * densities, axis=1)
    counts = posteriors.sum(axis=0)[:, None]
    adapted = (posteriors.T @ frames[:, :4] + ubm_graphs.RELEVANCE * means) / (counts + ubm_graphs.RELEVANCE)
    shifts = (adapted - means) / spreads * np.sqrt(3 * weights)[:, None]
    directions = frames / np.linalg.norm(frames, axis=1, keepdims=True)
    shape = np.linalg.matrix_power(np.eye(d) - 2 * directions.T @ directions / 50, 16)
    blocks = [np.hstack([shifts, 0.7 * np.sqrt(3 * counts / 50)]).ravel(), shape[np.triu_indices(d)]]
    for found, expected in zip(supervectors(["means", "shape"], {"statistics": statistics}), blocks, strict=True):
        np.testing.assert_allclose(found[0], expected, atol=1e-5)

    nuisances = [0.2 * rng.normal(size=(2, len(block))) for block in blocks]
    embedding = ubm_graphs.embedding_graph(supervectors, [np.full(len(b), 0.1) for b in blocks], nuisances)
    cleaned = [(b - 0.1) - (b - 0.1) @ n.T @ n for b, n in zip(blocks, nuisances, strict=True)]
    vector = np.hstack([c / np.linalg.norm(c) * s**0.5 for c, s in zip(cleaned, ubm_graphs.BLOCK_SHARES, strict=True)])
    (found,) = embedding(["voiceprint"], {"statistics": statistics})
    np.testing.assert_allclose(found[0], vector, atol=0.005)  # the products are taken in bytes
