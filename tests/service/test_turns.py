import time

import numpy as np
import pytest

from rtspk import RtspkError
from rtspk.service.turns import KEEP_S, MAX_TURNS, RecentTurns
from tests.support import NAMES, hush, speech


def test_only_the_last_few_dozen_are_kept_and_only_for_some_minutes(monkeypatch):
    turns = RecentTurns()
    for n in range(100):
        turns.add({"time": n}, [])
    newest, *rest = turns.newest_first()
    assert (newest.message, len(rest)) == ({"time": 99}, MAX_TURNS - 1)
    monkeypatch.setattr(time, "monotonic", lambda: newest.heard_at + KEEP_S + 1)
    with pytest.raises(RtspkError, match="is gone"):
        turns.find(newest.id)


def test_a_sound_that_is_not_speech_cannot_be_taught(store, home):
    turns = RecentTurns()
    turns.add({}, list(home.hops(100 * hush(12) * (np.arange(192000) // 4000 % 2) + hush(12))))
    with pytest.raises(RtspkError, match="not speech"):
        turns.teach(store, turns.newest_first()[0].id, "rain")


def test_a_turn_starts_a_person_once_and_undoing_it_leaves_the_very_file(store, home):
    turns, before = RecentTurns(), store.path.read_bytes()
    turns.add({}, list(home.hops(speech("sam", 6))))
    (turn,) = turns.newest_first()
    assert "is a start" in turns.teach(store, turn.id, "sam").notes()[0]
    with pytest.raises(RtspkError, match="undo that first"):
        turns.teach(store, turn.id, "sam")
    assert list(store.load().speakers) == [*NAMES, "sam"]
    turns.undo(store, turn.id)
    assert store.path.read_bytes() == before
