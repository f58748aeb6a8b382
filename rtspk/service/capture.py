"""Keeps a microphone open, through its absences."""

import time
from contextlib import ExitStack
from typing import Protocol

from rtspk.audio import RATE, Array
from rtspk.audio.convert import NOTHING
from rtspk.audio.microphone import Microphone, rescan
from rtspk.errors import MicrophoneError, MicrophoneFrozenError
from rtspk.service.status import Status

RETRY_S = 1.0
MUTED_S = 10


class Source(Protocol):
    @property
    def is_open(self) -> bool: ...

    def read(self) -> Array:
        """16 kHz samples, perhaps none, within a fraction of a second."""


class NoMicrophone:
    is_open = False

    def read(self) -> Array:
        time.sleep(0.25)
        return NOTHING


class Capture:
    def __init__(self, name: str | None, status: Status) -> None:
        self._name, self._status = name, status
        self._microphone: Microphone | None = None
        self._open = ExitStack()
        self._retry_at = 0.0
        self._zeros = 0

    @property
    def is_open(self) -> bool:
        return self._microphone is not None

    def read(self) -> Array:
        """Returns within a fraction of a second, perhaps with nothing. Raises only if the device is frozen."""
        try:
            if self._microphone is None:
                if time.monotonic() < self._retry_at:
                    time.sleep(0.1)
                    return NOTHING
                rescan()
                self._microphone, self._zeros = self._open.enter_context(Microphone(self._name)), 0
            samples = self._microphone.read()
        except MicrophoneFrozenError:
            raise
        except MicrophoneError as error:
            self._status.set("microphone", f"waiting: {error}", well=False)
            self._open.close()
            self._microphone, self._retry_at = None, time.monotonic() + RETRY_S
            return NOTHING
        if len(samples):
            self._zeros = 0 if samples.any() else self._zeros + len(samples)
            name = self._microphone.device.name
            if self._zeros > MUTED_S * RATE:
                self._status.set("microphone", f"'{name}' gives only zeros; is it muted?", well=False)
            else:
                self._status.set("microphone", f"listening to '{name}'")
        return samples
