import numpy as np
from sklearn.mixture import GaussianMixture

from rtspk.scoring.gmm import Gmm
from rtspk.training.graphs import gmm_graph
from rtspk.training.projections import export_projection, fit_estimator
from rtspk.training.recipes import RECIPES


def test_the_stacked_product_agrees_with_scikit_learn_for_mixtures_of_any_size():
    rng = np.random.default_rng(0)
    frames = rng.normal(size=(900, 39)) * rng.uniform(0.5, 9, 39) + 3
    pca = fit_estimator(RECIPES["pca-gmm"], frames, np.zeros(900))
    mixtures = [
        GaussianMixture(size, covariance_type="diag", random_state=0).fit(pca.transform(part))
        for size, part in zip((8, 8, 3), np.split(frames, 3), strict=True)
    ]
    unused = np.r_[0, np.ones(28)]
    voices = [
        np.vstack([np.column_stack([m.weights_, m.means_, m.covariances_]), *[unused] * (8 - m.n_components)])
        for m in mixtures
    ]
    scorer = Gmm(None, {"frames": gmm_graph(export_projection(pca, 39), 8)}, {})
    for frame in frames[::50, None]:
        expected = [m.score_samples(pca.transform(frame))[0] for m in mixtures]
        found = scorer.accumulate(frame.astype(np.float32), scorer.inputs(voices))
        np.testing.assert_allclose(found, expected, rtol=1e-4)
