"""The service's settings, from TOML. docs/service.md lists them."""

import difflib
import json
import os
import re
import shutil
import socket
import tomllib
from collections.abc import Iterator
from dataclasses import Field, dataclass, field, fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from rtspk.access.settings import AccessConfig, DoorConfig, within
from rtspk.errors import SettingsError
from rtspk.model import locations
from rtspk.scoring.normaliser import MAX_TOLERANCE, MIN_TOLERANCE

MAX_BYTES = 1 << 20
MIN_PASSWORD = 6
_NAME = "a-zA-Z0-9_-"  # what MQTT topics and Home Assistant's ids can both hold
_HOST = r"[\w-]+(\.[\w-]+)*\.?|[0-9a-fA-F]*(:[0-9a-fA-F]*){2,}", "a host alone, with no scheme or port"
_URI = (
    r"tcp://([\w.-]+|\[[0-9a-fA-F:]+\]):([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d)/?",
    'like "tcp://host:10300"',
)
_KINDS = {
    str: "text in quotes",
    Path: "a path in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
}


def _like(default: str, pattern: str, advice: str) -> Any:
    return field(default=default, metadata={"pattern": (pattern, advice)})


@dataclass(frozen=True)
class MqttConfig:
    host: str = _like("localhost", *_HOST)
    port: int | None = within(None, 1, 65535)
    username: str | None = None
    password_file: Path | None = None
    tls: bool = False
    ca_file: Path | None = None
    discovery_prefix: str = _like("homeassistant", f"[{_NAME}]+(/[{_NAME}]+)*", "letters, digits, _, - and /")


@dataclass(frozen=True)
class WyomingConfig:
    uri: str = _like("tcp://0.0.0.0:10350", *_URI)
    upstream: str = _like("tcp://homeassistant.local:10300", *_URI)
    prefix: bool = False
    strangers: str = _like("pass", "pass|block", '"pass" or "block"')


@dataclass(frozen=True)
class WebConfig:
    host: str = _like("127.0.0.1", *_HOST)
    port: int = within(8350, 1, 65535)
    password_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None


@dataclass(frozen=True)
class Config:
    name: str = _like(
        re.sub(f"[^{_NAME}]", "-", socket.gethostname()), f"[{_NAME}]{{1,64}}", "letters, digits, _ and -"
    )
    model: Path | None = None
    microphone: str | bool | None = None
    tolerance: float | None = within(None, MIN_TOLERANCE, MAX_TOLERANCE)
    command: list[str] | None = None
    mqtt: MqttConfig | None = None
    access: AccessConfig = field(default_factory=AccessConfig)
    door: DoorConfig | None = None
    wyoming: WyomingConfig | None = None
    web: WebConfig | None = None

    @property
    def device(self) -> str | None:
        """Part of the microphone's name, if one was given."""
        return self.microphone if isinstance(self.microphone, str) else None


def load_config(path: Path | None, only: str | None = None) -> Config:
    """Without a path: the installed service's settings, or else the defaults. With `only`, just that key is read."""
    if path is None and not locations.SERVICE_SETTINGS.exists():
        return Config()
    path = path or locations.SERVICE_SETTINGS
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise SettingsError("too large for a settings file")
        table = {key: value for key, value in tomllib.loads(text).items() if only in (None, key)}
        config: Config = _section(Config, table, "", path.parent)
        _check(config)
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        advice = "; text goes in quotes" if str(error).startswith("Invalid value") else ""
        raise SettingsError(f"{path}: {error}{advice}") from None
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None
    return config


def check_files(config: Config) -> None:
    """That the files which the settings name are there. A reader is left out: it may be plugged in later."""
    mqtt, web = config.mqtt or MqttConfig(), config.web or WebConfig()
    for key, path in {
        "model": config.model,
        "mqtt.password_file": mqtt.password_file,
        "mqtt.ca_file": mqtt.ca_file,
        "web.password_file": web.password_file,
        "web.cert_file": web.cert_file,
        "web.key_file": web.key_file,
    }.items():
        if path and not path.is_file():
            raise SettingsError(f"'{key}': {path}: no such file")
    if config.web:
        web_password(config.web)
    if config.command and not shutil.which(config.command[0]):
        raise SettingsError(f"'command': {config.command[0]}: no such program, or it is not executable")


def password_in(path: Path, key: str) -> str:
    try:
        return path.read_text("utf-8-sig").strip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        raise SettingsError(f"'{key}': {path}: {getattr(error, 'strerror', 'not UTF-8 text')}") from None


def web_password(web: WebConfig) -> str:
    password = password_in(web.password_file, "web.password_file").strip() if web.password_file else ""
    if len(password) < MIN_PASSWORD or not password.isprintable():
        raise SettingsError(f"'web.password_file' must hold one line: a password of {MIN_PASSWORD} characters or more")
    return password


def as_lines(section: Any, prefix: str = "") -> Iterator[str]:
    """The keys that have a value, as TOML."""
    for key, value in vars(section).items():
        if is_dataclass(value):
            yield from as_lines(value, f"{key}.")
        elif value is not None:
            yield f"{prefix}{key} = {json.dumps(value, ensure_ascii=False, default=str)}"


def _keys(section: Any = Config, prefix: str = "") -> list[str]:
    keys = []
    for entry in fields(section):
        keys.append(prefix + entry.name)
        if is_dataclass(kind := _kind(entry)):
            keys += _keys(kind, f"{entry.name}.")
    return keys


def _kind(entry: Field[Any]) -> Any:
    optional = get_origin(entry.type) is UnionType
    return next(kind for kind in get_args(entry.type) if kind is not NoneType) if optional else entry.type


def _section(section: Any, table: dict[str, Any], prefix: str, folder: Path) -> Any:
    entries, values = {entry.name: entry for entry in fields(section)}, {}
    for key, value in table.items():
        if key not in entries:
            elsewhere = [known for known in _keys() if known.split(".")[-1] == key.lower()]
            elsewhere.sort(key=lambda known: not known.startswith(prefix))
            nearest = (elsewhere or difflib.get_close_matches(prefix + key.lower(), _keys(), 1, 0))[0]
            where = " (above the first section)" if prefix and "." not in nearest else ""
            raise SettingsError(f"unknown key '{prefix}{key}'; did you mean '{nearest}'{where}?")
        values[key] = _value(entries[key], value, prefix + key, folder)
    return section(**values)


def _value(entry: Field[Any], value: Any, key: str, folder: Path) -> Any:
    def refuse(advice: str) -> SettingsError:
        return SettingsError(f"'{key}' must be {advice}, not {value!r}")

    kind = _kind(entry)
    if isinstance(value, bool) and bool in get_args(entry.type):
        return value
    if is_dataclass(kind):
        if not isinstance(value, dict):
            raise refuse(f"a section, [{key}]")
        return _section(kind, value, f"{key}.", folder)
    if get_origin(kind) is list:
        if not (isinstance(value, list) and value and all(isinstance(w, str) and "\0" not in w for w in value)):
            raise refuse('a list of words, such as ["/usr/local/bin/greet", "--loud"]')
        return value
    if type(value) not in {Path: (str,), float: (int, float)}.get(kind, (kind,)) or value == "":
        raise refuse(_KINDS[kind])
    if (limits := entry.metadata.get("range")) and not limits[0] <= value <= limits[1]:
        raise refuse("from {:g} to {:g}".format(*limits))
    if (pattern := entry.metadata.get("pattern")) and not re.fullmatch(pattern[0], value):
        raise refuse(pattern[1])
    if kind is Path and value.startswith("~") and folder == locations.SERVICE_SETTINGS.parent:
        raise refuse("a path without ~, which is one folder to you and another to the service")
    return folder / os.path.expanduser(value) if kind is Path else value


def _check(config: Config) -> None:
    if mqtt := config.mqtt:
        if mqtt.password_file and not mqtt.username:
            raise SettingsError("'mqtt.password_file' needs 'mqtt.username'")
        if not mqtt.tls and (mqtt.ca_file or mqtt.port == 8883):
            raise SettingsError("'mqtt.ca_file' and port 8883 need 'mqtt.tls = true'")
    if web := config.web:
        if not web.password_file:
            raise SettingsError("[web] needs 'web.password_file': the page never runs without a password")
        if bool(web.cert_file) != bool(web.key_file):
            raise SettingsError("'web.cert_file' and 'web.key_file' go together")
    if config.wyoming and config.wyoming.uri.replace("0.0.0.0", "127.0.0.1") == config.wyoming.upstream.replace(
        "localhost", "127.0.0.1"
    ):
        raise SettingsError("'wyoming.upstream' must be your speech-to-text server, not 'wyoming.uri' itself")
    if config.microphone is False and not (web or config.wyoming):
        raise SettingsError("'microphone = false' needs a [wyoming] or [web] section, or there is nothing to hear")
    if not (door := config.door):
        return
    if config.microphone is False:
        raise SettingsError("[door] needs a microphone")
    if door.mqtt_claims and not mqtt:
        raise SettingsError("'door.mqtt_claims' needs an [mqtt] section")
    if door.voice_only != (door.button_pin is not None):
        raise SettingsError("'door.voice_only = true' and 'door.button_pin' go together")
    if not (door.reader or door.mqtt_claims or door.voice_only):
        raise SettingsError("[door] needs a source of claims: 'reader', 'mqtt_claims' or 'voice_only'")
    pins = [pin for pin in (door.relay_pin, door.prompt_pin, door.button_pin) if pin is not None]
    if len(set(pins)) < len(pins):
        raise SettingsError("'door.relay_pin', 'door.prompt_pin' and 'door.button_pin' must differ")
    if door.baud not in (1200, 2400, 4800, 9600, 19200, 38400, 57600, 115200):
        raise SettingsError(f"'door.baud' must be a usual rate from 1200 to 115200, such as 9600, not {door.baud}")
