"""Simulated microphones, rooms, noise and telephone lines, for training and enrolment."""

from __future__ import annotations  # numpy.random would cost every listener 6 MiB

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rtspk.audio import Array

Condition = Literal["clean", "noisy", "room", "telephone"]


def rms(samples: Array) -> float:
    return float(samples.std()) + 1e-9


def _fft_size(length: int) -> int:
    return min(k << (length // k).bit_length() for k in (4, 5, 6))


def _filtered(samples: Array, gains: Array) -> Array:
    """`gains` is the amplitude response at equal steps from 0 Hz to half the rate."""
    size = _fft_size(len(samples) + 512)
    curve = np.interp(np.linspace(0, 1, size // 2 + 1), np.linspace(0, 1, len(gains)), gains)
    return np.fft.irfft(np.fft.rfft(samples, size) * curve.astype(np.float32), size)[: len(samples)]


def colour(samples: Array, rng: np.random.Generator, depth_db: float = 2.0) -> Array:
    """Through a smooth, random frequency response."""
    pitch = np.log1p(np.linspace(0, 11, 257)) / np.log(12)
    orders = np.arange(1, 9)
    curve_db = np.cos(np.pi * pitch[:, None] * orders) @ rng.normal(0, depth_db / orders**0.7)
    return _filtered(samples, 10 ** (curve_db / 20))


def telephone(samples: Array, rate: int, low_hz: float = 300, high_hz: float = 3400) -> Array:
    """Through a fourth-order band-pass, with nothing left above 4 kHz."""
    hz = np.linspace(1, rate / 2, 513)
    gains = ((1 + (low_hz / hz) ** 8) * (1 + (hz / high_hz) ** 8)) ** -0.5
    return _filtered(samples, gains * np.clip((4000 - hz) / 300, 0, 1))


def reverberate(samples: Array, response: Array) -> Array:
    size = _fft_size(len(samples) + len(response))
    return np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size), size)[: len(samples)]


@dataclass(frozen=True)
class Scene:
    """Recorded noises and room responses to draw on. Synthetic ones stand in where there are none."""

    rate: int
    noises: Sequence[Array] = ()
    rooms: Sequence[Array] = ()

    def room(self, rng: np.random.Generator) -> Array:
        if self.rooms and rng.random() < 0.8:
            return self.rooms[int(rng.integers(len(self.rooms)))][: self.rate * 3 // 4]
        decay_s = rng.uniform(0.2, 0.7)  # to -60 dB
        seconds = np.arange(round(decay_s * self.rate)) / self.rate
        tail = colour(rng.standard_normal(len(seconds), np.float32), rng, 3) * 1e-3 ** (seconds / decay_s)
        tail[0] += np.linalg.norm(tail) * 10 ** (rng.uniform(-12, 4) / 20)  # the direct sound
        return np.asarray(tail, np.float32)

    def noise(self, length: int, rng: np.random.Generator) -> Array:
        if self.noises and rng.random() < 0.75:
            noise = self.noises[int(rng.integers(len(self.noises)))]
            piece = noise.take(np.arange(length) + rng.integers(len(noise)), mode="wrap")
            return piece / max(rms(piece), 1e-3)
        tilt = np.linspace(0.02, 1, 257) ** -rng.uniform(0, 1.2)
        piece = colour(_filtered(rng.standard_normal(length, np.float32), tilt), rng, 4)
        return piece / rms(piece)

    def degrade(self, samples: Array, condition: Condition, rng: np.random.Generator) -> Array:
        if condition == "clean":
            return samples
        if rng.random() < 0.5:
            samples = colour(samples, rng)
        if condition == "room":
            samples = reverberate(samples, self.room(rng))
        if rng.random() < 0.8:
            snr_db = rng.uniform(5, 25) if condition == "room" else rng.uniform(15, 40)
            samples = samples + self.noise(len(samples), rng) * np.float32(rms(samples) * 10 ** (-snr_db / 20))
        if condition == "telephone":
            samples = telephone(samples, self.rate, rng.uniform(150, 380), rng.uniform(3200, 3900))
        return samples
