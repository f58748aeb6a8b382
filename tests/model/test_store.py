import csv
import errno
import sqlite3
import subprocess
import sys
import time
import zipfile
from itertools import count

import pytest

from rtspk import Model, RtspkError, Store
from rtspk.model import store as stores
from tests.support import NAMES, recording, refusal, rtspk, speech

# Dies just before or after the Nth step that changes a file.
KILLED = """
import os, sys, sqlite3
from pathlib import Path
from rtspk import Store
path, steps_left, call = sys.argv[1], int(sys.argv[2]), sys.argv[3]
def step(*_):
    global steps_left
    if (steps_left := steps_left - 1) < 0:
        os._exit(9)
def connect(*arguments, plain=sqlite3.connect, **keywords):
    db = plain(*arguments, **keywords)
    db.set_trace_callback(lambda sql: db.total_changes and sql == "COMMIT" and step())
    return db
def replace(draft, target, plain=Path.replace):
    step(), plain(draft, target), step()
sqlite3.connect, Path.replace = connect, replace
eval("Store(path)." + call)
"""


def state(store):
    """Who is enrolled, and whom the code opens the door for."""
    people = sorted(store.load().speakers) if store.path.exists() else []
    owner = store.door().owner(store.record.digest("80417")) if people else None
    return people, owner


@pytest.mark.parametrize(
    ("call", "after"),
    [
        ("forget('ana')", (["ben", "cleo"], None)),
        ("rename('ana', 'zoe')", (["ben", "cleo", "zoe"], "zoe")),
        ("restore(Path(path).with_name('backup'))", (list(NAMES), "ana")),
    ],
)
def test_a_kill_at_any_step_leaves_all_or_nothing_and_the_change_can_be_repeated(store, tmp_path, call, after):
    store.backup(tmp_path / "backup")
    for steps in count():
        victim = Store(tmp_path / f"{steps}.rtspk")
        if "restore" not in call:
            victim.restore(tmp_path / "backup")
        before, line = state(victim), [sys.executable, "-c", KILLED, victim.path]
        killed = subprocess.run([*line, str(steps), call]).returncode
        if killed and state(victim) == before:
            subprocess.run([*line, "99", call], check=True)
        assert (state(victim), killed) in ((after, 0), (after, 9))
        if not killed:
            break
    assert steps >= 3


@pytest.mark.parametrize("fault", ["locked", "damaged"])
def test_forget_changes_nothing_while_the_door_record_cannot_follow(store, fault):
    good, other = store.record.path.read_bytes(), sqlite3.connect(store.record.path)
    other.execute("BEGIN EXCLUSIVE") if fault == "locked" else store.record.path.write_text("damaged" * 999)
    with pytest.raises(RtspkError, match="access"):
        store.forget("ana")
    other.close()
    store.record.path.write_bytes(good)
    assert state(store) == (list(NAMES), "ana")


def test_enrolling_from_the_same_file_again_brings_no_access_back(store):
    with Model.edit(store.path) as model:
        model.forget("ana")
    store.enroll("ana", recording("ana", "enrol"))
    assert not store.allowed()[0].active


def test_a_rename_keeps_the_voice_codes_and_attempts(store):
    store.record.note("reader", "ana", "granted", "")
    with pytest.raises(RtspkError, match="already enrolled"):
        store.rename("ana", "ben")
    store.rename("ana", "zoe")
    assert store.load().identify(speech("ana")).speaker == "zoe"
    assert (store.allowed(), store.attempts()[0]["person"]) == ([("zoe", True, ["code 1"])], "zoe")


def test_a_backup_is_private_and_replaces_only_a_backup(store, tmp_path):
    for _ in range(2):
        store.backup(backup := tmp_path / "backup")
    assert backup.stat().st_mode & 0o777 == 0o600
    with pytest.raises(RtspkError, match="not a backup"):
        store.backup(store.path, ["ben"])
    store.backup(backup, ["ben"])
    assert (list(Model.load(backup).speakers), "door.sqlite" in zipfile.ZipFile(backup).namelist()) == (["ben"], False)


def test_named_people_are_merged_and_nobody_is_overwritten_unasked(store, tmp_path):
    store.backup(backup := tmp_path / "backup")
    other = Store(tmp_path / "other.rtspk")
    other.enroll("ana", recording("dee", "enrol"))
    assert other.restore(backup, ["ben"]).names == ["ben"]
    assert other.load().identify(speech("ben", 20)).speaker == "ben"
    for names, cause in ((["ana"], "--force"), (["zed"], "not in the backup")):
        with pytest.raises(RtspkError, match=cause):
            other.restore(backup, names)
    assert other.restore(backup, ["ana"], force=True) == (["ana"], None, [])
    store.rename("ben", "bob")
    with pytest.raises(RtspkError, match="already here, as 'bob'"):
        store.restore(backup, ["ben"])


def test_a_restore_gives_no_voice_a_second_name(store, tmp_path):
    (other := Store(tmp_path / "other.rtspk")).enroll("Ben", recording("ben", "same"))
    with pytest.raises(RtspkError, match="'ben' sounds like 'Ben'"):
        other.restore(store.path, ["ana", "ben"])


def test_a_restore_that_cannot_write_the_model_takes_no_door_record(store, tmp_path):
    store.backup(tmp_path / "backup")
    (tmp_path / ".new.draft").mkdir()
    with pytest.raises(RtspkError):
        Store(tmp_path / "new").restore(tmp_path / "backup")
    assert not Store(tmp_path / "new").record.path.exists()


def test_voices_for_another_kind_of_model_are_refused_with_the_reason(store, network_home, tmp_path):
    network_home.save(tmp_path / "other")
    with pytest.raises(RtspkError, match="another model"):
        store.restore(tmp_path / "other", ["ana"], force=True)


@pytest.mark.parametrize("change", [Store.revoke, Store.forget])
def test_a_restore_brings_back_no_access_that_was_revoked(store, tmp_path, change):
    store.backup(tmp_path / "backup")
    change(store, "ana")
    assert store.restore(tmp_path / "backup") == (list(NAMES), False, [])
    assert state(store) == (list(NAMES), None)


def test_one_lost_fob_is_revoked_alone(store):
    use = "--model", store.path
    rtspk("allow", "ana", "--label", "blue fob", *use, stdin=b"0A1B2C\n")
    assert rtspk("allow", *use).stdout == "ana: code 1, blue fob\n"
    assert "must not hold the code" in refusal("allow", "ana", "--label", "pin 5555", *use, stdin=b"5555\n")
    rtspk("revoke", "ana", "--label", "blue fob", *use)
    assert [store.record.owner(store.record.digest(code)) for code in ("80417", "0A1B2C")] == ["ana", None]


def test_the_log_is_filtered_and_a_spreadsheet_reads_its_csv_as_text(store, monkeypatch):
    for day, person, outcome in (
        (1, "=Zoë()", "granted"),
        (2, "=Zoë()", "refused"),
        (2, "ben", "refused"),
        (3, "ben", "granted"),
    ):
        monkeypatch.setattr(time, "time", lambda day=day: time.mktime((2027, 1, day, 12, 0, 0, 0, 0, -1)))
        store.record.note("phone +44", person, outcome, "")

    def rows(*words):
        text = rtspk("log", "--csv", "--model", store.path, *words).stdout
        assert text.startswith("\ufeffat,")
        return [(row[0][8:10], row[2]) for row in csv.reader(text.splitlines()[1:])]

    assert rows("--person", "=Zoë()", "--outcome", "refused") == [("02", "'=Zoë()")]
    assert rows("--since", "2027-01-02", "--until", "2027-01-02") == [("02", "'=Zoë()"), ("02", "ben")]
    assert "not a date" in refusal("log", "--since", "01/02/2027", "--model", store.path)


def test_one_failed_read_is_tried_again(store, monkeypatch):
    def fail(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(stores, "RETRY_S", 0)
    with monkeypatch.context() as patch, pytest.raises(RtspkError):
        patch.setattr(zipfile, "ZipFile", fail)
        store.current()
    assert store.current() is store.current()
