"""Tells telephone-band audio from full-band audio, whatever its sample rate."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import numpy as np

from rtspk.audio import Array
from rtspk.features.vad import Hop

Bandwidth = Literal["wide", "narrow"]

NARROW_HZ = (250, 3700)
UPPER_HZ = (4400, 7400)
EMPTY = 10 ** (-45 / 10)  # the upper band against the narrow one
SIZE = 256


@cache
def _weights(rate: int) -> tuple[Array, Array]:
    hz = np.fft.rfftfreq(SIZE, 1 / rate).repeat(2)
    bands = [(low < hz) & (hz < high) for low, high in (NARROW_HZ, UPPER_HZ)]
    return np.hanning(SIZE + 1)[:-1].astype(np.float32), np.array(bands, np.float32).T


def bandwidth_of(hops: Sequence[Hop]) -> Bandwidth:
    """From two short spectra in each hop."""
    window, bands = _weights(hops[0].rate)
    frames = np.array([part for hop in hops for part in (hop.samples[:SIZE], hop.samples[-SIZE:])])
    parts = np.fft.rfft(frames * window, norm="forward").view(np.float32)
    narrow, upper = np.square(parts).sum(axis=0).dot(bands)
    return "wide" if upper > EMPTY * narrow else "narrow"
