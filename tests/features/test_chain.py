from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtspk.audio.files import read
from rtspk.demo import CONVERSATION
from rtspk.features.chain import Features, all_frames
from rtspk.features.cms import Cms
from rtspk.features.settings import FrontEnd
from rtspk.features.vad import hops_of
from rtspk.training.recipes import RECIPES
from tests.support import data

TALK = read(CONVERSATION)[:64000]


@pytest.mark.parametrize(
    ("suffix", "settings"),
    [
        (1, {"filters": 23, "low_hz": 0, "high_hz": 8000, "preemphasis": 0}),
        (6, {"filters": 24, "low_hz": 125, "high_hz": 7800, "preemphasis": 0.97}),
    ],
)
def test_every_value_matches_htk(suffix, settings):
    expected = np.fromfile(data(f"htk/test.wav.fea_htk.{suffix}"), ">f4", offset=12).reshape(142, 39)
    front_end = FrontEnd(remove_dc=False, floor=1, htk_bins=True, **settings)
    assert np.abs(all_frames(read(data("htk/test.wav")), front_end, 32768.0**-2) - expected).max() < 1e-3


@given(st.sampled_from(list(RECIPES.values())), st.lists(st.integers(0, 40), max_size=12))
def test_randomly_cut_audio_gives_the_whole_file_result(recipe, cuts):
    settings, prior = recipe.front_end, np.ones(recipe.front_end.statics)
    hops, features = list(hops_of(TALK, settings)), Features(settings, prior)
    pieces = [features.push(hops[a:b]) for a, b in pairwise([0, *sorted(cuts), None])] + [features.push([], last=True)]
    np.testing.assert_allclose(np.concatenate(pieces), Features(settings, prior).push(hops, last=True), atol=1e-3)


@pytest.mark.parametrize("recipe", RECIPES)
def test_level_changes_no_feature(recipe):
    settings = RECIPES[recipe].front_end
    loud, soft = (Features(settings).push(list(hops_of(TALK * gain, settings))) for gain in (2, 2**-10))
    assert len(loud) > 50
    np.testing.assert_allclose(loud, soft, atol=1e-3)


def test_cms_starts_from_the_prior_and_leaves_deltas_alone():
    frames = np.array([[4, 7], [10, 7]], np.float32)
    assert Cms(np.array([1.0]), 2).push(frames).tolist() == [[4 - 6 / 3, 7], [10 - 16 / 4, 7]]
