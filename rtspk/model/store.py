"""The model file and its door record, together. Every change to a person goes through here."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from rtspk.audio import files
from rtspk.audio.files import Audio, sources_of
from rtspk.errors import ModelError, RecordError, SettingsError
from rtspk.model import backups, enrolment, storage
from rtspk.model.enrolment import Take
from rtspk.model.model import Model, origin
from rtspk.model.record import Filter, Record
from rtspk.model.speakers import Recording, clean_name, new_name

AMPLE_S = 10.0  # of speech
RETRY_S = 2.0  # after a read that failed, perhaps for want of memory or descriptors


class Added(NamedTuple):
    name: str
    recording: Recording
    is_new: bool
    lost_access: bool
    has_access: bool

    def notes(self) -> list[str]:
        if self.is_new and self.recording.speech_s < AMPLE_S:
            return [
                f"{self.recording.speech_s:.0f} s of speech is a start; add more, or {self.name} will often be missed"
            ]
        if self.has_access and not self.recording.verified:
            return [f"{self.name}'s voice so far could not confirm this, so the door and the phone will not go by it"]
        if self.lost_access:
            return [
                f"this may not be the voice that was allowed in, so access is off until {self.name} is allowed again"
            ]
        return []


class Access(NamedTuple):
    name: str
    active: bool  # False if the voice that was allowed is gone, or has changed
    labels: list[str]  # of their codes


class Store:
    """Any number of threads and processes may share the files.

    The model file is replaced atomically, and that is the moment at which a change happens. The door record first
    notes what is coming, and follows the model afterwards, even if a crash comes between.
    """

    def __init__(self, path: files.Path) -> None:
        self.path = Path(path)
        self.record = Record(self.path)
        self._reloading = threading.Lock()
        self._stamp: object = None
        self._retry_at = 0.0
        self._current: Model | ModelError = ModelError()

    def load(self) -> Model:
        return Model.load(self.path)

    def load_or_bundled(self) -> Model:
        return self.load() if self.path.exists() else Model.bundled()

    @property
    def version(self) -> str:
        """Differs once `current` has seen the file change."""
        return f"{hash(self._stamp):x}"

    def current(self) -> Model:
        """The model as the file now stands, ready to listen, and not to be changed. It is read again only if needed."""
        with self._reloading:
            try:
                found = os.stat(self.path)
                stamp: object = (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
            except OSError:
                stamp = "missing"
            if stamp != self._stamp or (isinstance(self._current, ModelError) and time.monotonic() > self._retry_at):
                self._stamp, self._retry_at, self._current = stamp, time.monotonic() + RETRY_S, self._reloaded()
            if isinstance(self._current, ModelError):  # never the old model, which may hold someone forgotten
                raise self._current.with_traceback(None)
            return self._current

    def _reloaded(self) -> Model | ModelError:
        try:
            model = self.load()
            model.recogniser.prepare()
        except ModelError as error:
            return error
        except Exception:
            return ModelError(f"{self.path}: the parts of this model do not fit together")
        return model

    def replace(self, model: Model, force: bool = False) -> None:
        """Starts again from another model, unless people would be lost."""
        with storage.locked(self.path, create=True):
            self.check_replaceable(set(model.speakers), force)
            model.save(self.path)

    def check_replaceable(self, kept: set[str], force: bool) -> None:
        if (
            not force
            and self.path.exists()
            and self.path.stat().st_size
            and (lost := self.load().speakers.keys() - kept)
        ):
            some = ", ".join(sorted(lost)[:5]) + (", ..." if len(lost) > 5 else "")
            raise ModelError(
                f"{self.path} holds voices that would be lost ({some}); choose another --model, or --force"
            )

    def set_tolerance(self, share: float) -> None:
        with Model.edit(self.path) as model:
            model.tolerance = share

    # People.

    def enroll(
        self, name: str, *audio: Audio | int, rate: int | None = None, force: bool = False, source: str | None = None
    ) -> Added:
        """As `Model.enroll`. A missing file starts from the bundled model."""
        model, sources = self.load_or_bundled(), sources_of(audio, rate)
        name = model.known_or_new(name)
        return self.learn(name, enrolment.gather(model.front_end, sources), source or origin(sources), force)

    def learn(self, name: str, takes: Sequence[Take], source: str, force: bool = False) -> Added:
        with self._edit(create=True) as model:
            old = model.speakers.get(name := model.known_or_new(name))
            recording = model.learn(name, takes, source, force)
            allowed = old is not None and self.is_allowed(name)
            lost = recording.replaced is not None
            return Added(name, recording, old is None, allowed and lost, allowed and not lost)

    def forget(self, name: str, recording: int | None = None) -> str:
        """A person, with their access and codes, or one of their recordings."""
        with self._edit() as model:
            model.forget(name := clean_name(name), recording)
            if recording is None and self.record.path.exists():
                self.record.intend(name, None)
        return name

    def holder_of(self, added: Added) -> str | None:
        """Whose that recording is now, since they may have been renamed."""
        same = added.recording.at, added.recording.marks
        speakers = self.load().speakers.items()
        return next((name for name, s in speakers if any((r.at, r.marks) == same for r in s.recordings)), None)

    def take_back(self, added: Added) -> None:
        """Undoes an addition. A person who had nothing else goes with it."""
        with storage.locked(self.path):
            if name := self.holder_of(added):
                self.forget(name, added.recording.number if len(self.load().speakers[name].recordings) > 1 else None)

    def rename(self, old: str, new: str) -> str:
        """They keep their voice, codes and attempts."""
        with self._edit() as model:
            model.rename(old := clean_name(old), new := new_name(new))
            if self.record.path.exists():
                self.record.intend(old, new)
        return new

    @contextmanager
    def _edit(self, create: bool = False) -> Iterator[Model]:
        with storage.locked(self.path, create):
            with suppress(RecordError):  # a change that needs the record will say so
                self._follow()
            try:
                with Model.edit(self.path, create) as model:
                    yield model
            finally:
                with suppress(RecordError):  # then its next user follows
                    self._follow()

    def _follow(self) -> None:
        if self.record.path.exists() and self.record.has_intents():
            with suppress(ModelError), storage.locked(self.path):  # without a model, nothing opens anyway
                self.record.follow(self.load().speakers)

    # Backups.

    def backup(self, file: files.Path | BinaryIO, names: Sequence[str] = (), door: bool = True) -> list[str]:
        """Of these people's voices or, without names, of everyone's and the `door` record. Returns who is in it."""
        with storage.locked(self.path):
            model = self.load()
            record = self.door().copy() if door and not names and self.record.path.exists() else None
        model.speakers = {name: model.speakers[name] for name in map(model.enrolled, names or model.speakers)}
        backups.write(file, model, record)
        return list(model.speakers)

    def restore(self, file: files.Path | BinaryIO, names: Sequence[str] = (), force: bool = False) -> backups.Restored:
        """Adds a backup's people to the model. Only with `force` does it replace anyone who is there."""
        saved, door = backups.read(file)
        with storage.locked(self.path, create=True):
            with suppress(RecordError):
                self._follow()
            model, restored = backups.merged(self.load() if self.path.exists() else None, saved, names, force)
            taken: list[bool] = []

            def take_door() -> None:  # codes open nothing until their voices are there
                if door and not names:
                    taken.append(self.record.take_over(door))

            allowed = self.record.allowed() if self.record.path.exists() else {}
            storage.write(self.path, model.contents, ready=take_door)
            allowed = self.record.allowed() if any(taken) else allowed
        with_access = [name for name in restored if allowed.get(name) == model.speakers[name].enrolment]
        return backups.Restored(restored, taken[0] if taken else None, with_access)

    # The door.

    def door(self) -> Record:
        """The record, in step with the model."""
        self._follow()
        return self.record

    def existing_door(self) -> Record:
        if not self.record.path.exists():
            raise SettingsError(f"{self.record.path}: there is no door record yet; `rtspk allow NAME` starts one")
        return self.door()

    def is_allowed(self, name: str) -> bool:
        """Whether the name is on the allow-list, whatever became of its voice."""
        return self.record.path.exists() and clean_name(name) in self.door().allowed()

    def allow(self, name: str, code: str | None = None, label: str | None = None) -> list[str]:
        """Returns sentences about any codes that went, since they were given to a voice that has changed."""
        with storage.locked(self.path):
            model = self.load()
            name, record = model.enrolled(name), self.door()
            enrolled = model.speakers[name].enrolment
            stale = record.labels(name) if record.allowed().get(name) != enrolled else []
            record.allow(name, enrolled, code, label)
        return (
            [f"The voice has changed, so these codes are revoked; give them again: {', '.join(stale)}."]
            if stale
            else []
        )

    def revoke(self, name: str, label: str | None = None) -> None:
        """All of someone's access, or the one code with this label."""
        record, name = self.existing_door(), clean_name(name)
        if label is None and not record.revoke(name):
            raise SettingsError(f"'{name}' is not on the allow-list; `rtspk allow` lists who is")
        if label is not None and not record.revoke_code(name, label.strip()):
            raise SettingsError(f"'{name}' has no code labelled '{label}'; `rtspk allow` lists the labels")

    def allowed(self) -> list[Access]:
        speakers, record = self.load().speakers, self.existing_door()
        with record.transaction():
            return [
                Access(name, name in speakers and speakers[name].enrolment == enrolled, record.labels(name))
                for name, enrolled in record.allowed().items()
            ]

    def unlock(self, name: str | None = None) -> int:
        return self.existing_door().unlock(name and clean_name(name))

    def attempts(self, last: int = 50, wanted: Filter | None = None) -> list[dict[str, Any]]:
        wanted = wanted or Filter()
        return self.existing_door().attempts(last, wanted._replace(person=wanted.person and clean_name(wanted.person)))

    def erase_attempts(self, name: str) -> int:
        return self.existing_door().erase(clean_name(name))
