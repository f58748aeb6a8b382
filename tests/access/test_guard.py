import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from rtspk import Model, Store, demo
from rtspk.access.guard import Guard, Outcome, Pending
from rtspk.access.settings import AccessConfig
from rtspk.audio.files import read
from rtspk.errors import ModelError, RecordError
from rtspk.model.record import Moment, Record
from tests.support import RATE, hush, json_lines, refusal, rtspk, speech

DOOR = AccessConfig(tolerance=0.01)
CODES = {"ana": "1111", "ben": "2222"}


@cache
def cast():
    conversation = read(demo.CONVERSATION)
    starts = {"ana": 0, "ben": 5, "stranger": 10.4}
    voices = {who: conversation[round(start * RATE) :][: 5 * RATE] for who, start in starts.items()}
    return demo.enrolled(Model.bundled()), voices | {"silence": hush(5)}


class Doorstep(RuleBasedStateMachine):
    """Drives the real guard, record and model, and keeps its own account of what may open the door."""

    grants = 0

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name) / "model"
        self.everyone, self.voices = cast()
        self.model, self.now, self.broken = self.everyone, Moment("0", 100), False
        self.allowed, self.failures, self.attempts = set(), {name: [] for name in CODES}, []
        self.restart()
        self.allow("ana")

    def teardown(self):
        self.folder.cleanup()

    @rule()
    def restart(self):
        store = Store(self.path)
        store.current = self.current
        self.guard = Guard(store, DOOR, lambda: self.now)

    def current(self):
        if not self.model:
            raise ModelError
        return self.model

    @rule(seconds=st.sampled_from([1, 5, 40, 4000]), reboot=st.booleans())
    def wait(self, seconds, reboot):
        self.now = (
            Moment(f"{self.now.boot}+", seconds) if reboot else Moment(self.now.boot, self.now.uptime_s + seconds)
        )

    @precondition(lambda self: not self.broken)
    @rule(name=st.sampled_from(list(CODES)))
    def allow(self, name):
        self.guard.record.allow(name, self.everyone.speakers[name].enrolment, CODES[name])
        self.allowed.add(name)

    @precondition(lambda self: not self.broken)
    @rule(name=st.sampled_from(list(CODES)))
    def revoke(self, name):
        self.guard.record.revoke(name)
        self.allowed.discard(name)
        self.failures[name].clear()

    @rule(enrolled=st.sampled_from([("ana", "ben"), ("ben",), None]))
    def change_model(self, enrolled):
        everyone = self.everyone
        self.model = enrolled and Model(everyone.recipe, everyone.stages, {n: everyone.speakers[n] for n in enrolled})

    @rule()
    def break_or_mend_the_record(self):
        path, aside = self.guard.record.path, self.path.with_name("aside")
        if self.broken:
            aside.replace(path)
        else:
            path.replace(aside)
            path.write_text("not a database" * 99)
        self.broken = not self.broken

    @rule(code=st.sampled_from(["1111", "1111", "2222", "9999", "ana", None]), times=st.sampled_from([1, 1, 6]))
    def claim(self, code, times):
        for _ in range(times):
            with suppress(RecordError):
                result = self.guard.begin("reader", code, RATE)
                if isinstance(result, Outcome):
                    assert not result.granted
                    continue
                (name,) = [name for name in self.allowed if CODES[name] == code]
                failures = self.failures[name]
                assert len(failures) < 5 or self.now.since(failures[-1]) >= 30
                failures.append(self.now)
                self.attempts.append({"pending": result, "name": name, "began": self.now, "decided": False})

    @rule(name=st.sampled_from(list(CODES)), voice=st.sampled_from(["own", "stranger"]))
    def claim_and_speak(self, name, voice):
        self.claim(CODES[name], 1)
        if self.attempts:
            self.speak_and_decide(1, voice)

    @precondition(lambda self: self.attempts)
    @rule(back=st.integers(1, 2), voice=st.sampled_from(["own", "own", "ana", "ben", "stranger", "silence"]))
    def speak_and_decide(self, back, voice):
        attempt = self.attempts[-min(back, len(self.attempts))]
        name = attempt["name"]
        voice = attempt.setdefault("voice", name if voice == "own" else voice)
        attempt["pending"].hearing.push(np.concatenate([self.voices[voice], hush(8)]))
        with suppress(RecordError):
            if self.guard.finish(attempt["pending"]).granted:
                assert (voice, attempt["decided"], self.broken) == (name, False, False)
                assert name in self.allowed
                assert name in self.model.speakers
                assert self.now.boot == attempt["began"].boot
                assert self.now.since(attempt["began"]) < 20
                assert any(row["outcome"] == "granted" for row in self.guard.record.attempts(999))
                self.failures[name].clear()
                Doorstep.grants += 1
            elif not self.model and not attempt["decided"] and attempt["began"] in self.failures[name]:
                self.failures[name].remove(attempt["began"])  # a fault of ours
            attempt["decided"] = True


def test_nothing_but_a_fresh_allowed_verified_attempt_opens_the_door():
    Doorstep.TestCase.settings = settings(max_examples=150, stateful_step_count=20)
    Doorstep.TestCase().runTest()
    assert Doorstep.grants > 0


@pytest.fixture
def guard(store):
    return Guard(store, DOOR)


def attempt(guard, code, *voices):
    result = guard.begin("reader", code, RATE)
    if isinstance(result, Outcome):
        return result
    result.hearing.push(np.concatenate(voices))
    return guard.finish(result)


def test_talking_on_buys_no_second_try(guard):
    assert not attempt(guard, "80417", speech("sam", 6), speech("ana", 20)).granted
    assert attempt(guard, "80417", speech("ana", 8)).granted


def test_one_short_phrase_is_decided_at_its_pause_and_a_beep_is_not(guard):
    hearing = guard.begin("reader", "80417", RATE).hearing
    hearing.push(np.concatenate([hush(0.5), 0.1 * np.sin(np.arange(RATE // 2) / 2), hush(1.2)]))
    assert (hearing.complete, hearing.hops) == (False, [])
    hearing.push(np.concatenate([speech("ana", 1, start=0.5), hush(1.2)]))
    assert hearing.complete


def test_calls_at_once_get_five_tries_in_all(guard, home_file):
    def call(n):
        return Guard(Store(home_file), DOOR).begin(f"phone {n}", "80417", RATE)

    with ThreadPoolExecutor(4) as pool:
        assert sum(isinstance(result, Pending) for result in pool.map(call, range(12))) == 5
    assert attempt(guard, "80417", speech("ana")).reason == "person locked out"
    rtspk("unlock", "ana", "--model", home_file)
    assert attempt(guard, "80417", speech("ana")).granted


def test_a_name_given_to_someone_else_inherits_no_access(guard, home_file):
    with Model.edit(home_file) as model:
        model.forget("ana")
        model.enroll("ana", speech("dee", 30, kind="enrol"))
    assert attempt(guard, "80417", speech("dee")).reason == "not allowed"


def test_only_more_of_the_same_voice_keeps_its_access(guard, home_file):
    for who, reason in (("ana", "voice verified"), ("dee", "not allowed")):
        with Model.edit(home_file) as model:
            model.enroll("ana", speech(who, 20), force=True)
        assert attempt(guard, "80417", speech(who, start=22)).reason == reason
    assert "(off" in rtspk("allow", "--model", home_file).stdout


def test_the_record_holds_no_code_and_can_be_rid_of_a_person(guard, home_file):
    attempt(guard, "80417", speech("ana"))
    attempt(guard, "55501")
    rows = json_lines(rtspk("log", "--model", home_file, "--json").stdout)
    assert [(row["person"], row["outcome"]) for row in rows] == [("ana", "granted"), (None, "refused")]
    assert guard.record.path.stat().st_mode & 0o777 == 0o600
    assert not any(code in guard.record.path.read_bytes() for code in (b"80417", b"55501"))
    assert "someone else's" in refusal("allow", "ben", "--model", home_file, stdin=b"80417\n")
    rtspk("forget", "ana", "--model", home_file)
    rtspk("log", "--erase", "ana", "--model", home_file)
    assert b"ana" not in guard.record.path.read_bytes()


def test_a_jump_of_the_clock_deletes_old_attempts_but_ends_no_wait(guard, monkeypatch):
    for _ in range(5):
        attempt(guard, "0000")
    monkeypatch.setattr(time, "time", lambda now=time.time(): now + 91 * 86400)  # noqa: B008
    guard.record.prune(90)
    assert guard.record.attempts(9) == []
    assert attempt(guard, "80417", speech("ana")).reason == "source locked out"


def test_a_newer_record_is_refused(guard, home_file):
    sqlite3.connect(guard.record.path).execute("PRAGMA user_version = 99")
    with pytest.raises(RecordError, match="newer"):
        Record(home_file).allowed()


def test_voice_alone_needs_the_network(guard):
    assert "needs a speaker network" in attempt(guard, None).reason
