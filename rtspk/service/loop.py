"""The run loop of `rtspk serve`."""

import logging
import signal
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rtspk.audio import RATE, Array
from rtspk.errors import MicrophoneFrozenError, ModelError, RtspkError, needs_extra
from rtspk.events import Event, as_json
from rtspk.features.vad import Hop
from rtspk.model.model import Model
from rtspk.model.store import Store
from rtspk.service.capture import Capture, NoMicrophone, Source
from rtspk.service.config import Config
from rtspk.service.hub import Hub
from rtspk.service.status import notify
from rtspk.service.tap import Tap
from rtspk.stream.engine import Engine

if TYPE_CHECKING:
    from rtspk.access.door import Door
    from rtspk.service.servers import Servers

log = logging.getLogger(__name__)

STUCK_S = 4.5  # inside PortAudio
STOP_S = 0.4
NAP_S = 0.6  # waking costs more than the work. A name takes over a second of speech, so this delays none


class Service:
    def __init__(self, config: Config, model: Path, source: Source | None = None) -> None:
        self._tap = Tap(model)
        self._hub = hub = Hub(config, Store(model))
        self._source = source or (NoMicrophone() if config.microphone is False else Capture(config.device, hub.status))
        self._door: Door | None = None
        self._servers: Servers | None = None
        if config.door:
            with needs_extra("device"):
                from rtspk.access import door, guard

            self._door = door.Door(
                config.door, guard.Guard(hub.store, config.access), hub.mqtt, hub.status, hub.publish
            )
        if config.web or config.wyoming:
            from rtspk.service import servers

            self._servers = servers.Servers(hub)
        self._model: Model | None = None
        self._engine: Engine | None = None
        self._speaking: Event | None = None
        self._samples, self._offset_s, self._door_heard_s = 0, 0.0, -1.0
        self._reading_since: float | None = None
        self._stopping = False
        self._failure: Exception | None = None

    def run(self) -> bool:
        """Until a signal (True) or a fault that only a restart mends (False).

        The loop has a thread of its own, since PortAudio can hang; the caller must leave by `os._exit`.
        """
        hub = self._hub
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "_stopping", True))
        parts = [part for part in (self._servers, hub.mqtt) if part]
        for part in parts:
            part.start()
        loop = threading.Thread(target=self._loop, daemon=True)
        loop.start()
        notify("READY=1")
        while loop.is_alive() and not self._stopping:
            loop.join(1)
            hub.turns.expire()
            if (since := self._reading_since) and time.monotonic() > since + STUCK_S:
                self._failure, self._stopping = MicrophoneFrozenError("the sound system is frozen"), True
        if self._failure:
            cause = self._failure if isinstance(self._failure, RtspkError) else repr(self._failure)
            hub.status.set("service", f"exiting, to be restarted: {cause}", well=False)
        notify("STOPPING=1")
        loop.join(STOP_S)
        if self._door:
            self._door.close()
        for part in parts:
            part.stop()
        self._tap.close()
        hub.journal.drain(0.1)
        return self._failure is None

    def _loop(self) -> None:
        try:
            while not self._stopping:
                self._reading_since = time.monotonic()
                samples = self._source.read()
                self._reading_since = None
                self._step(samples)
                self._hub.status.feed_watchdog()
                if self._is_idle():
                    time.sleep(NAP_S)
            self._end_turn()
        except Exception as error:  # a dead thread would leave the service deaf without a word
            self._failure = error

    def _is_idle(self) -> bool:
        hub, engine = self._hub, self._engine
        return bool(engine and engine.is_quiet and not (self._door or hub.audio_listeners or self._tap.is_shared))

    def _step(self, samples: Array) -> None:
        hub = self._hub
        try:
            model = hub.model()
        except ModelError:
            model = None
        hub.has_microphone = self._source.is_open
        if (listening := model if hub.has_microphone else None) is not self._model:
            self._listen_with(listening)
        self._samples += len(samples)
        self._tap.send(samples)
        for listener in tuple(hub.audio_listeners):
            listener(samples)
        if self._door:
            if self._door.is_listening:
                self._door_heard_s = self._samples / RATE
                if hub.speaking:
                    hub.turns.drop(hub.speaking)
            self._door.step(samples, deaf=not hub.has_microphone)
        if self._engine:
            self._engine.push(samples)
            hub.verdict = self._engine.verdict
        if hub.mqtt:
            works = listening or (model and (hub.config.microphone is False or hub.config.wyoming))
            hub.mqtt.retain("availability", "online" if works else "offline")

    def _listen_with(self, model: Model | None) -> None:
        self._end_turn()
        self._model, self._engine = model, Engine(model, on_event=self._heard) if model else None
        self._offset_s, self._hub.verdict = self._samples / RATE, None
        if self._door and model and not model.network:
            log.warning("the door's model has no speaker network, so owners will often be turned away")

    def _heard(self, event: Event, hops: list[Hop]) -> None:
        start, now = (round(self._offset_s + seconds, 3) for seconds in (event.start, event.time))
        end = None if event.end is None else round(self._offset_s + event.end, 3)
        self._emit(replace(event, start=start, time=now, end=end))
        if self._hub.speaking and start > self._door_heard_s:  # what is said to the door teaches nothing
            self._hub.turns.add(self._hub.speaking, hops)

    def _end_turn(self) -> None:
        """Without a last look at the evidence, which might name someone just forgotten."""
        if self._speaking:
            now = round(self._samples / RATE, 3)
            self._emit(replace(self._speaking, event="ended", time=now, end=now))

    def _emit(self, event: Event) -> None:
        message = self._hub.publish(as_json(event))
        self._speaking, self._hub.speaking = (None, None) if event.event == "ended" else (event, message)
