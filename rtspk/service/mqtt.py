"""Publishes events over MQTT, with Home Assistant discovery. A speaker's name is only ever in a payload."""

import json
import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.subscribeoptions import SubscribeOptions

from rtspk.errors import SettingsError
from rtspk.model.speakers import shown
from rtspk.service.config import MqttConfig, password_in
from rtspk.service.outputs import Message
from rtspk.service.status import Status

EVENT_TYPES = ["identified", "unknown", "ended", "granted", "refused"]
FLUSH_S = 0.25
KEEPALIVE_S = 15  # also bounds what can pile up for a broker that has stalled


def _send_at_once(client: Client, data: object, channel: Any) -> None:
    channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


class Mqtt:
    """Events that happen while the broker is away are dropped; retained states are sent again on its return."""

    def __init__(self, config: MqttConfig, name: str, status: Status) -> None:
        self._config, self._name, self._status = config, name, status
        self._address = config.host, config.port or (8883 if config.tls else 1883)
        self._retained: dict[str, str] = {}
        self._subscriptions: list[str] = []
        self._sending = threading.RLock()
        self._last_sent: MQTTMessageInfo | None = None
        self._held_until = 0.0
        self._client = client = Client(CallbackAPIVersion.VERSION2, f"rtspk-{name}", protocol=MQTTv5)
        if config.username:
            password = password_in(config.password_file, "mqtt.password_file") if config.password_file else None
            client.username_pw_set(config.username, password)
        if config.tls:
            try:
                context = ssl.create_default_context(cafile=config.ca_file)
            except OSError as error:
                raise SettingsError(f"'mqtt.ca_file': {config.ca_file}: {error.strerror}") from None
            if config.ca_file:  # home-made authorities seldom have the extensions that Python 3.13 asks for
                context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            client.tls_set_context(context)
        client.on_socket_open = _send_at_once
        client.will_set(self._topic("availability"), "offline", 1, retain=True)
        client.reconnect_delay_set(1, 4)
        client.on_connect, client.on_connect_fail, client.on_disconnect = (
            self._connected,
            self._failed,
            self._lost,
        )
        self._refused = False
        self._show(None, "nobody")
        self.retain("last_speaker", json.dumps({"state": "nobody", "speaker": None}))
        self.retain("availability", "offline")

    def start(self) -> None:
        self._client.connect_async(*self._address, keepalive=KEEPALIVE_S)
        self._client.loop_start()

    def stop(self) -> None:
        if self._client.is_connected():
            self._client.publish(self._topic("availability"), "offline", retain=True)
            self._client.disconnect()

    def subscribe(self, leaf: str, receive: Callable[[bytes, bool], None]) -> None:
        """`receive` gets each payload, and whether it was published as retained. To be called before `start`."""

        def on_message(client: Client, data: object, message: MQTTMessage) -> None:
            receive(bytes(message.payload), message.retain)

        self._subscriptions.append(self._topic(leaf))
        self._client.message_callback_add(self._topic(leaf), on_message)

    def retain(self, leaf: str, payload: str) -> None:
        with self._sending:
            if self._retained.get(topic := self._topic(leaf)) != payload:
                self._retained[topic] = payload
                if self._client.is_connected():
                    self._client.publish(topic, payload, retain=True)

    def put(self, message: Message) -> None:
        """The sensors change first, so that whatever the event sets off reads them as they now are."""
        kind, speaker, is_command = message["event"], message["speaker"], message.get("source") == "satellite"
        state = shown(speaker) if speaker else "stranger"
        if kind in ("identified", "unknown") and (is_command or time.monotonic() > self._held_until):
            details = {key: message.get(key) for key in ("speaker", "at", "nearest", "margin")}
            self.retain("last_speaker", json.dumps({"state": state, **details}))
        if kind in ("identified", "unknown", "ended") and not is_command:
            self._show(*((None, "nobody") if kind == "ended" else (speaker, state)))
        if self._client.is_connected():
            payload = json.dumps({"event_type": kind, **message})
            self._last_sent = self._client.publish(self._topic("event"), payload, qos=int(is_command))

    def flush(self, hold_s: float) -> None:
        """Waits until the broker has a command's speaker, and keeps the microphone from replacing it for a while."""
        self._held_until = time.monotonic() + FLUSH_S + hold_s
        if self._last_sent and self._client.is_connected():
            with suppress(RuntimeError, ValueError):
                self._last_sent.wait_for_publish(FLUSH_S)

    def _show(self, speaker: str | None, state: str) -> None:
        self.retain("speaker", json.dumps({"state": state, "speaker": speaker}))

    def _topic(self, leaf: str) -> str:
        return f"rtspk/{self._name}/{leaf}"

    def _discovery(self) -> dict[str, str]:
        node = f"rtspk_{self._name}"
        shared = {
            "availability_topic": self._topic("availability"),
            "device": {"identifiers": [node], "name": self._name, "model": "rtspk"},
        }
        entities: dict[tuple[str, str], dict[str, Any]] = {
            **{
                ("sensor", leaf): {
                    "state_topic": self._topic(leaf),
                    "value_template": "{{ value_json.state }}",
                    "json_attributes_topic": self._topic(leaf),
                    "icon": "mdi:account-voice",
                }
                for leaf in ("speaker", "last_speaker")
            },
            ("event", "voice"): {"state_topic": self._topic("event"), "event_types": EVENT_TYPES},
        }
        return {
            f"{self._config.discovery_prefix}/{component}/{node}/{key}/config": json.dumps(
                {"name": key.replace("_", " ").capitalize(), "unique_id": f"{node}_{key}", **own, **shared}
            )
            for (component, key), own in entities.items()
        }

    def _connected(self, client: Client, data: object, flags: object, reason: Any, properties: object) -> None:
        self._refused = reason.is_failure
        if self._refused:
            self._report(f"refused the connection: {reason}")
            return
        self._status.set("mqtt", "connected to {}:{}".format(*self._address))
        for topic in self._subscriptions:
            client.subscribe(topic, options=SubscribeOptions(retainAsPublished=True))
        for topic, payload in self._discovery().items():
            client.publish(topic, payload, retain=True)
        with self._sending:  # `online` comes last, or Home Assistant would act on a stale name
            for topic in sorted(self._retained, key=lambda topic: topic == self._topic("availability")):
                client.publish(topic, self._retained[topic], retain=True)

    def _failed(self, client: Client, data: object) -> None:
        error = sys.exception()  # paho calls this while it handles the cause, and does not pass it on
        if isinstance(error, ssl.SSLCertVerificationError):
            self._report(f"was reached, but its certificate is not trusted: {error.verify_message}")
        else:
            self._report(f"cannot be reached: {getattr(error, 'strerror', None) or error}")

    def _lost(self, *_: object) -> None:
        if not self._refused:
            self._report("is disconnected")

    def _report(self, problem: str) -> None:
        self._status.set("mqtt", "{}:{} {}".format(*self._address, problem), well=False)
