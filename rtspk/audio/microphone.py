"""Captures from a microphone through PortAudio."""

import logging
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rtspk.audio import RATE, Array
from rtspk.audio.convert import NOTHING, Converter
from rtspk.audio.ring import Ring
from rtspk.errors import MicrophoneError, MicrophoneFrozenError, SettingsError

log = logging.getLogger(__name__)

BLOCK_S = 0.1
FROZEN_S = 3.0
MIN_GAP_S = 1.2  # long enough to end a turn


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    rate: int
    channels: int
    default: bool


def _portaudio() -> Any:
    try:
        import sounddevice
    except OSError:
        raise SettingsError("PortAudio is missing; install it (sudo apt install libportaudio2)") from None
    return sounddevice


def devices() -> list[Device]:
    portaudio = _portaudio()
    default = portaudio.default.device[0]
    return [
        Device(n, d["name"], round(d["default_samplerate"]), d["max_input_channels"], n == default)
        for n, d in enumerate(portaudio.query_devices())
        if d["max_input_channels"]
    ]


def rescan() -> None:
    """PortAudio lists devices only when it starts. No microphone may be open."""
    portaudio = _portaudio()
    portaudio._terminate()
    portaudio._initialize()


def find(name: str | None) -> Device:
    """The device with this name, or this part of a name. Without one: the default, or else the only one."""
    found = devices()
    if not found:
        raise MicrophoneError("no microphone found")
    if name is None:
        matches = [d for d in found if d.default] or found
    else:
        matches = [d for d in found if d.name == name] or [d for d in found if name.lower() in d.name.lower()]
    if len(matches) != 1:
        problem = "several microphones match" if matches else "no microphone matches"
        listed = ", ".join(f"'{d.name}'" for d in matches or found)
        raise MicrophoneError(f"{problem} '{name or ''}'; choose from {listed}")
    return matches[0]


class Microphone:
    """Opens a device at its own rate and yields mono float32 blocks at `rate`.

    Lost audio is counted in `overflows` and comes out as silence, which ends the engine's turn.
    """

    def __init__(self, device: str | None = None, rate: int = RATE, buffer_s: float = 30.0) -> None:
        self.rate = rate
        self.overflows = 0
        self.callback_times: deque[float] = deque(maxlen=1000)
        self._name, self._buffer_s = device, buffer_s
        self._overflowed = self._frozen = False

    def __enter__(self) -> Self:
        portaudio = _portaudio()
        self.device = device = find(self._name)
        channels = min(device.channels, 2)
        self._ring = Ring(round(self._buffer_s * device.rate), channels)
        self._converter = Converter(device.rate, self.rate)
        try:
            self._stream = portaudio.InputStream(
                device.rate,
                round(BLOCK_S * device.rate),
                device.index,
                channels,
                "float32",
                callback=self._copy,
            )
            self._stream.start()
        except portaudio.PortAudioError as error:
            raise MicrophoneError(f"cannot open microphone '{device.name}': {error.args[0]}") from None
        self._heard_at = time.monotonic()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._frozen:
            self._stream.close()

    def __iter__(self) -> Iterator[Array]:
        while True:
            if len(samples := self.read()):
                yield samples

    @property
    def latency_s(self) -> float:
        return float(self._stream.latency)

    def read(self, timeout_s: float = 0.25) -> Array:
        """What has arrived, perhaps nothing. Raises if the device is lost or frozen."""
        samples, lost = self._ring.read(timeout_s)
        if not len(samples) and not lost:
            if not self._stream.active:
                raise MicrophoneError(f"microphone '{self.device.name}' was lost")
            if time.monotonic() - self._heard_at > FROZEN_S:
                self._frozen = True
                raise MicrophoneFrozenError(f"microphone '{self.device.name}' is frozen")
            return NOTHING
        self._heard_at = time.monotonic()
        if lost or self._overflowed:
            self._overflowed = False
            self.overflows += 1
            if self.overflows.bit_count() == 1:  # the 1st, 2nd, 4th...: no flood
                log.warning("audio was lost to an overflow (%d so far)", self.overflows)
            gap_s = max((lost + len(samples)) / self.device.rate, MIN_GAP_S)
            self._converter = Converter(self.device.rate, self.rate)
            return np.zeros(round(gap_s * self.rate), np.float32)
        return self._converter.push(samples)

    def _copy(self, samples: Array, count: int, times: object, status: Any) -> None:
        self._overflowed |= status.input_overflow
        self.callback_times.append(time.monotonic())
        self._ring.write(samples)
