import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import roc_curve

from rtspk.evaluation.metrics import Detection, equal_error_rate, min_dcf, share_of, wilson


@given(st.integers(0, 1000))
def test_the_curve_and_its_figures_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    is_target, weights = np.arange(400) < 60, rng.integers(1, 4, 400)
    scores = (rng.normal(size=400) + 2 * is_target).round(1)  # with ties
    accepts, hits, _ = roc_curve(is_target, scores, sample_weight=weights, drop_intermediate=False)
    curve = Detection(scores, is_target).curve(weights)
    np.testing.assert_allclose(curve, [1 - hits[::-1], accepts[::-1]], atol=1e-12)
    assert min_dcf(*curve) == pytest.approx((0.01 * (1 - hits) + 0.99 * accepts).min() / 0.01)
    assert equal_error_rate(*curve) == pytest.approx(np.interp(0, accepts + hits - 1, accepts), abs=0.02)


@pytest.mark.parametrize("count", [0, 3, 50])
def test_wilsons_interval_agrees_with_scipy(count):
    assert wilson(count, 50) == pytest.approx(binomtest(count, 50).proportion_ci(method="wilson"), abs=1e-4)


def test_errors_that_are_all_one_speakers_widen_the_interval():
    errors = np.arange(1000) < 100
    assert share_of(errors, np.arange(1000) // 100).high > 0.25 > 0.15 > share_of(errors, np.arange(1000) % 10).high
