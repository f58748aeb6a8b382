"""What the service's parts share: the store, the outputs, the recent turns and the latest audio."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from rtspk.audio import Array
from rtspk.errors import ModelError, needs_extra
from rtspk.model.model import Model
from rtspk.model.store import Store
from rtspk.scoring.verdict import Verdict
from rtspk.service.config import Config
from rtspk.service.outputs import Message, command_outlet, lines_to
from rtspk.service.status import Status
from rtspk.service.turns import RecentTurns

if TYPE_CHECKING:
    from rtspk.service.mqtt import Mqtt


class Hub:
    """Any thread may use it. Listeners are called on the sender's thread, and must not wait."""

    def __init__(self, config: Config, store: Store) -> None:
        self.config, self.store, self.status = config, store, Status()
        self.turns = RecentTurns()
        self.journal = lines_to(1)
        self.event_listeners: set[Callable[[Message], None]] = set()
        self.audio_listeners: set[Callable[[Array], None]] = set()
        self.verdict: Verdict | None = None  # of the microphone's turn in progress
        self.speaking: Message | None = None
        self.has_microphone = False
        self._command = command_outlet(config.command, self.status) if config.command else None
        self.mqtt: Mqtt | None = None
        if config.mqtt:
            with needs_extra("device"):
                from rtspk.service import mqtt

            self.mqtt = mqtt.Mqtt(config.mqtt, config.name, self.status)

    def model(self) -> Model:
        """As the file now stands, with the service's tolerance. Reading a changed file takes a moment."""
        try:
            model = self.store.current()
        except ModelError as error:
            self.status.set("model", f"nobody is named: {error}", well=False)
            raise
        model.tolerance = self.config.tolerance or model.tolerance
        self.status.set("model", f"{len(model.speakers)} enrolled in {self.store.path}")
        return model

    def flush(self, hold_s: float) -> None:
        """Waits, a little, until what was published has arrived. `hold_s` is as for MQTT."""
        self.journal.drain(0.05)
        if self._command:
            self._command.drain(0.25)
        if self.mqtt:
            self.mqtt.flush(hold_s)

    def publish(self, fields: Message) -> Message:
        message = {**fields, "at": datetime.now(UTC).isoformat(timespec="milliseconds"), "device": self.config.name}
        self.journal.put(json.dumps(message))
        for output in (self._command, self.mqtt):
            if output:
                output.put(message)
        for listener in tuple(self.event_listeners):
            listener(message)
        return message
