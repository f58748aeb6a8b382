"""Brings audio of any rate, channel count and chunking to mono float32 at one rate."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeGuard

import numpy as np
import soxr

from rtspk.audio import Array
from rtspk.errors import AudioError

MIN_RATE, MAX_RATE = 8000, 384000
MAX_CHANNELS = 64
REWEIGH_S = 0.4  # on every block, it would cost a quiet microphone more than the engine does
NOT_FINITE = "the audio holds samples that are NaN or infinite"
NOTHING = np.zeros(0, np.float32)

Bytes = bytes | bytearray | memoryview
Samples = Array | Sequence[Any] | Bytes
"""Numbers shaped (samples,) or (samples, channels), or mono s16le bytes."""


def check_format(rate: int, channels: int = 1) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise AudioError(f"the sample rate is {rate} Hz; it must be from {MIN_RATE} to {MAX_RATE}")
    if not 1 <= channels <= MAX_CHANNELS:
        raise AudioError(f"there are {channels} channels; audio is (samples, 1 to {MAX_CHANNELS} channels)")


def as_float(samples: Samples) -> Array:
    """Samples as float32. Their level never matters, so integers of over 16 bits are taken to hold 16-bit values."""
    try:
        array = np.frombuffer(samples, "<i2", len(samples) // 2) if is_bytes(samples) else np.asarray(samples)
    except ValueError:  # rows of unequal length
        array = np.array(None)
    if array.dtype is NOTHING.dtype and array.ndim == 1:
        return array
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        raise AudioError("samples must be numbers, shaped (samples,) or (samples, channels), or s16le bytes")
    check_format(MIN_RATE, *array.shape[1:])
    if array.dtype.kind == "f":
        return array.astype(np.float32, copy=False)
    half = 2.0 ** (8 * min(array.dtype.itemsize, 2) - 1)
    scaled: Array = np.multiply(array, 1 / half, dtype=np.float32)
    return scaled - 1 if array.dtype.kind == "u" else scaled


def is_bytes(samples: object) -> TypeGuard[Bytes]:
    return isinstance(samples, bytes | bytearray) or (isinstance(samples, memoryview) and samples.format == "B")


class Blocks:
    """Cuts a stream into blocks of one size, and keeps the remainder."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._rest = NOTHING

    def push(self, samples: Array) -> Iterable[Array]:
        if len(self._rest):
            if len(samples) and samples.shape[1:] != self._rest.shape[1:]:
                raise AudioError("the number of channels changed")
            samples = np.concatenate([self._rest, samples]) if len(samples) else self._rest
        elif len(samples) == self.size:
            return (samples,)
        whole = len(samples) - len(samples) % self.size
        self._rest = samples[whole:].copy()
        return samples[:whole].reshape(whole // self.size, self.size, *samples.shape[1:])

    def flush(self) -> Array:
        rest, self._rest = self._rest, NOTHING
        return rest


class Converter:
    """Mixes down and resamples. A channel that mirrors the loudest is turned over, or the two would cancel."""

    def __init__(self, rate: int, to_rate: int) -> None:
        check_format(rate)
        self._resampler = soxr.ResampleStream(rate, to_rate, 1) if rate != to_rate else None
        self._scatter: Array | float = 0.0
        self._weights, self._lasts, self._left = NOTHING, REWEIGH_S * rate, 0.0

    def push(self, samples: Array) -> Array:
        """(n,) or (n, channels) float32 in, (m,) out."""
        if not len(samples):
            return NOTHING
        if samples.ndim == 2:
            samples = samples[:, 0] if samples.shape[1] == 1 else self._mix(samples)
        if self._resampler:
            samples = self._resampler.resample_chunk(np.ascontiguousarray(samples))
        return samples

    def flush(self) -> Array:
        return self._resampler.resample_chunk(NOTHING, last=True) if self._resampler else NOTHING

    @np.errstate(all="ignore")  # the VAD reports NaN
    def _mix(self, samples: Array) -> Array:
        self._left -= len(samples)
        if self._left <= 0:
            self._reweigh(samples)
        mixed: Array = samples.dot(self._weights)
        return mixed

    def _reweigh(self, samples: Array) -> None:
        steps = samples[1:] - samples[:-1]  # free of DC
        self._scatter = scatter = 0.8 * self._scatter + (steps.T @ steps).astype(np.float64)
        power = scatter.diagonal()
        mirrored = scatter[power.argmax()] < -0.5 * np.sqrt(power * power.max())
        self._weights = (np.where(mirrored, -1, 1) / len(power)).astype(np.float32)
        self._left = self._lasts if power.any() else 0


def converted(blocks: Iterable[Array], rate: int, to_rate: int) -> Iterator[Array]:
    converter = Converter(rate, to_rate)
    yield from map(converter.push, blocks)
    yield converter.flush()
