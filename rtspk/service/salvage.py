"""Finds the relay in settings that may be wrong anywhere, since it must be switched off all the same."""

import difflib
import re
from pathlib import Path

from rtspk.access.settings import DoorConfig
from rtspk.errors import SettingsError
from rtspk.model import locations
from rtspk.service.config import MAX_BYTES, load_config


def relay_in(path: Path | None) -> tuple[int, bool | None] | None:
    """Its pin and whether it is active high; None for that if a slip leaves it in doubt. None if there is no door."""
    try:
        door = load_config(path).door
    except SettingsError as error:
        with (path or locations.SERVICE_SETTINGS).open("rb") as file:
            content = file.read(MAX_BYTES).replace(b"\0", b"")  # UTF-16 too
        return _salvaged(re.sub("#.*", "", content.decode("ascii", "ignore")).lower(), error)
    return (door.relay_pin, door.active_high) if door else None


def _salvaged(text: str, error: SettingsError) -> tuple[int, bool | None] | None:
    """Only a plain `active_high` is believed. Without one, the slip may be in that very line."""
    pairs = re.findall(r"([a-z][\w-]*(?: [a-z]+)?)[\"']?[ \t]*[=: ][ \t]*[\"']?(\w*)", text)
    pins = {value for key, value in pairs if _is_like(key, "relay_pin") or key in ("relay", "pin")}
    polarities = set(re.findall(r"\bactive_high\s*=\s*(true|false)\b", text))
    if not (pins or "active" in text or any(_is_like(name, "door") for name in re.findall(r"\[\s*(\w+)", text))):
        return None
    pin = pins.pop() if pins else str(DoorConfig.relay_pin)
    if pins or not (pin.isdigit() and int(pin) <= 27):
        raise error
    return int(pin), polarities == {"true"} if len(polarities) == 1 else None


def _is_like(word: str, wanted: str) -> bool:
    return difflib.SequenceMatcher(None, word, wanted).ratio() > 0.72
