"""The door record: allow-list, failures and audit trail, in one SQLite file beside the model."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from rtspk.errors import RtspkError, SettingsError
from rtspk.service.access.rules import FREE_FAILURES, Failures, Key, Moment, Tally

FORMAT = 1
MIN_CODE, MAX_CODE = 4, 128
MAX_ROWS = 50_000  # of each outcome, so that a flood of refusals cannot push out a grant
SCHEMA = (
    "CREATE TABLE salt (value BLOB NOT NULL)",
    "CREATE TABLE allowed (person TEXT PRIMARY KEY, enrolment TEXT NOT NULL)",
    "CREATE TABLE codes (hash BLOB PRIMARY KEY, person TEXT NOT NULL)",
    "CREATE TABLE failures (kind TEXT, name TEXT, count INTEGER, boot TEXT, uptime_s REAL, PRIMARY KEY (kind, name))",
    "CREATE TABLE attempts (id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL, source TEXT, person TEXT, score REAL,"
    " outcome TEXT, reason TEXT)",
    f"PRAGMA user_version = {FORMAT}",
)


class RecordError(RtspkError):
    """The record cannot be read or written, so nothing may open."""


def record_path(model: Path) -> Path:
    return Path(f"{model.resolve()}.access")


class Record:
    """Each `transaction` opens the file anew, and excludes every other process. Methods join one that is open."""

    def __init__(self, model: Path) -> None:
        self._model, self.path = model, record_path(model)
        self._db: sqlite3.Connection | None = None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        if self._db:
            yield self._db
            return
        try:
            self._create()
            with closing(sqlite3.connect(self.path, timeout=2, isolation_level=None)) as db:
                db.execute("PRAGMA secure_delete = ON")
                db.execute("BEGIN IMMEDIATE")
                self._prepare(db)
                self._db = db
                yield db
                db.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            raise RecordError(f"{self.path}: {getattr(error, 'strerror', error)}") from None
        finally:
            self._db = None

    def digest(self, code: str) -> bytes:
        """Readers differ in the case of hex digits, so case does not count."""
        salt = self._run("SELECT value FROM salt")[0][0]
        return hashlib.scrypt(code.strip().upper().encode(errors="replace"), salt=salt, n=2**14, r=8, p=1, dklen=32)

    def allow(self, person: str, enrolment: str, code: str | None) -> None:
        """Adds to the person's codes. `enrolment` ties the right to one voice, not to whoever bears the name."""
        if code is not None and not (MIN_CODE <= len(code.strip()) <= MAX_CODE and code.strip().isprintable()):
            raise SettingsError(f"a code has {MIN_CODE} to {MAX_CODE} printable characters")
        if code is not None and "#" in code:
            raise SettingsError("leave out the #: at a keypad it ends the code")
        if code is not None and code.strip().casefold() == person.casefold():
            raise SettingsError("a code must be a secret, not the person's name")
        with self.transaction():
            if self.allowed().get(person, enrolment) != enrolment:
                self.revoke(person)
            self._run("INSERT OR REPLACE INTO allowed VALUES (?, ?)", person, enrolment)
            if code is not None:
                digest = self.digest(code)
                if self.owner(digest) not in (None, person):
                    raise SettingsError("that code is someone else's; choose another")
                self._run("INSERT OR REPLACE INTO codes VALUES (?, ?)", digest, person)

    def revoke(self, person: str) -> bool:
        with self.transaction():
            self._run("DELETE FROM codes WHERE person = ?", person)
            self._run("DELETE FROM failures WHERE kind = 'person' AND name = ?", person)
            return bool(self._run("DELETE FROM allowed WHERE person = ? RETURNING person", person))

    def allowed(self) -> dict[str, str]:
        return dict(self._run("SELECT person, enrolment FROM allowed ORDER BY person"))

    def owner(self, digest: bytes) -> str | None:
        return next((str(row[0]) for row in self._run("SELECT person FROM codes WHERE hash = ?", digest)), None)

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
            unheard = "kind = 'source' AND name NOT IN (SELECT source FROM attempts)"
            self._run(f"DELETE FROM failures WHERE {unheard} AND count < ?", FREE_FAILURES)  # a wait outlives the clock

    def attempts(self, last: int) -> list[dict[str, Any]]:
        columns = ("at", "source", "person", "score", "outcome", "reason")
        rows = self._run(f"SELECT {', '.join(columns)} FROM attempts ORDER BY id DESC LIMIT ?", last)
        return [dict(zip(columns, row, strict=True)) for row in reversed(rows)]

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

    def _prepare(self, db: sqlite3.Connection) -> None:
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise RecordError(f"{self.path}: written by a newer rtspk (format {version}); upgrade rtspk")
        if not version:
            for statement in SCHEMA:
                db.execute(statement)
            db.execute("INSERT INTO salt VALUES (?)", (os.urandom(16),))
