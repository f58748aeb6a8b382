import numpy as np
import pytest

from rtspk import Model, RtspkError
from rtspk.access.guard import Guard
from rtspk.access.settings import AccessConfig
from rtspk.errors import DoubtfulVoiceError
from rtspk.model import sameness
from rtspk.model.sameness import split
from tests.support import RATE, hush, recording, speech


def test_two_groups_are_found_and_one_is_not():
    rng = np.random.default_rng(0)

    def embeddings(*voices):
        noisy = np.eye(200)[list(voices)] + rng.normal(0, 0.05, (len(voices), 200))
        return noisy / np.linalg.norm(noisy, axis=1, keepdims=True)

    smaller, likeness = split(embeddings(0, 1, 0, 0, 1, 0, 0))
    assert (np.flatnonzero(smaller).tolist(), likeness < 0.2) == ([1, 4], True)
    assert split(embeddings(*[0] * 9))[1] > 0.85


@pytest.mark.parametrize(
    "audio",
    [
        lambda: [np.concatenate([speech("ana", 10), speech("ben", 25)])],
        lambda: [np.concatenate([speech(who, 4, start) for start in range(0, 16, 4) for who in ("ana", "ben")])],
        lambda: [speech("ana", 10), speech("ben", 25)],
    ],
)
def test_a_mixture_is_refused_even_if_the_user_insists(audio):
    with pytest.raises(RtspkError, match="more than one voice"):
        Model.bundled().enroll("ana", *audio(), force=True)


def test_a_short_intrusion_is_left_out(caplog):
    alone_s = Model.bundled().enroll("ana", speech("ana", 28))
    added_s = Model.bundled().enroll(
        "ana", np.concatenate([speech("ana", 14), speech("ben", 5), speech("ana", 14, 14)])
    )
    assert added_s == pytest.approx(alone_s, abs=2)
    assert "left out" in caplog.text


def test_a_call_with_a_person_on_each_channel_is_refused_and_plain_stereo_is_not():
    ana = speech("ana", 15)
    with pytest.raises(RtspkError, match="channels hold two voices"):
        Model.bundled().enroll("ana", np.c_[ana, speech("ben", 15)])
    for other in (0.3 * np.roll(ana, 40), 30 * hush(15)):
        assert Model.bundled().enroll("ana", np.c_[ana, other]) > 8


def test_a_second_name_for_a_voice_is_refused_unless_the_user_insists(store):
    with pytest.raises(DoubtfulVoiceError, match="already enrolled, as 'ben'"):
        store.enroll("bob", recording("ben", "same"))
    assert store.enroll("bob", recording("ben", "same"), force=True).is_new


@pytest.mark.parametrize(("who", "cause"), [("ben", "sounds like 'ben'"), ("joe", "does not sound like 'ana'")])
def test_another_voice_is_refused_and_if_the_user_insists_access_is_off(store, who, cause):
    with pytest.raises(DoubtfulVoiceError, match=cause):
        store.enroll("ana", speech(who, 9))
    assert not store.enroll("ana", speech("ana", 20)).lost_access
    assert store.enroll("ana", speech(who, 3), force=True).lost_access
    assert not store.allowed()[0].active


def test_taking_back_what_the_user_insisted_on_brings_access_back(store):
    store.take_back(store.enroll("ana", speech("ben", 3), force=True))
    assert store.allowed()[0].active
    store.enroll("ana", speech("ben", 3), force=True)
    assert "code 1" in store.allow("ana", "5555")[0]


def test_corrections_that_the_voice_cannot_confirm_never_reach_the_door(store, monkeypatch):
    monkeypatch.setitem(sameness.UNLIKE, "ubm", (-99, -99))  # as a lookalike gets past it
    before = store.load()
    for start in range(0, 20, 2):
        assert "will not go by it" in store.enroll("ana", speech("joe", 2, start)).notes()[0]
    model, hops = store.load(), list(before.hops(speech("joe", 8, start=22)))
    assert model.recogniser.identify(hops, 0.01, "ana").speaker == "ana"
    assert model.confirmed.identify(hops, 0.01, "ana") == before.recogniser.identify(hops, 0.01, "ana")
    pending = (guard := Guard(store, AccessConfig(tolerance=0.01))).begin("reader", "80417", RATE)
    pending.hearing.push(speech("joe", 8, start=22))
    assert not guard.finish(pending).granted
    with pytest.raises(RtspkError, match="last confirmed"):
        store.forget("ana", 1)


def test_real_speakers_are_not_taken_for_two_and_may_add_a_command_from_another_day():
    for n in range(12):
        model = Model.bundled()
        assert model.enroll("x", recording(n, "enrol")) > 15
        assert model.enroll("x", speech(n, 2, start=4, kind="other"), RATE) > 0.4
