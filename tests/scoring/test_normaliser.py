"""On scripted scores, without audio."""

import numpy as np
import pytest

from rtspk import Model
from rtspk.model.networks import known_calibrations
from rtspk.scoring.normaliser import COHORT_SIZES, FALSE_ACCEPTS, Calibration, Normaliser
from rtspk.scoring.scorer import Raw
from rtspk.scoring.verdict import Verdict
from rtspk.training.normalisation import fit_normaliser
from rtspk.training.rehearsal import Table, corpora

SHIPPED = [*known_calibrations().values(), *(band.calibration for band in Model.bundled().stages["light"].values())]


def test_the_ratio_is_the_formula():
    weights = np.tile([20.0, -10, -5, -2, -3], (len(COHORT_SIZES), 2, 1))
    weights[:, 1, 4] = -5
    normaliser = Normaliser(Calibration((1, 3), weights, np.zeros((4, 2, len(FALSE_ACCEPTS)))), 3)
    ratios = normaliser.ratios(Raw(np.array([0.6, 0.1, 0.3]), np.full(3, 0.2), np.full(3, 0.5)), 2)
    assert ratios[0] == pytest.approx(20 * 0.6 - 10 * 0.2 - 5 * 0.2 - 2 * 0.5 - 4)


def test_without_a_calibration_scores_stay_raw_and_nobody_is_named():
    normaliser = Normaliser(Calibration(), 1)
    assert (normaliser.ratios(Raw(np.array([0.9])), 3), normaliser.threshold(3, 0.3)) == (0.9, np.inf)


@pytest.mark.parametrize("calibration", SHIPPED)
def test_shipped_thresholds_rise_as_fewer_strangers_may_pass_and_never_fall_below_even_odds(calibration):
    thresholds = [Normaliser(calibration, 6).threshold(2, share) for share in (0.3, 0.01, 0.001, 1e-6)]
    assert thresholds == sorted(set(thresholds))
    assert thresholds[0] >= 0


@pytest.mark.parametrize("calibration", SHIPPED)
@pytest.mark.parametrize(("voices", "least"), [(1, 0.3), (6, 0.7)])
def test_shipped_weights_take_off_much_of_what_lifts_every_voice(calibration, voices, least):
    def ratio(own, lift):
        raw = Raw(np.eye(voices)[0] * own + lift, np.full(voices, lift), np.zeros(voices))
        return Normaliser(calibration, voices).ratios(raw, 2)[0]

    assert ratio(0, 0.2) - ratio(0, 0) < (1 - least) * (ratio(0.2, 0) - ratio(0, 0))


def test_a_few_trials_give_a_line_with_the_cohorts_lift_on_top():
    calibration = Calibration.of_lines(
        [2], np.array([[10, -4]]), np.full((1, len(FALSE_ACCEPTS)), 0.6), np.array([0.1])
    )
    normaliser = Normaliser(calibration, 6)
    usual, lifted = (normaliser.ratios(Raw(np.r_[0.6, np.full(5, others)]), 2)[0] for others in (0.1, 0.3))
    assert usual == pytest.approx(normaliser.threshold(2, 0.01)) == 2
    assert 0.5 < lifted < 1


def table(channel, lift, spread, seed):
    rng, who = np.random.default_rng(seed), np.arange(40).repeat(30)
    lifts = lift * rng.uniform(0.5, 1.5, (len(who), 1))
    scores = lifts + rng.normal(0, spread, (len(who), 40)) + 0.4 * (who[:, None] == np.arange(40))
    return Table(
        "", channel, who, rng.uniform(1, 4, len(who)), scores, lifts + rng.normal(0, 0.1, scores.shape), rng.random(40)
    )


@pytest.mark.parametrize("headroom", [1, 2])
@pytest.mark.parametrize("voices", [1, 6])
def test_fitted_thresholds_hold_on_new_trials_of_the_worst_channel(voices, headroom):
    tables = [table("clean", 0, 0.06, 0), table("quiet", 0.05, 0.06, 1), table("codec", 0.3, 0.09, 2)]
    normaliser, new = Normaliser(fit_normaliser(tables, headroom), voices), table("codec", 0.3, 0.09, 3)
    passed = [
        normaliser.ratios(Raw(new.scores[n, group], new.copies[n, group], new.crowding[group]), 2)
        > normaliser.threshold(2, 0.003)
        for group in np.arange(36).reshape(-1, voices)
        for n in np.flatnonzero(~np.isin(new.who, group))
    ]
    assert 0.0015 < headroom * np.mean(passed) < 0.0045


def test_corpora_are_told_by_their_prefix():
    names = [*(f"libri-{n}" for n in range(5)), "ana", "ben", "jean-luc"]
    assert corpora(names) == {"libri": names[:5], "": names[5:]}


@pytest.mark.parametrize(
    ("scores", "reason"),
    [([6, 0], None), ([6, 5.8], "two voices"), ([4, 0], "not sure enough"), ([-1, -2], "unlike anyone")],
)
def test_whenever_nobody_is_named_there_is_a_reason(scores, reason):
    result = Verdict(["ana", "ben"], np.array(scores, float), np.full(2, 5.0), 2).identification()
    assert (result.speaker, result.nearest, result.margin) == (None if reason else "ana", "ana", scores[0] - 5)
    assert result.reason.startswith(reason) if reason else result.reason is None
