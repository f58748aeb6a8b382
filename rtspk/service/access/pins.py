"""The door's hardware, through gpiozero."""

import threading
import warnings
from collections.abc import Callable
from typing import Any

import gpiozero

from rtspk.errors import SettingsError
from rtspk.service.config import DoorConfig


def _device(kind: Any, pin: int, **settings: object) -> Any:
    try:
        with warnings.catch_warnings(action="ignore", category=gpiozero.PinFactoryFallback):
            return kind(pin, **settings)
    except Exception as error:  # each pin library has errors of its own
        advice = "this needs a Raspberry Pi, python3-lgpio and the gpio group"
        raise SettingsError(f"cannot use GPIO {pin}: {error} ({advice})") from None


class Relay:
    """Starts released. A timer ends each pulse, whatever the rest of the service is doing."""

    def __init__(self, config: DoorConfig) -> None:
        self._pin = _device(
            gpiozero.OutputDevice, config.relay_pin, active_high=config.active_high, initial_value=False
        )
        self._pulse_s = config.pulse_s
        self._switching, self._closed = threading.Lock(), False

    def pulse(self) -> None:
        with self._switching:
            if not self._closed and not self._pin.is_active:
                timer = threading.Timer(self._pulse_s, self._release)
                timer.daemon = True
                timer.start()
                self._pin.on()

    def close(self) -> None:
        self._closed = True
        self._release()

    def _release(self) -> None:
        with self._switching:
            self._pin.off()


def prompt(pin: int) -> Any:
    """An LED or active buzzer."""
    return _device(gpiozero.OutputDevice, pin)


def button(pin: int, pressed: Callable[[], None]) -> Any:
    device = _device(gpiozero.Button, pin, bounce_time=0.05)
    device.when_pressed = pressed
    return device
