"""Applies the rules to real claims and real speech, and records every attempt before anything opens."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rtspk.access import rules
from rtspk.access.settings import AccessConfig
from rtspk.audio import Array
from rtspk.errors import ModelError
from rtspk.events import Identification
from rtspk.features.settings import FrontEnd
from rtspk.features.silero import is_speech
from rtspk.features.vad import Hop, speech_in
from rtspk.model.model import Model
from rtspk.model.record import Moment
from rtspk.model.store import Store
from rtspk.scoring.normaliser import MIN_SPEECH_S
from rtspk.scoring.verdict import UNCALIBRATED
from rtspk.stream.segmenter import Segmenter

ENOUGH_S = 4.0  # of speech
NO_SIGNAL = "the microphone gave no signal"
MODEL_CHANGED = "the model changed"


def now() -> Moment:
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return Moment(boot, time.clock_gettime(time.CLOCK_BOOTTIME))


class Outcome(NamedTuple):
    granted: bool
    source: str
    person: str | None
    reason: str
    score: float | None = None


class Hearing:
    """Gathers the speech of the next few seconds. It never looks at a score, so it cannot stop on a lucky one."""

    def __init__(self, front_end: FrontEnd, rate: int, listen_s: float) -> None:
        self.hops: list[Hop] = []
        self.front_end, self.complete, self.had_signal = front_end, False, False
        self._segmenter, self._listen_s = Segmenter(front_end, rate), listen_s

    def push(self, samples: Array) -> None:
        """Listening ends at the first pause after speech. Other sounds, such as a beep, are dropped at their pause."""
        self.had_signal |= bool(samples.any())
        for hop in self._segmenter.push(samples):
            if self.complete:
                return
            self.hops += [hop] if hop else []
            if self._segmenter.turn_is_over and self.hops:
                self.complete = speech_in(self.hops) >= MIN_SPEECH_S and is_speech(self.hops)
                self.hops = self.hops if self.complete else []
            self.complete |= self._segmenter.time >= self._listen_s or speech_in(self.hops) >= ENOUGH_S


class Pending(NamedTuple):
    attempt: rules.Attempt
    row: int
    hearing: Hearing


class Guard:
    """Raises RecordError whenever the record cannot be written, in which case nothing was granted."""

    def __init__(self, store: Store, config: AccessConfig, clock: Callable[[], Moment] = now) -> None:
        self.record, self.config = store.record, config
        self._store, self._clock = store, clock

    def refuse(self, source: str, reason: str, person: str | None = None) -> Outcome:
        with self.record.transaction():
            self.record.note(source, person, "refused", reason)
            self.record.prune(self.config.keep_days)
        return Outcome(False, source, person, reason)

    def begin(self, source: str, code: str | None, rate: int, pool: str | None = None) -> Pending | Outcome:
        """A claim without a code is by voice alone. A source that has had a grant stands apart from its pool."""
        model, record = self._model(), self._store.door()
        if model is None:
            return self.refuse(source, "no model")
        if code is None and not model.network:
            return self.refuse(source, "voice alone needs a speaker network")
        digest = None if code is None else record.digest(code)
        with record.transaction():
            person = digest and record.owner(digest)
            claim = rules.Claim(source, person or None, code is None, None if record.has_granted(source) else pool)
            moment = self._clock()
            tally, refusal = rules.admit(record.tally(), claim, self._allowed(model, claim.person), moment)
            record.set_tally(tally)
            if refusal:
                return self.refuse(source, refusal, claim.person)
            row = record.note(source, claim.person, "open", "no decision was reached")
            record.prune(self.config.keep_days)
        listen_s = self.config.listen_s
        return Pending(rules.Attempt(claim, moment, listen_s), row, Hearing(model.front_end, rate, listen_s))

    def finish(self, pending: Pending, abandoned: str | None = None, our_fault: bool = False) -> Outcome:
        """Decides, against the model and the allow-list as they now stand.

        An `abandoned` attempt is refused. One in which, by a fault of ours, no voice was tried counts as no failure.
        """
        attempt, claim = pending.attempt, pending.attempt.claim
        heard = Identification(None, reason=abandoned) if abandoned else self._verify(pending)
        person, score = claim.person or heard.speaker, max(heard.scores.values(), default=None)
        excused = our_fault or heard.reason in (MODEL_CHANGED, UNCALIBRATED)
        with self._store.door().transaction():
            allowed = self._allowed(self._model(), heard.speaker)
            tally, refusal = rules.conclude(self.record.tally(), attempt, heard.speaker, allowed, self._clock())
            reason = (refusal if heard.scores and not excused else heard.reason or refusal) or "voice verified"
            if not self.record.settle(pending.row, person, score, "refused" if refusal else "granted", reason):
                return Outcome(False, claim.source, person, "already decided")
            self.record.set_tally(rules.excuse(tally, attempt) if excused else tally)
        return Outcome(not refusal, claim.source, person, reason, score)

    def _model(self) -> Model | None:
        try:
            return self._store.current()
        except ModelError:
            return None

    def _verify(self, pending: Pending) -> Identification:
        model, person = self._model(), pending.attempt.claim.person
        if model is None or model.front_end != pending.hearing.front_end or not (person or model.network):
            return Identification(None, reason=MODEL_CHANGED)
        if not model.speakers or (person and person not in model.speakers):
            return Identification(None, reason="not allowed")
        return model.confirmed.identify(pending.hearing.hops, self.config.tolerance, claim=person)

    def _allowed(self, model: Model | None, person: str | None) -> bool:
        speaker = model.speakers.get(person) if model and person else None
        return speaker is not None and self.record.allowed().get(person or "") == speaker.enrolment
