"""The `[access]` and `[door]` sections of the service's settings. docs/access.md lists them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rtspk.scoring.normaliser import MIN_TOLERANCE


def within(default: Any, low: float, high: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class AccessConfig:
    tolerance: float = within(0.001, MIN_TOLERANCE, 0.01)
    listen_s: float = within(8.0, 2, 20)
    keep_days: float = within(90.0, 0.01, 3650)


@dataclass(frozen=True)
class DoorConfig:
    relay_pin: int = within(17, 0, 27)
    active_high: bool = True
    pulse_s: float = within(3.0, 0.05, 30)
    prompt_pin: int | None = within(None, 0, 27)
    reader: Path | None = None
    baud: int = 9600
    mqtt_claims: bool = False
    voice_only: bool = False
    button_pin: int | None = within(None, 0, 27)
