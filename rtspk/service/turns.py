"""The last few turns, kept in memory for some minutes, so that a person can say whose they were."""

import secrets
import threading
import time
from collections import deque
from dataclasses import dataclass, field

from rtspk.errors import EnrolmentError
from rtspk.features.vad import Hop, speech_in
from rtspk.model.enrolment import cut, is_fit
from rtspk.model.store import Added, Store
from rtspk.scoring.verdict import NOT_SPEECH
from rtspk.service.outputs import Message

MAX_TURNS, KEEP_S = 48, 600.0
GONE = f"that turn is gone: the service keeps the last {MAX_TURNS}, for {KEEP_S / 60:.0f} minutes"


@dataclass(eq=False)
class HeardTurn:
    message: Message
    hops: list[Hop]  # never written anywhere, and never given out
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    heard_at: float = field(default_factory=time.monotonic)
    taught: Added | None = None

    def summary(self) -> Message:
        taught = self.taught and self.taught.name
        return {
            "id": self.id,
            "source": "microphone",
            **self.message,
            "speech_s": round(speech_in(self.hops), 1),
            "taught": taught,
        }


class RecentTurns:
    def __init__(self) -> None:
        self._turns: deque[HeardTurn] = deque(maxlen=MAX_TURNS)
        self._changing, self._teaching = threading.Lock(), threading.Lock()

    def add(self, message: Message, hops: list[Hop]) -> None:
        with self._changing:
            self._turns.append(HeardTurn(message, hops))

    def drop(self, message: Message) -> None:
        with self._changing:
            self._turns = deque((turn for turn in self._turns if turn.message is not message), MAX_TURNS)

    def expire(self) -> None:
        with self._changing:
            while self._turns and time.monotonic() > self._turns[0].heard_at + KEEP_S:
                self._turns.popleft()

    def newest_first(self) -> list[HeardTurn]:
        self.expire()
        with self._changing:
            return list(reversed(self._turns))

    def find(self, turn_id: str) -> HeardTurn:
        if not (turn := next((turn for turn in self.newest_first() if turn.id == turn_id), None)):
            raise EnrolmentError(GONE)
        return turn

    def teach(self, store: Store, turn_id: str, name: str, force: bool = False) -> Added:
        """Adds the turn to someone's voice, or starts a new person with it."""
        with self._teaching:
            if (turn := self.find(turn_id)).taught:
                raise EnrolmentError(f"that turn has been taught to '{turn.taught.name}'; undo that first")
            source = f"a correction, from the {turn.summary()['source']}"
            if not (take := list(filter(is_fit, cut(turn.hops.copy())))):
                raise EnrolmentError(NOT_SPEECH)
            turn.taught = store.learn(name, [take], source, force)
            return turn.taught

    def undo(self, store: Store, turn_id: str) -> None:
        with self._teaching:
            if taught := (turn := self.find(turn_id)).taught:
                store.take_back(taught)
                turn.taught = None
