"""Publishes events over MQTT, with Home Assistant discovery. A speaker's name is only ever in a payload."""

import json
import ssl
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.subscribeoptions import SubscribeOptions

from rtspk.errors import SettingsError
from rtspk.service.config import MqttConfig
from rtspk.service.outputs import Message
from rtspk.service.status import Status

EVENT_TYPES = ["identified", "unknown", "ended", "granted", "refused"]
KEEPALIVE_S = 15  # also bounds what can pile up for a broker that has stalled


class Mqtt:
    """Events that happen while the broker is away are dropped; retained states are sent again on its return."""

    def __init__(self, config: MqttConfig, name: str, status: Status) -> None:
        self._config, self._name, self._status = config, name, status
        self._address = config.host, config.port or (8883 if config.tls else 1883)
        self._retained: dict[str, str] = {}
        self._subscriptions: list[str] = []
        self._client = client = Client(CallbackAPIVersion.VERSION2, f"rtspk-{name}", protocol=MQTTv5)
        if config.username:
            client.username_pw_set(config.username, _password(config))
        if config.tls:
            try:
                client.tls_set_context(ssl.create_default_context(cafile=config.ca_file))
            except OSError as error:
                raise SettingsError(f"'mqtt.ca_file': {config.ca_file}: {error.strerror}") from None
        client.will_set(self._topic("availability"), "offline", 1, retain=True)
        client.reconnect_delay_set(1, 4)
        client.on_connect, client.on_connect_fail, client.on_disconnect = (
            self._connected,
            self._failed,
            self._lost,
        )
        self._refused = False
        self.retain("availability", "offline")
        self._show(None, "nobody")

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
        if self._retained.get(topic := self._topic(leaf)) != payload:
            self._retained[topic] = payload
            if self._client.is_connected():
                self._client.publish(topic, payload, retain=True)

    def put(self, message: Message) -> None:
        kind = message["event"]
        if self._client.is_connected():
            self._client.publish(self._topic("event"), json.dumps({"event_type": kind, **message}))
        if kind == "identified":
            self._show(message["speaker"], message["speaker"])
        elif kind in ("unknown", "ended"):
            self._show(None, "stranger" if kind == "unknown" else "nobody")

    def _show(self, speaker: str | None, state: str) -> None:
        self.retain("speaker", json.dumps({"state": state, "speaker": speaker}))

    def _topic(self, leaf: str) -> str:
        return f"rtspk/{self._name}/{leaf}"

    def _discovery(self) -> dict[str, str]:
        node, speaker = f"rtspk_{self._name}", self._topic("speaker")
        shared = {
            "availability_topic": self._topic("availability"),
            "device": {"identifiers": [node], "name": self._name, "model": "rtspk"},
        }
        entities: dict[tuple[str, str], dict[str, Any]] = {
            ("sensor", "speaker"): {
                "state_topic": speaker,
                "value_template": "{{ value_json.state }}",
                "json_attributes_topic": speaker,
                "icon": "mdi:account-voice",
            },
            ("event", "voice"): {"state_topic": self._topic("event"), "event_types": EVENT_TYPES},
        }
        return {
            f"{self._config.discovery_prefix}/{component}/{node}/{key}/config": json.dumps(
                {"name": key.title(), "unique_id": f"{node}_{key}", **own, **shared}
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
        for topic in list(self._retained):
            client.publish(topic, self._retained[topic], retain=True)

    def _failed(self, client: Client, data: object) -> None:
        self._report("cannot be reached" + (", or its certificate is not trusted" if self._config.tls else ""))

    def _lost(self, *_: object) -> None:
        if not self._refused:
            self._report("is disconnected")

    def _report(self, problem: str) -> None:
        self._status.set("mqtt", "{}:{} {}".format(*self._address, problem), well=False)


def _password(config: MqttConfig) -> str | None:
    try:
        return config.password_file.read_text("utf-8-sig").strip("\r\n") if config.password_file else None
    except (OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", "not UTF-8 text")
        raise SettingsError(f"'mqtt.password_file': {config.password_file}: {cause}") from None
