"""Samples in, events out."""

import logging
from collections.abc import Iterable, Iterator

from rtspk.audio import RATE, Array
from rtspk.audio.convert import Blocks, Converter, as_float
from rtspk.decision import TALK_S, Turn
from rtspk.events import Event
from rtspk.features.gate import Gate
from rtspk.judge import NARROW
from rtspk.model import Model

log = logging.getLogger(__name__)


class Engine:
    """Names the speakers in a stream of samples at `rate`.

    It has no clock, thread or device. It works in fixed hops, so chunking never changes an event,
    and its memory is constant. A change to the model counts from the next turn.
    """

    def __init__(self, model: Model, rate: int = RATE) -> None:
        self._model, self._rate = model, int(rate)
        self._settings = settings = model.judge.front_end
        self._hop_s = settings.hop / settings.rate
        self._count = 0
        self._warned = False
        model.judge.prepare()
        self.reset()

    @property
    def time(self) -> float:
        """Seconds of audio so far."""
        return round(self._count * self._hop_s, 3)

    @property
    def scores(self) -> dict[str, float]:
        """The latest log-likelihood ratios of the turn in progress."""
        if self._turn is None or self._turn.scores is None:
            return {}
        return dict(zip(self._names, self._turn.scores.tolist(), strict=True))

    def reset(self) -> None:
        """Drops the turn in progress and the noise floor, as after a gap. The time runs on."""
        self._converter = Converter(self._rate, self._settings.rate)
        self._hops, self._gate = Blocks(self._settings.hop), Gate(self._settings)
        self._blocks = Blocks(self._rate // 10)
        self._turn: Turn | None = None

    def push(self, samples: Array) -> list[Event]:
        """(n,) or (n, channels) samples, float or integer."""
        samples = as_float(samples)
        if samples.ndim == 1 and self._rate == self._settings.rate:
            return self._step(samples)
        return [event for block in self._blocks.push(samples) for event in self._step(self._converter.push(block))]

    def flush(self) -> list[Event]:
        """Ends the stream, and with it the turn in progress."""
        events = self._step(self._converter.push(self._blocks.flush())) + self._step(self._converter.flush())
        if self._turn:
            events += self._turn.finish(self.time)
        self.reset()
        return events

    def run(self, blocks: Iterable[Array]) -> Iterator[Event]:
        """The events of a whole stream, as they happen."""
        for block in blocks:
            yield from self.push(block)
        yield from self.flush()

    def _step(self, samples: Array) -> list[Event]:
        events: list[Event] = []
        for block in self._hops.push(samples):
            hop = self._gate.push(block)
            if self._turn is None and hop and hop.speech_s > TALK_S:
                judge = self._model.judge
                self._turn, self._names = Turn(judge, self._model.tolerance, self.time), judge.names
            self._count += 1
            if turn := self._turn:
                events += turn.push(hop, self.time)
                if turn.over:
                    self._turn = None
                elif not self._warned and turn.cannot_judge:
                    self._warned = True
                    log.warning("%s: nobody is named", NARROW)
        return events
