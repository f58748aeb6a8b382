import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rtspk.audio.files import read
from rtspk.features.settings import FrontEnd
from rtspk.features.vad import hops_of, reframed, speech_in, stretches
from tests.support import RATE, hush, speech


def heard_s(*parts):
    return speech_in(hops_of(np.concatenate(parts), FrontEnd()))


def test_silence_and_steady_noise_are_not_speech():
    assert heard_s(np.zeros(RATE, np.float32), hush(10)) == 0


def test_the_floor_follows_a_fan_that_is_switched_on():
    assert heard_s(hush(3), 100 * hush(60)) <= 2.01


def test_hum_and_offset_hide_no_speech():
    voice = speech("ana", 10)
    hum = 0.2 + 0.02 * np.sin(np.arange(len(voice), dtype=np.float32) * 2 * np.pi * 50 / RATE)
    assert heard_s(voice + hum) > 0.85 * heard_s(voice) > 5


@given(st.integers(8000, 48000), st.integers(1, 30))
def test_another_front_end_hears_the_same_speech_at_any_rate(rate, count):
    hops = hops_of(read(speech("ana"), rate), FrontEnd(rate=rate))[:count]
    heard = reframed(hops, FrontEnd(step_ms=20))
    assert [hop.speech_s for hop in heard] == [hop.speech_s for hop in hops]
    assert {(len(hop.samples), len(hop.speech)) for hop in heard} == {(1600, 5)}


def test_stretches_lose_nothing_and_leave_no_scrap():
    hops = hops_of(speech("ana", 20), FrontEnd())
    cut = list(stretches(hops, 3))
    assert [id(hop) for stretch in cut for hop in stretch] == list(map(id, hops))
    assert all(1.5 <= speech_in(stretch) < 4.6 for stretch in cut)
