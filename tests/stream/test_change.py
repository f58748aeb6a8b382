import numpy as np

from rtspk.features.vad import Hop
from rtspk.scoring.verdict import Verdict
from rtspk.stream.change import ChangeDetector, after_longest_pause
from rtspk.stream.policy import LIGHT

OWN, OTHER = np.eye(2)


def hop(start=0.0, level_db=0):
    return Hop(np.zeros(1600), 10 ** (level_db / 10), [True] * 5, 0.1, start, 16000)


def window(ana, embedding=None):
    return Verdict(["ana", "ben"], np.array([ana, -9.0]), np.zeros(2), 1.1, embedding=embedding)


def following(score, embedding=None):
    detector = ChangeDetector(LIGHT)
    assert not any(detector.has_changed(window(score, embedding), "ana") for _ in range(5))
    return detector


def test_a_jump_in_level_is_one_cue_and_a_loud_word_or_a_turns_start_is_none():
    def cues(*levels_db):
        detector = ChangeDetector(LIGHT)
        return [n for n, level_db in enumerate(levels_db) if detector.is_nearer(hop(level_db=level_db))]

    assert cues(*[0] * 20, 4, 8, *[15] * 20) == [21]
    assert cues(*[0] * 20, *[5] * 20) == cues(-20, -20, -20, -20, *[0] * 20) == []


def test_a_score_drifts_only_if_it_is_low_for_this_person():
    assert [following(usual).has_changed(window(2), "ana") for usual in (3, 8)] == [False, True]


def test_likeness_to_the_earlier_windows_makes_up_for_a_low_score():
    alike = 0.15 * OWN + 0.99 * OTHER
    assert [following(3, OWN).has_changed(window(-1, now), "ana") for now in (alike, OTHER)] == [False, True]


def test_an_unknown_voice_that_rises_towards_a_member_is_a_cue():
    assert [ChangeDetector(LIGHT).has_changed(window(score), None) for score in (-0.5, 0.5)] == [False, True]


def test_false_alarms_grow_rare_until_the_label_changes():
    detector = ChangeDetector(LIGHT)
    assert 1 < sum(detector.has_changed(window(1), None) for _ in range(20)) < 10
    detector.forget()
    assert detector.has_changed(window(0.1), None)


def test_a_boundary_falls_after_the_longest_pause_or_else_halfway():
    assert after_longest_pause([hop(start) for start in (0, 0.3, 0.4, 0.5, 0.6, 1.0, 1.1)]) == 5
    assert after_longest_pause([hop(start) for start in (0, 0.2, 0.3, 0.4, 0.5, 0.6)]) == 3
