import numpy as np

from rtspk.features.gate import gated, speech_in, stretches
from rtspk.features.settings import FrontEnd
from tests.support import RATE, hush, speech


def heard_s(*parts):
    return speech_in(gated(parts, FrontEnd()))


def test_silence_and_steady_noise_are_not_speech():
    assert heard_s(np.zeros(RATE, np.float32), hush(10)) == 0


def test_the_floor_follows_a_fan_that_is_switched_on():
    assert heard_s(hush(3), 100 * hush(60)) <= 2.01


def test_hum_and_offset_hide_no_speech():
    voice = speech("ana", 10)
    hum = 0.2 + 0.02 * np.sin(np.arange(len(voice), dtype=np.float32) * 2 * np.pi * 50 / RATE)
    assert heard_s(voice + hum) > 0.85 * heard_s(voice) > 5


def test_stretches_lose_nothing_and_leave_no_scrap():
    hops = list(gated([speech("ana", 20)], FrontEnd()))
    cut = list(stretches(hops, 3))
    assert [id(hop) for stretch in cut for hop in stretch] == list(map(id, hops))
    assert all(1.5 <= speech_in(stretch) < 4.6 for stretch in cut)
