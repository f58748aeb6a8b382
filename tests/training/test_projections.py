import numpy as np
import pytest

from rtspk.training.graphs import projection_graph
from rtspk.training.projections import export_projection, fit_estimator
from rtspk.training.recipes import CHOICES, RECIPES

RNG = np.random.default_rng(0)
LABELS = np.arange(4000) % 8
FRAMES = (RNG.laplace(size=(4000, 13)) @ RNG.normal(size=(13, 13)) + RNG.normal(5, 2, (8, 13))[LABELS]).astype("f")


def fitted(**settings):
    return fit_estimator(RECIPES["ica-vqhmm"].but(dimensions=5, **settings), FRAMES, LABELS)


@pytest.mark.parametrize("projection", CHOICES["projection"])
def test_an_exported_projection_agrees_with_its_estimator(projection):
    estimator = fitted(projection=projection)
    (found,) = projection_graph(export_projection(estimator, 13))(["projected"], {"features": FRAMES})
    np.testing.assert_allclose(found, estimator.transform(FRAMES), atol=1e-4)


@pytest.mark.parametrize("contrast", CHOICES["contrast"])
def test_ica_keeps_the_distances_of_whitened_pca(contrast):
    ica, pca = (fitted(projection=name, contrast=contrast).transform(FRAMES) for name in ("ica", "whitened-pca"))
    assert not np.allclose(np.abs(ica), np.abs(pca), atol=0.1)
    np.testing.assert_allclose(*(np.linalg.norm(np.diff(x, axis=0), axis=1) for x in (ica, pca)), rtol=1e-3)
