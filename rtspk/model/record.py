"""The door record: allow-list, codes, failures and audit trail, in one SQLite file beside the model."""

import hashlib
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from rtspk.errors import RecordError, SettingsError

MIN_CODE, MAX_CODE = 4, 128
MAX_LABEL = 64
MAX_ROWS = 50_000  # of each outcome, so that a flood of refusals cannot push out a grant
OUTCOMES = ("granted", "refused", "open")
# A file of format N has had the first N steps. A released step is never changed.
STEPS = (
    (
        "CREATE TABLE salt (value BLOB NOT NULL)",
        "INSERT INTO salt VALUES (randomblob(16))",
        "CREATE TABLE allowed (person TEXT PRIMARY KEY, enrolment TEXT NOT NULL)",
        "CREATE TABLE codes (hash BLOB PRIMARY KEY, person TEXT NOT NULL)",
        "CREATE TABLE failures (kind TEXT, name TEXT, count INTEGER, boot TEXT, uptime_s REAL,"
        " PRIMARY KEY (kind, name))",
        "CREATE TABLE attempts (id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL, source TEXT, person TEXT, score REAL,"
        " outcome TEXT, reason TEXT)",
    ),
    (
        "ALTER TABLE codes ADD COLUMN label TEXT",
        "UPDATE codes SET label = 'code ' || (SELECT count(*) FROM codes AS c"
        " WHERE c.person = codes.person AND c.rowid <= codes.rowid)",
        "CREATE TABLE intents (person TEXT NOT NULL, new_name TEXT)",
        "CREATE TABLE history (ever_allowed INTEGER NOT NULL)",
        "INSERT INTO history SELECT count(*) > 0 FROM pragma_user_version WHERE user_version > 0",
    ),
)
FORMAT = len(STEPS)


class Moment(NamedTuple):
    """Seconds since a boot. The wall clock is never consulted, so it may jump as it likes."""

    boot: str
    uptime_s: float

    def since(self, earlier: "Moment") -> float:
        """The least time that can have passed."""
        return self.uptime_s - earlier.uptime_s if self.boot == earlier.boot else self.uptime_s


class Key(NamedTuple):
    kind: str  # person, source or pool
    name: str


class Failures(NamedTuple):
    standing: float  # a source's failures fade, so this need not be whole
    last: Moment


Tally = Mapping[Key, Failures]


class Filter(NamedTuple):
    """Which attempts to list. Times are seconds since the epoch."""

    person: str | None = None
    outcome: str | None = None
    since: float | None = None
    until: float | None = None


def could_be_code(text: str) -> bool:
    return MIN_CODE <= len(text.strip()) <= MAX_CODE and text.strip().isprintable()


class Record:
    """Each `transaction` opens the file anew, and excludes every other process. Methods join one that is open."""

    def __init__(self, model: Path) -> None:
        self._model, self.path = model, Path(f"{model.resolve()}.access")
        self._thread = threading.local()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        if joined := getattr(self._thread, "db", None):
            yield joined
            return
        try:
            self._create()
            with closing(sqlite3.connect(self.path, timeout=2, isolation_level=None)) as db:
                db.execute("PRAGMA secure_delete = ON")
                db.execute("BEGIN IMMEDIATE")
                self._upgrade(db)
                self._thread.db = db
                yield db
                db.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            raise RecordError(f"{self.path}: {getattr(error, 'strerror', error)}") from None
        finally:
            self._thread.db = None

    def digest(self, code: str) -> bytes:
        """Readers differ in the case of hex digits, so case does not count."""
        salt = self._run("SELECT value FROM salt")[0][0]
        return hashlib.scrypt(code.strip().upper().encode(errors="replace"), salt=salt, n=2**14, r=8, p=1, dklen=32)

    def allow(self, person: str, enrolment: str, code: str | None, label: str | None = None) -> None:
        """Adds to the person's codes. `enrolment` ties the right to one voice, not to whoever bears the name."""
        if code is not None and not could_be_code(code):
            raise SettingsError(f"a code has {MIN_CODE} to {MAX_CODE} printable characters")
        if code is not None and "#" in code:
            raise SettingsError("leave out the #: at a keypad it ends the code")
        if code is not None and code.strip().casefold() == person.casefold():
            raise SettingsError("a code must be a secret, not the person's name")
        if label is not None and not (code and 0 < len(label.strip()) <= MAX_LABEL and label.isprintable()):
            raise SettingsError(f"a label goes with a code, and has 1 to {MAX_LABEL} printable characters")
        if code and label and code.strip().casefold() in label.casefold():
            raise SettingsError("a label is shown openly, so it must not hold the code")
        with self.transaction():
            if self.allowed().get(person, enrolment) != enrolment:
                self.revoke(person)
            self._run("INSERT OR REPLACE INTO allowed VALUES (?, ?)", person, enrolment)
            self._run("UPDATE history SET ever_allowed = 1")
            if code is not None:
                self._add_code(person, self.digest(code), label and label.strip())

    def _add_code(self, person: str, digest: bytes, label: str | None) -> None:
        if self.owner(digest) not in (None, person):
            raise SettingsError("that code is someone else's; choose another")
        former = self._run("DELETE FROM codes WHERE hash = ? RETURNING label", digest)
        taken = self.labels(person)
        if label in taken:
            raise SettingsError(f"{person} already has a code labelled '{label}'")
        free = next(name for n in range(len(taken) + 1) if (name := f"code {n + 1}") not in taken)
        self._run("INSERT INTO codes VALUES (?, ?, ?)", digest, person, label or (former[0][0] if former else free))

    def labels(self, person: str) -> list[str]:
        return [row[0] for row in self._run("SELECT label FROM codes WHERE person = ? ORDER BY rowid", person)]

    def revoke(self, person: str) -> bool:
        with self.transaction():
            self._run("DELETE FROM codes WHERE person = ?", person)
            self._run("DELETE FROM failures WHERE kind = 'person' AND name = ?", person)
            return bool(self._run("DELETE FROM allowed WHERE person = ? RETURNING person", person))

    def revoke_code(self, person: str, label: str) -> bool:
        return bool(self._run("DELETE FROM codes WHERE person = ? AND label = ? RETURNING label", person, label))

    def allowed(self) -> dict[str, str]:
        """Each person's enrolment."""
        return dict(self._run("SELECT person, enrolment FROM allowed ORDER BY person"))

    def owner(self, digest: bytes) -> str | None:
        return next((str(row[0]) for row in self._run("SELECT person FROM codes WHERE hash = ?", digest)), None)

    def intend(self, person: str, new_name: str | None) -> None:
        """Notes that a person is about to leave the model, or to take a new name in it."""
        self._run("INSERT INTO intents VALUES (?, ?)", person, new_name)

    def has_intents(self) -> bool:
        return bool(self._run("SELECT 1 FROM intents"))

    def follow(self, enrolled: Mapping[str, object]) -> None:
        """Carries out each intent that the model shows to have happened, and drops the rest."""
        with self.transaction():
            for person, new_name in self._run("DELETE FROM intents RETURNING person, new_name"):
                if person in enrolled:
                    continue
                if new_name in enrolled:
                    self.revoke(new_name)  # left by someone who had that name before
                    for table in ("allowed", "codes", "attempts"):
                        self._run(f"UPDATE {table} SET person = ? WHERE person = ?", new_name, person)
                    self._run("UPDATE failures SET name = ? WHERE kind = 'person' AND name = ?", new_name, person)
                self.revoke(person)

    def copy(self) -> bytes:
        with self.transaction() as db:
            return db.serialize()

    def take_over(self, copy: bytes) -> bool:
        """Takes in a copy of another record, unless someone has been allowed here: what was revoked stays revoked."""
        with self.transaction() as db, closing(sqlite3.connect(":memory:", isolation_level=None)) as other:
            if self._run("SELECT ever_allowed FROM history")[0][0]:
                return False
            other.deserialize(copy)
            self._upgrade(other)
            own = self._run("DELETE FROM attempts RETURNING NULL, at, source, person, score, outcome, reason")
            for table in ("salt", "allowed", "codes", "failures", "history", "attempts"):
                self._run(f"DELETE FROM {table}")
                rows = other.execute(f"SELECT * FROM {table}").fetchall() + (own if table == "attempts" else [])
                for row in rows:
                    db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        return True

    def tally(self) -> Tally:
        rows = self._run("SELECT kind, name, count, boot, uptime_s FROM failures")
        return {Key(kind, name): Failures(count, Moment(boot, at)) for kind, name, count, boot, at in rows}

    def set_tally(self, tally: Tally) -> None:
        with self.transaction():
            old = self.tally()
            for key in old.keys() - tally.keys():
                self._run("DELETE FROM failures WHERE kind = ? AND name = ?", *key)
            for key, (count, last) in tally.items() - old.items():
                self._run("INSERT OR REPLACE INTO failures VALUES (?, ?, ?, ?, ?)", *key, count, *last)

    def unlock(self, name: str | None = None) -> int:
        """Clears the failures of one person or source, or of all."""
        return len(self._run("DELETE FROM failures WHERE ? IN (name, '') RETURNING name", name or ""))

    def note(self, source: str, person: str | None, outcome: str, reason: str) -> int:
        sql = "INSERT INTO attempts (at, source, person, outcome, reason) VALUES (?, ?, ?, ?, ?) RETURNING id"
        return int(self._run(sql, time.time(), source, person, outcome, reason)[0][0])

    def settle(self, row: int, person: str | None, score: float | None, outcome: str, reason: str) -> bool:
        """False if that attempt has had its decision."""
        sql = "UPDATE attempts SET person = ?, score = ?, outcome = ?, reason = ? WHERE id = ? AND outcome = 'open'"
        return bool(self._run(f"{sql} RETURNING id", person, score, outcome, reason, row))

    def has_granted(self, source: str) -> bool:
        return bool(self._run("SELECT 1 FROM attempts WHERE source = ? AND outcome = 'granted' LIMIT 1", source))

    def prune(self, keep_days: float) -> None:
        with self.transaction():
            self._run("DELETE FROM attempts WHERE at < ?", time.time() - 86400 * keep_days)
            for outcome in ("granted", "refused"):
                newest = "SELECT id FROM attempts WHERE outcome = ? ORDER BY id DESC LIMIT 1 OFFSET ?"
                self._run(f"DELETE FROM attempts WHERE outcome = ? AND id <= ({newest})", outcome, outcome, MAX_ROWS)

    def attempts(self, last: int, wanted: Filter = Filter()) -> list[dict[str, Any]]:  # noqa: B008
        if wanted.outcome not in (None, *OUTCOMES):
            raise SettingsError(f"unknown outcome '{wanted.outcome}'; choose from {', '.join(OUTCOMES)}")
        columns = ("at", "source", "person", "score", "outcome", "reason")
        tests = dict(zip(("person = ?", "outcome = ?", "at >= ?", "at < ?"), wanted, strict=True))
        tests = {test: value for test, value in tests.items() if value is not None}
        sql = f"SELECT {', '.join(columns)} FROM attempts WHERE {' AND '.join(tests) or 1} ORDER BY id DESC LIMIT ?"
        return [dict(zip(columns, row, strict=True)) for row in reversed(self._run(sql, *tests.values(), last))]

    def erase(self, person: str) -> int:
        return len(self._run("DELETE FROM attempts WHERE person = ? RETURNING id", person))

    def _run(self, sql: str, *values: object) -> list[Any]:
        with self.transaction() as db:
            return db.execute(sql, values).fetchall()

    def _create(self) -> None:
        """Open to the model's group if the model is, and never to others."""
        shared = (
            self._model.stat().st_mode & 0o060 if self._model.exists() else self.path.parent.stat().st_mode & 0o2000
        )
        with suppress(FileExistsError):
            self.path.touch(0o600, exist_ok=False)
            os.chmod(self.path, 0o660 if shared else 0o600)

    def _upgrade(self, db: sqlite3.Connection) -> None:
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise RecordError(f"{self.path}: written by a newer rtspk (format {version}); upgrade rtspk")
        if version < FORMAT:
            for step in STEPS[version:]:
                for statement in step:
                    db.execute(statement)
            db.execute(f"PRAGMA user_version = {FORMAT}")
