"""The door's hardware, through gpiozero."""

import os
import threading
from collections.abc import Callable
from typing import Any

import gpiozero

from rtspk.access.settings import DoorConfig
from rtspk.errors import SettingsError


def _device(kind: Any, pin: int, **settings: object) -> Any:
    try:
        if gpiozero.Device.pin_factory is None and os.environ.get("GPIOZERO_PIN_FACTORY", "lgpio") == "lgpio":
            from rtspk.access.chip import Factory

            gpiozero.Device.pin_factory = Factory()
        return kind(pin, **settings)
    except Exception as error:  # each pin library has errors of its own
        advice = "this needs a Raspberry Pi, python3-lgpio and the gpio group"
        raise SettingsError(f"cannot use GPIO {pin}: {error} ({advice})") from None


def release(pin: int, active_high: bool | None) -> Any:
    """Holds a relay off. If its polarity is unknown, the pin is let go, and its pull resistor does that."""
    if active_high is None:
        return _device(gpiozero.InputDevice, pin, pull_up=None, active_state=True)
    return _device(gpiozero.OutputDevice, pin, active_high=active_high, initial_value=False)


class Relay:
    """Starts released. A timer ends each pulse, whatever the rest of the service is doing."""

    def __init__(self, config: DoorConfig) -> None:
        self._pin = release(config.relay_pin, config.active_high)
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
