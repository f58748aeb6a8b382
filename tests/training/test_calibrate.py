import numpy as np
import pytest
from scipy.stats import norm

from rtspk import Model
from rtspk.audio.channels import telephone
from rtspk.scoring.normaliser import FALSE_ACCEPTS
from rtspk.training.calibrate import AMOUNTS_S, Trials, calibrate, fit_line, fit_thresholds, trial_scores
from tests.support import NAMES, RATE, refusal, rtspk, speech, wav


def test_the_line_is_the_log_likelihood_ratio_of_two_gaussians():
    rng = np.random.default_rng(0)
    assert fit_line(rng.normal(3, 1, 20000), rng.normal(1, 1, 90000)) == pytest.approx((2, -4), abs=0.1)


def test_thresholds_follow_the_tail_beyond_the_trials():
    thresholds = fit_thresholds(np.random.default_rng(0).normal(size=20000), strangers=1000)
    assert thresholds == pytest.approx(norm.isf(FALSE_ACCEPTS), abs=0.2)


def test_an_amount_of_speech_that_few_trials_reach_gets_no_row():
    scores = np.ones((100, len(AMOUNTS_S)))
    scores[10:, -1] = np.nan
    assert [amount_s for amount_s, *_ in Trials([scores], [scores]).rows()] == list(AMOUNTS_S[:-1])


def test_someone_enrolled_by_telephone_gives_no_wide_band_trials(home):
    model = Model(home.recipe, home.stages, home.speakers)
    model.enroll("caller", telephone(speech("eve", 20), RATE))
    band, scores = next(trial_scores(model.recogniser.namer, list(model.hops(speech("sam")))))
    assert (band, np.isnan(scores[:, 1]).tolist()) == ("wide", [False, False, False, True])


def test_calibrating_on_a_lookalike_shuts_them_out(home_file, tmp_path):
    for who in (*NAMES, "sam", "dee"):
        wav(tmp_path / f"new/{who}/a.wav", speech(who, 20))
    wav(tmp_path / "new/twin/a.wav", speech("ben", 25))
    twin = speech("ben", 5, start=25)
    assert Model.load(home_file).identify(twin).speaker == "ben"
    assert "wide-band" in rtspk("calibrate", tmp_path / "new", "--model", home_file, "--tolerance", 0.002).stdout
    model = Model.load(home_file)
    assert (model.tolerance, model.identify(twin).speaker) == (0.002, None)


def test_a_households_own_recordings_lower_no_threshold(home):
    model = Model(home.recipe, home.stages, home.speakers)
    calibrate(model, {name: [speech(name, 20)] for name in NAMES})
    before, after = (m.stages["light"]["wide"].calibration.thresholds for m in (home, model))
    assert (after >= before).all()


def test_too_few_people_change_nothing(home_file, tmp_path):
    wav(tmp_path / "new/ana/a.wav", speech("ana", 20))
    before = home_file.read_bytes()
    assert "three people" in rtspk("calibrate", tmp_path / "new", "--model", home_file, code=2).stderr
    assert "0.01 is 1%" in refusal("calibrate", "--tolerance", 1, "--model", home_file)
    assert home_file.read_bytes() == before
