"""On scripted scores, without audio."""

import numpy as np
import pytest

from rtspk.scoring.verdict import Verdict
from rtspk.stream.policy import WITH_NETWORK
from rtspk.stream.tracker import Cue, State, Tracker

THRESHOLD = 5.0
FIRST_S, SECOND_S, LAST_S = 1.1, 2.1, 3.4


def look(tracker, speech_s, ana=-9.0, ben=-9.0, ending=False):
    """What is said, as `ana`, `unknown` or None."""
    assert tracker.wants_look(speech_s, ending)
    verdict = Verdict(["ana", "ben"], np.array([ana, ben]), np.full(2, THRESHOLD), speech_s)
    event = tracker.look(verdict, speech_s, 0.0, ending)
    return event and (event.speaker or event.event)


@pytest.fixture
def tracker():
    tracker = Tracker(WITH_NETWORK)
    tracker.boundary(1.0)
    return tracker


@pytest.fixture
def named(tracker):
    assert look(tracker, FIRST_S, ana=8) == "ana"
    return tracker


def test_looks_come_at_set_amounts_of_speech_until_the_segment_is_settled(tracker):
    asked = []
    for tenths in range(1, 60):
        if tracker.wants_look(tenths / 10):
            asked.append((tenths / 10, look(tracker, tenths / 10, ana=3)))
    assert asked == [(FIRST_S, None), (SECOND_S, None), (LAST_S, "unknown")]
    assert tracker.state is State.SETTLED


def test_a_clear_stranger_is_unknown_at_once_and_costs_one_look(tracker):
    assert (look(tracker, FIRST_S, ana=-2.5), tracker.state) == ("unknown", State.SETTLED)


def test_an_unclear_voice_is_called_unknown_when_patience_runs_out_and_may_yet_be_named(tracker):
    assert [look(tracker, 3.0, ana=-1.5), look(tracker, LAST_S, ana=6)] == ["unknown", "ana"]


def test_cues_count_once_a_voice_is_unknown_and_unlike_anyone(tracker):
    watching = []
    for speech_s, score in ((FIRST_S, -1), (3.0, -1)):
        look(tracker, speech_s, ana=score)
        watching.append(tracker.is_watching)
    tracker.boundary(5.0)
    look(tracker, FIRST_S, ana=1)
    assert [*watching, tracker.is_watching] == [False, True, False]


def test_the_end_of_a_turn_gets_a_look_only_for_enough_new_speech(tracker):
    assert [tracker.wants_look(speech_s, ending=True) for speech_s in (0.5, 0.7)] == [False, True]
    look(tracker, FIRST_S, ana=3)
    assert not tracker.wants_look(1.3, ending=True)
    assert look(tracker, 1.5, ana=3, ending=True) == "unknown"


def test_two_voices_that_score_alike_get_no_name(tracker):
    assert [look(tracker, FIRST_S, 8, 7.7), look(tracker, SECOND_S, 8, 7.3)] == [None, "ana"]


@pytest.mark.parametrize("score", [8, 2.5])
def test_a_false_boundary_gives_no_event(named, score):
    named.boundary(4.0, Cue.CHANGE)
    assert (look(named, FIRST_S, ana=score), named.state, named.speaker) == (None, State.SETTLED, "ana")


def test_under_a_low_threshold_a_low_score_keeps_a_name(tracker):
    assert [tracker.is_likely(Verdict(["ana"], np.array([score]), np.ones(1), 2)) for score in (0.3, 0.5)] == [
        False,
        True,
    ]


def test_another_member_takes_over_from_the_boundary(named):
    named.boundary(4.0, Cue.CHANGE)
    assert (look(named, FIRST_S, ben=8), named.label.start) == ("ben", 4.0)


def test_a_weak_score_keeps_a_name_for_one_look_only(named):
    named.boundary(4.0, Cue.CHANGE)
    assert [look(named, FIRST_S, ana=-1), look(named, SECOND_S, ana=1.5)] == [None, "unknown"]


@pytest.mark.parametrize(("cue", "said"), [(Cue.CHANGE, "unknown"), (Cue.ROUTINE, None)])
def test_one_bad_second_takes_a_name_away_only_after_a_cue(named, cue, said):
    named.boundary(4.0, cue)
    assert look(named, FIRST_S, ana=-2) == said


def test_no_stranger_is_announced_while_another_member_is_likely(named):
    named.boundary(4.0, Cue.CHANGE)
    assert [look(named, FIRST_S, ben=4), look(named, SECOND_S, ben=6)] == [None, "ben"]


def test_no_label_stands_for_more_than_a_few_seconds(named):
    assert [named.is_stale(FIRST_S + more_s) for more_s in (3, 5)] == [False, True]


def test_ended_repeats_the_label_and_comes_only_after_one(named):
    ended = named.end(9.0, 8.0)
    assert (ended.event, ended.speaker, ended.start, ended.time, ended.end) == ("ended", "ana", 1.0, 9.0, 8.0)
    assert (named.end(9.0, 8.0), named.state) == (None, State.QUIET)


def strangers(tracker, count):
    """The tolerance that their looks spend, as a multiple of one turn's."""
    spent = 0
    for _ in range(count):
        tracker.boundary(0.0)
        spent += tracker.share
        look(tracker, FIRST_S)
    return spent


def test_an_hour_of_strangers_spends_well_under_one_name(tracker):
    assert 0.01 * strangers(tracker, 1000) < 0.3
    tracker.boundary(0.0)
    assert tracker.share >= 0.01  # a member can still be named


def test_a_few_strangers_cost_a_member_nothing_and_later_looks_get_more(tracker):
    first = tracker.share
    strangers(tracker, 7)
    tracker.boundary(0.0)
    assert tracker.share == first
    look(tracker, FIRST_S, ana=3)
    assert first < tracker.share <= 1


def test_a_nearer_voice_quiet_and_a_name_each_restore_the_tolerance(tracker):
    full = tracker.share
    strangers(tracker, 64)
    tracker.boundary(0.0)
    assert tracker.share == full / 8
    tracker.rest(60)
    assert tracker.share == full / 4
    tracker.boundary(0.0, Cue.NEARER)
    assert tracker.share == full
    look(tracker, FIRST_S, ana=8)
    tracker.boundary(0.0)
    assert tracker.share == full
    strangers(tracker, 192)
    tracker.boundary(0.0)
    look(tracker, FIRST_S, ben=8)
    tracker.boundary(0.0)
    assert tracker.share < full / 4  # one stranger's luck brings no more
