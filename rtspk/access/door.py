"""The door: claims in, one pulse of the relay out."""

import hmac
import json
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from rtspk.access import pins, reader
from rtspk.access.guard import NO_SIGNAL, Guard, Outcome, Pending
from rtspk.access.reader import Status
from rtspk.access.settings import DoorConfig
from rtspk.audio import RATE, Array
from rtspk.errors import RecordError
from rtspk.model.record import MAX_CODE

NONCE_S = 60.0
STALE_S = 2.0  # a claim that had to wait this long
IN_FLIGHT_S = 0.2  # audio that may still be in the sound card when a claim comes
PRUNE_S = 3600.0


class Broker(Protocol):
    def subscribe(self, leaf: str, receive: Callable[[bytes, bool], None]) -> None: ...

    def retain(self, leaf: str, payload: str) -> None: ...


class Knock(NamedTuple):
    source: str
    code: str | None  # None from the button
    at: float
    fault: str | None = None


class Door:
    """Claims may come from any thread. Everything else happens in `step`."""

    def __init__(
        self,
        config: DoorConfig,
        guard: Guard,
        mqtt: Broker | None,
        status: Status,
        publish: Callable[[dict[str, Any]], object],
    ) -> None:
        self._guard, self._status, self._publish = guard, status, publish
        self._relay = pins.Relay(config)
        self._prompt = pins.prompt(config.prompt_pin) if config.prompt_pin is not None else None
        # A queue for each source, so that a flood from one cannot crowd out another.
        self._knocks = {source: deque[Knock](maxlen=8) for source in ("reader", "button", "mqtt")}
        self._pending: Pending | None = None
        self._deadline = self._prune_at = self._nonce_until = 0.0
        self._skip: int | None = None
        self._nonce, self._nonce_lock = "", threading.Lock()
        self._mqtt = mqtt if config.mqtt_claims else None
        if self._mqtt:
            self._mqtt.subscribe("door/claim", self._from_mqtt)
        if config.button_pin is not None:
            self._button = pins.button(config.button_pin, lambda: self.knock("button", None))
        if config.reader:
            arguments = config.reader, config.baud, status, lambda code: self.knock("reader", code)
            threading.Thread(target=reader.follow, args=arguments, daemon=True).start()

    @property
    def is_listening(self) -> bool:
        return self._pending is not None

    def knock(self, source: str, code: str | None, fault: str | None = None) -> None:
        self._knocks[source].append(Knock(source, code, time.monotonic(), fault))

    def step(self, samples: Array, deaf: bool = False) -> None:
        """`samples` is all the audio that has arrived since the last step. A `deaf` door looks at no code."""
        try:
            if self._pending:
                self._listen(self._pending, samples, deaf)
            for knocks in self._knocks.values():
                if knocks:
                    self._answer(knocks.popleft(), deaf)
            if time.monotonic() > self._prune_at:
                self._prune_at = time.monotonic() + PRUNE_S
                self._guard.record.prune(self._guard.config.keep_days)
        except RecordError as error:
            self._status.set("door", f"stays shut, since its record cannot be written: {error}", well=False)
        if self._prompt and self._prompt.is_active != bool(self._pending):
            self._prompt.toggle()
        if self._mqtt:
            with self._nonce_lock:
                if time.monotonic() > self._nonce_until:
                    self._nonce, self._nonce_until = secrets.token_hex(16), time.monotonic() + NONCE_S
                nonce = self._nonce
            self._mqtt.retain("door/nonce", nonce)

    def close(self) -> None:
        self._relay.close()
        if self._prompt:
            self._prompt.off()

    def _answer(self, knock: Knock, deaf: bool) -> None:
        stale = time.monotonic() > knock.at + STALE_S
        fault = knock.fault or ("stale claim" if stale else "busy with another attempt" if self._pending else None)
        fault = fault or ("no microphone" if deaf else None)
        result = self._guard.refuse(knock.source, fault) if fault else self._guard.begin(knock.source, knock.code, RATE)
        if isinstance(result, Outcome):
            self._report(result)
        else:
            self._pending, self._skip = result, None
            self._deadline = time.monotonic() + result.attempt.listen_s + 1

    def _listen(self, pending: Pending, samples: Array, deaf: bool) -> None:
        if self._skip is None:  # this backlog may begin before the claim
            self._skip = round(IN_FLIGHT_S * RATE) if len(samples) else None
        else:
            pending.hearing.push(samples[self._skip :])
            self._skip = max(0, self._skip - len(samples))
        hearing = pending.hearing
        if hearing.complete or deaf or time.monotonic() > self._deadline:
            self._pending = None
            broken = not hearing.had_signal or (deaf and not hearing.complete)
            self._report(self._guard.finish(pending, NO_SIGNAL if broken else None, broken))

    def _report(self, outcome: Outcome) -> None:
        if outcome.granted:
            self._relay.pulse()
        self._status.set("door", "working")
        kind = "granted" if outcome.granted else "refused"
        details = {"score": outcome.score, "source": outcome.source, "reason": outcome.reason}
        self._publish({"event": kind, "speaker": outcome.person, **details})

    def _from_mqtt(self, payload: bytes, retained: bool) -> None:
        try:
            claim = json.loads(payload[: 8 * MAX_CODE])
            code, nonce = claim["code"], claim["nonce"].encode()
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            code = nonce = None
        if not isinstance(code, str):
            self.knock("mqtt", "", 'a claim is JSON, with "code" and "nonce" as text')
        elif retained:
            self.knock("mqtt", "", "retained message")
        else:
            with self._nonce_lock:
                fresh = time.monotonic() < self._nonce_until and hmac.compare_digest(nonce, self._nonce.encode())
                if fresh:
                    self._nonce_until = 0.0
            self.knock("mqtt", code, None if fresh else "stale or used nonce")
