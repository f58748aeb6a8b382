"""A model: its stages, the people enrolled in it, and the share of strangers tolerated."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from rtspk.audio import files
from rtspk.audio.files import Audio, describe, sources_of
from rtspk.errors import DoubtfulVoiceError, EnrolmentError, ModelError, SettingsError
from rtspk.events import Identification, Segment
from rtspk.features.settings import FrontEnd
from rtspk.features.vad import Hop
from rtspk.model import enrolment, networks, sameness, storage
from rtspk.model.enrolment import Take
from rtspk.model.locations import DATA
from rtspk.model.progress import Progress, silently
from rtspk.model.schema import Contents
from rtspk.model.speakers import MAX_RECORDINGS, Recording, Speaker, clean_name, new_name
from rtspk.scoring.normaliser import MAX_TOLERANCE, MIN_SPEECH_S, MIN_TOLERANCE, TOLERANCE
from rtspk.scoring.recogniser import LIGHT, NETWORK, Recogniser
from rtspk.scoring.stage import Stage, Stages
from rtspk.stream.segmenter import speech_of
from rtspk.stream.timeline import timeline

START_S, NETWORK_START_S = 3.5, 2.5  # of speech, with which a person can be started


class Model:
    def __init__(
        self,
        recipe: str,
        stages: Stages,
        speakers: Mapping[str, Speaker] | None = None,
        tolerance: float = TOLERANCE,
    ) -> None:
        self.recipe, self.stages, self.speakers = recipe, stages, dict(speakers or {})
        self.tolerance = tolerance
        self._snapshots: tuple[Stages, dict[str, Speaker], dict[bool, Recogniser]] = {}, {}, {}

    @classmethod
    def bundled(cls) -> Self:
        """The model that comes with rtspk, with nobody enrolled."""
        return cls.load(DATA / "bundled.rtspk")

    @classmethod
    def with_network(cls, source: files.Path = networks.DEFAULT, progress: Progress = silently) -> Self:
        """The bundled model with a speaker network: from an ONNX file or, by default, downloaded once."""
        bundled = cls.bundled()
        stage = networks.stage_from(os.fspath(source), bundled.stages[LIGHT], progress)
        return cls(bundled.recipe, {**bundled.stages, NETWORK: stage})

    @classmethod
    def load(cls, path: files.Path) -> Self:
        return cls(*storage.read(Path(path)))

    @classmethod
    @contextmanager
    def edit(cls, path: files.Path, create: bool = False) -> Iterator[Self]:
        """Loads, yields and saves, with other writers locked out. `create` starts a new file from the bundled model."""
        with storage.locked(Path(path), create):
            model = cls.bundled() if create and not Path(path).exists() else cls.load(path)
            yield model
            model.save(path)

    def save(self, path: files.Path) -> None:
        """Replaces the file, whole or not at all. To change a file that others may change too, use `edit`."""
        storage.write(Path(path), self.contents)

    @property
    def contents(self) -> Contents:
        return Contents(self.recipe, self.stages, self.speakers, self.tolerance)

    @property
    def tolerance(self) -> float:
        """The share of strangers' turns that may get a name."""
        return self._tolerance

    @tolerance.setter
    def tolerance(self, share: float) -> None:
        if not MIN_TOLERANCE <= share <= MAX_TOLERANCE:
            limits = f"from {MIN_TOLERANCE:.5f} to {MAX_TOLERANCE} (0.01 is 1%)"
            raise SettingsError(f"the tolerance is a share of strangers {limits}, not {share:g}")
        self._tolerance = share

    @property
    def front_end(self) -> FrontEnd:
        return next(iter(self.stages[LIGHT].values())).scorer.front_end

    @property
    def rate(self) -> int:
        return self.front_end.rate

    @property
    def network(self) -> bool:
        return NETWORK in self.stages

    @property
    def kind(self) -> str:
        return self.recipe + (" with a speaker network" if self.network else "")

    @property
    def recogniser(self) -> Recogniser:
        """Of the model as it stands now."""
        return self._snapshot(confirmed=False)

    @property
    def confirmed(self) -> Recogniser:
        """Without the recordings that rest on a person's word alone. The door goes by this one."""
        return self._snapshot(confirmed=True)

    def _snapshot(self, confirmed: bool) -> Recogniser:
        if self._snapshots[:2] != (self.stages, self.speakers):
            self._snapshots = self.stages, dict(self.speakers), {}
        stages, speakers, made = self._snapshots
        if confirmed not in made:
            people, names = [s.confirmed if confirmed else s for s in speakers.values()], list(speakers)
            made[confirmed] = Recogniser(
                {role: Stage(bands, names, [p.voices(role) for p in people]) for role, bands in stages.items()}
            )
        return made[confirmed]

    def emptied(self) -> "Model":
        """A copy with nobody enrolled."""
        return Model(self.recipe, self.stages, None, self.tolerance)

    def enroll(
        self, name: str, *audio: Audio | int, rate: int | None = None, force: bool = False, source: str | None = None
    ) -> float:
        """Adds files or samples to a person, who may be new, as one recording. Returns the seconds of speech added.

        Audio that seems to be someone else's is refused without `force`.
        """
        name, sources = self.known_or_new(name), sources_of(audio, rate)
        return self.learn(name, enrolment.gather(self.front_end, sources), source or origin(sources), force).speech_s

    def learn(self, name: str, takes: Sequence[Take], source: str, force: bool = False) -> Recording:
        """As `enroll`, from speech that has been gathered."""
        old = self.speakers.get(name := self.known_or_new(name))
        if old and len(old.recordings) >= MAX_RECORDINGS:
            raise EnrolmentError(f"'{name}' has {MAX_RECORDINGS} recordings, which is the most; forget one first")
        least_s = MIN_SPEECH_S if old else NETWORK_START_S if self.network else START_S
        if (heard_s := enrolment.heard_in(takes)) < least_s - 1e-6:
            raise EnrolmentError(f"too short: {heard_s // 0.1 / 10} s of speech, and enrolment needs {least_s:g} s")
        takes = sameness.one_voice(self.recogniser, takes)
        verified, replaced = True, None
        try:
            if old:
                verified = sameness.is_verified(self.confirmed, name, takes, min(self.tolerance, TOLERANCE))
            else:
                sameness.check_new(self.recogniser, takes)
        except DoubtfulVoiceError:
            if not force:
                raise
            replaced = old.enrolment if old else None
        before = old.recordings if old else ()
        number, at = 1 + max((r.number for r in before), default=0), datetime.now(UTC).isoformat(timespec="seconds")
        recording = enrolment.record(self.stages, self.front_end, takes)
        recording = replace(recording, number=number, at=at, source=source, verified=verified, replaced=replaced)
        self.speakers[name] = Speaker(
            old.enrolment if old and not replaced else os.urandom(8).hex(), (*before, recording)
        )
        return recording

    def forget(self, name: str, recording: int | None = None) -> None:
        """A person, or one of their recordings."""
        speaker = self.speakers[name := self.enrolled(name)]
        if recording is None:
            del self.speakers[name]
            return
        rest, last = tuple(r for r in speaker.recordings if r.number != recording), speaker.recordings[-1]
        if len(rest) == len(speaker.recordings):
            raise ModelError(f"'{name}' has no recording {recording}; `rtspk speakers NAME` lists them")
        if not any(r.verified for r in rest):
            kind = "only recording" if not rest else "last confirmed recording"
            raise ModelError(f"that is the {kind} of '{name}'; add a better one first, or forget the person")
        self.speakers[name] = Speaker((last.number == recording and last.replaced) or speaker.enrolment, rest)

    def rename(self, old: str, new: str) -> None:
        old, new = self.enrolled(old), new_name(new)
        if new in self.speakers:
            raise ModelError(f"'{new}' is already enrolled")
        self.speakers = {new if name == old else name: speaker for name, speaker in self.speakers.items()}

    def identify(self, audio: Audio, rate: int | None = None) -> Identification:
        """Who speaks in a file, or in samples at `rate` (16 kHz unless given)."""
        self.require_speakers()
        return self.recogniser.identify(self.hops(audio, rate), self.tolerance)

    def verify(self, name: str, audio: Audio, rate: int | None = None) -> Identification:
        """Answers a claim: `speaker` is the name if it is accepted, and None if not."""
        return self.recogniser.identify(self.hops(audio, rate), self.tolerance, self.enrolled(name))

    def timeline(self, audio: Audio, rate: int | None = None) -> list[Segment]:
        """Who spoke when."""
        self.require_speakers()
        return list(timeline(self, files.read_blocks(files.at_rate(audio, rate), self.rate)))

    def hops(self, audio: Audio, rate: int | None = None) -> Iterator[Hop]:
        return speech_of(files.at_rate(audio, rate), self.front_end)

    def enrolled(self, name: str) -> str:
        """The name as the model spells it."""
        if (name := clean_name(name)) not in self.speakers:
            raise ModelError(f"'{name}' is not enrolled; `rtspk speakers` lists who is")
        return name

    def known_or_new(self, name: str) -> str:
        return clean_name(name) if clean_name(name) in self.speakers else new_name(name)

    def require_speakers(self) -> None:
        if not self.speakers:
            raise ModelError("nobody is enrolled in this model; run `rtspk enroll NAME`")


def origin(sources: Sequence[Audio]) -> str:
    first = os.path.basename(describe(sources[0])) if sources else ""
    return first + (f" and {len(sources) - 1} more" if len(sources) > 1 else "")
