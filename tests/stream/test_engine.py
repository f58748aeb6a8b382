import tracemalloc
from functools import cache

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from rtspk import Engine, Model, RtspkError, demo
from rtspk.audio.files import read
from tests.support import RATE, data, hush, s16, said, speech, talk


def events_of(model, samples, rate=RATE):
    return list(Engine(model, rate).run([samples]))


@cache
def conversation(rate, channels):
    model, samples = demo.enrolled(Model.bundled()), read(demo.CONVERSATION, rate)[: 9 * rate]
    samples = samples if channels == 1 else np.column_stack([samples, -samples])
    return model, samples, events_of(model, samples, rate)


@given(
    st.sampled_from([(16000, 1), (44100, 1), (48000, 2)]),
    st.lists(st.sampled_from([0, 1, 1599, 1600]) | st.integers(0, 40000), max_size=40),
)
def test_any_chunking_gives_the_same_events(layout, sizes):
    model, samples, expected = conversation(*layout)
    assert said(expected) == ["ana", "ben"]
    assert list(Engine(model, layout[0]).run(np.split(samples, np.cumsum(sizes, dtype=int)))) == expected


def test_one_sample_at_a_time_gives_the_same_events(keen_model):
    samples = speech("ana", 3)
    expected = events_of(keen_model, samples)
    assert said(expected) == ["ana"]
    assert list(Engine(keen_model).run(samples[:, None])) == expected


def test_each_turn_gets_its_own_event_and_a_stranger_is_unknown(keen_model):
    events = events_of(keen_model, talk(speech("ana"), speech("ana", start=5), speech("sam"), speech("ben")))
    assert [event.event == "ended" for event in events] == [False, True] * 4
    assert said(events) == ["ana", "ana", None, "ben"]
    assert [event.start for event in events[::2]] == pytest.approx([2, 9, 16, 23], abs=0.6)
    assert all(0.79 < event.time - event.start < 5 for event in events[::2])


@pytest.mark.parametrize("second", ["ben", "sam"])
def test_the_name_changes_when_one_follows_another_without_a_pause(keen_model, second):
    events = events_of(keen_model, np.concatenate([speech("ana", 6), speech(second, 7, start=1)]))
    assert (events[0].speaker, events[-1].speaker) == ("ana", "ben" if second == "ben" else None)
    assert 6 < events[1].time <= events[-2].time < 10
    assert "ended" not in [event.event for event in events[:-1]]


def test_a_voice_that_is_never_clear_is_called_unknown_once(home):
    twins = Model(home.recipe, home.stages, dict.fromkeys(("ana", "twin"), home.speakers["ana"]))
    for start in range(0, 24, 3):
        assert said(events_of(twins, speech("ana", 7, start))) == [None]


def test_a_stranger_is_called_unknown_once_a_turn(keen_model):
    for who in ("sam", "dee", "max"):
        assert [event.event for event in events_of(keen_model, speech(who, 20))] == ["unknown", "ended"]


def test_a_member_who_follows_a_stranger_without_a_pause_is_noticed(keen_model):
    events = events_of(keen_model, np.concatenate([speech("sam", 10), speech("ben", 7, start=1)]))
    assert said(events) == [None, "ben"]
    assert (events[1].start, events[1].time < 13.5) == (pytest.approx(10, abs=1), True)


def test_a_member_is_named_over_a_television(home):
    samples = 0.15 * speech("sam", 18)
    samples[9 * RATE : 12 * RATE] += speech("ben", 3, start=0.5)
    events = events_of(home, samples)
    assert said(events) == [None, "ben", None]
    assert (events[1].start, events[1].time < 12) == (pytest.approx(9, abs=0.35), True)


def test_ended_says_where_the_speech_stopped(home):
    ended = events_of(home, talk(speech("ana", 3)))[-1]
    assert (ended.end, ended.time) == (pytest.approx(5, abs=0.15), pytest.approx(6, abs=0.15))


def test_speech_in_white_noise_gets_an_event(home):
    samples = talk(speech("sam", 3))
    noise = np.random.default_rng(0).normal(0, speech("sam", 3).std() * 10 ** (-10 / 20), len(samples))
    assert said(events_of(home, samples + noise)) == [None]


def test_bursts_of_noise_get_no_event_and_end_a_name(home):
    bursts = 100 * hush(12) * (np.arange(12 * RATE) // 4000 % 2) + hush(12)
    assert events_of(home, bursts) == []
    events = events_of(home, np.concatenate([speech("ana", 4), bursts]))
    assert [(event.event, event.speaker) for event in events] == [("identified", "ana"), ("ended", "ana")]
    assert events[1].time < 14


def test_a_voice_that_never_became_clear_is_called_unknown_from_its_own_start(home):
    twins = Model(home.recipe, home.stages, dict.fromkeys(("ana", "twin"), home.speakers["ana"]))
    for tail in (hush(2), np.concatenate([hush(0.2), 3000 * hush(0.4), hush(2)])):
        unknown, ended = events_of(twins, np.concatenate([hush(1), speech("ana", 2.1), tail]))
        assert (unknown.event, unknown.start, ended.end > 2.9) == ("unknown", pytest.approx(1.5, abs=0.5), True)


def test_clicks_do_not_keep_a_turn_open(home):
    clicks = hush(6)
    clicks[800::8000] = 0.5
    assert events_of(home, np.concatenate([speech("ana", 3), clicks]))[-1].time < 4.3


def test_bytes_of_any_length_give_the_same_events(home):
    raw = s16(speech("ana", 3))
    expected = events_of(home, np.frombuffer(raw, "<i2"))
    assert said(expected) == ["ana"]
    assert list(Engine(home).run(raw[start : start + 333] for start in range(0, len(raw), 333))) == expected


def test_a_flush_keeps_the_clock(home):
    engine = Engine(home)
    for _ in range(10):
        engine.push(hush(0.194))
        engine.flush()
    assert engine.time == 1.94


def test_a_long_turn_keeps_one_name(keen_model):
    assert set(said(events_of(keen_model, speech("ana", 30)))) == {"ana"}


def test_the_vq_hmm_names_a_stream(models):
    assert said(events_of(models["ica-vqhmm"], talk(speech("ana", 10), speech("sam", 10))))[-2:] == ["ana", None]


def test_silence_and_one_short_word_give_no_event(model):
    assert events_of(model, talk(np.zeros(RATE, np.float32), speech("ana", 0.5, start=1))) == []


def test_dogs_babies_sneezes_and_rain_are_not_even_strangers(model):
    events = [e for path in sorted(data("panel/noise").iterdir()) for e in events_of(model, talk(0.3 * read(path)))]
    assert said(events) in ([], [None])


def test_integers_and_other_rates_give_the_same_names(home):
    samples = soxr.resample(talk(speech("cleo")), RATE, 22050)
    assert said(events_of(home, (samples * 32767).astype(np.int16), 22050)) == ["cleo"]


def test_a_reused_buffer_does_not_change_what_was_heard(home):
    samples, buffer = talk(speech("ana")), np.zeros(1600, np.float32)
    blocks = (np.multiply(block, 1, out=buffer) for block in samples.reshape(-1, 1600))
    assert list(Engine(home).run(blocks)) == events_of(home, samples) != []


def test_nan_is_an_error_and_not_a_deaf_engine(home):
    engine = Engine(home)
    with pytest.raises(RtspkError, match="NaN"):
        engine.push(np.full(1600, np.nan))
    assert said(engine.run([talk(speech("ana"))])) == ["ana"]


def test_nan_late_in_a_push_loses_no_event(home):
    engine = Engine(home)
    with pytest.raises(RtspkError, match="NaN"):
        engine.push(np.r_[talk(speech("ana")), np.full(1600, np.nan)])
    assert said(engine.flush()) == ["ana"]
    with pytest.raises(RtspkError, match="NaN"):
        engine.push(np.r_[np.nan, hush(2)][:-1])
    assert engine.time == 11.1


def test_memory_does_not_grow_through_an_endless_turn(home):
    engine, samples = Engine(home), np.concatenate([speech("ana", 14), speech("sam", 14)])
    tracemalloc.start()
    sizes = []
    for _ in range(40):
        engine.push(samples)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert min(sizes[-5:]) < min(sizes[15:20]) + 20_000  # over nine minutes: 130 kB an hour
