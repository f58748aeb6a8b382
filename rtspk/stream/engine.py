"""Samples in, events out."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

from rtspk.audio import RATE
from rtspk.audio.convert import Samples
from rtspk.errors import AudioError
from rtspk.events import Event
from rtspk.features.vad import Hop
from rtspk.scoring.recogniser import Recogniser
from rtspk.scoring.verdict import NARROW, Verdict
from rtspk.stream import policy as policies
from rtspk.stream.policy import Policy
from rtspk.stream.segmenter import Segmenter
from rtspk.stream.tracker import Tracker
from rtspk.stream.turn import Turn

log = logging.getLogger(__name__)


class Source(Protocol):
    """A model, as an engine needs it."""

    @property
    def recogniser(self) -> Recogniser: ...

    @property
    def tolerance(self) -> float: ...


def policy_for(recogniser: Recogniser) -> Policy:
    return policies.LIGHT if recogniser.namer is recogniser.light else policies.WITH_NETWORK


class Engine:
    """Names the speakers in a stream of samples at `rate`.

    It has no clock, thread or device. It works in fixed hops, so chunking never changes an event,
    and its memory is constant. A change to the model counts from the next turn.
    `on_event` is given each event with the speech of its segment, a list that grows until the segment ends.
    """

    def __init__(
        self,
        model: Source,
        rate: int = RATE,
        policy: Policy | None = None,
        on_event: Callable[[Event, list[Hop]], None] | None = None,
    ) -> None:
        self._model, self._on_event = model, on_event
        recogniser = model.recogniser
        recogniser.prepare()
        self._segmenter = Segmenter(recogniser.front_end, int(rate))
        self._tracker = Tracker(policy or policy_for(recogniser))
        self._turn: Turn | None = None
        self._decided: list[Event] = []
        self._quiet_since, self._warned = 0.0, False

    @property
    def time(self) -> float:
        """Seconds of audio so far."""
        return self._segmenter.time

    @property
    def is_quiet(self) -> bool:
        return self._turn is None

    @property
    def verdict(self) -> Verdict | None:
        """The latest of the turn in progress."""
        return self._turn.verdict if self._turn else None

    @property
    def scores(self) -> dict[str, float]:
        """The latest log-likelihood ratios of the turn in progress."""
        return verdict.identification().scores if (verdict := self.verdict) else {}

    def reset(self) -> None:
        """Drops the turn in progress and the noise floor, as after a gap. The time runs on."""
        self._segmenter.reset()
        if self._turn:
            self._tracker.end(self.time, self.time)
            self._turn, self._quiet_since = None, self.time

    def push(self, samples: Samples) -> list[Event]:
        """Numbers shaped (n,) or (n, channels), or s16le bytes. What an error cuts short comes with the next."""
        try:
            for hop in self._segmenter.push(samples):
                if hop or self._turn:
                    self._step(hop)
        except AudioError:
            self._segmenter.reset()  # the rest of this push is a gap
            raise
        events, self._decided = self._decided, []
        return events

    def flush(self) -> list[Event]:
        """Ends the stream, and with it the turn in progress."""
        for hop in self._segmenter.flush():
            self._step(hop)
        self._segmenter.reset()
        self._finish()
        return self.push(b"")

    def run(self, blocks: Iterable[Samples]) -> Iterator[Event]:
        """The events of a whole stream, as they happen."""
        try:
            for block in blocks:
                yield from self.push(block)
        except AudioError:
            yield from self.push(b"")
            raise
        yield from self.flush()

    def _step(self, hop: Hop | None) -> None:
        if hop and not self._turn and not self._segmenter.quiet:
            self._tracker.rest(hop.start - self._quiet_since)
            self._turn = Turn(self._model.recogniser, self._model.tolerance, self._tracker, self._emit)
        if hop and self._turn:
            self._turn.push(hop, self.time)
        if self._segmenter.turn_is_over:
            self._finish()

    def _finish(self) -> None:
        if self._turn:
            self._turn.finish(self.time)
            self._turn, self._quiet_since = None, self.time - 1

    def _emit(self, event: Event, hops: list[Hop]) -> None:
        self._decided.append(event)
        if self._on_event:
            self._on_event(event, hops)
        if event.reason == NARROW and not self._warned:
            self._warned = True
            log.warning("%s: nobody is named", NARROW)
