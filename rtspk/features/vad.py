"""Voice activity detection (VAD) by energy, before any spectrum is computed."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rtspk.audio import Array
from rtspk.audio.convert import NOT_FINITE, Blocks, converted
from rtspk.errors import AudioError
from rtspk.features.settings import FrontEnd

MEMORY_HOPS = 20
ABOVE_FLOOR = 2.5  # 4 dB
BELOW_PEAK = 5e-4  # -33 dB
WAKE = 1.5


class Hop(NamedTuple):
    """100 ms that the VAD let through."""

    samples: Array
    level: float  # the power of the loudest recent hop, by which spectra are normalised
    speech: Sequence[bool]  # one flag for each frame
    speech_s: float
    start: float  # in seconds, from the start of the stream
    rate: int


class Vad:
    """Passes hops that stand above the noise floor, and one more after them.

    The floor is the least power of the last two seconds, so it follows the room and level never matters.
    Power is that of a difference over 0.25 ms, which peaks at 2 kHz and rejects DC and hum.
    """

    def __init__(self, settings: FrontEnd) -> None:
        self._rate, self._lag = settings.rate, round(settings.rate / 4000)
        self._size, self._step, self._step_s = settings.hop, settings.step, settings.step / settings.rate
        self._band = np.zeros(settings.hop, np.float32)
        self._tail, self._frames = self._band[self._lag :], self._band.reshape(-1, settings.step)
        self._lows: deque[float] = deque([math.inf], maxlen=MEMORY_HOPS)
        self._highs: deque[float] = deque(maxlen=MEMORY_HOPS)
        self._open = False

    def push(self, hop: Array, start: float) -> Hop | None:
        np.subtract(hop[self._lag :], hop[: -self._lag], self._tail)
        power = float(self._band.dot(self._band)) / self._size
        if not power < math.inf:
            raise AudioError(NOT_FINITE)
        self._highs.append(power)
        if not power:  # digital silence says nothing of the room
            self._open = False
            self._lows.append(math.inf)
            return None
        floor = min(self._lows)
        if power < WAKE * floor < math.inf and not self._open:
            self._lows.append(power)
            return None
        energies = np.vecdot(self._frames, self._frames).tolist()
        low, level = (min(energies) / self._step or power), max(self._highs)
        self._lows.append(low)
        bar = self._step * max(ABOVE_FLOOR * min(floor, low), BELOW_PEAK * level)
        speech = [energy > bar for energy in energies]
        count = speech.count(True)
        was_open, self._open = self._open, count > 0
        return Hop(hop.copy(), level, speech, count * self._step_s, start, self._rate) if count or was_open else None


def hops_of(samples: Array, settings: FrontEnd) -> list[Hop]:
    """Of mono samples that are at the front end's rate."""
    vad, blocks = Vad(settings), enumerate(Blocks(settings.hop).push(samples))
    return [hop for n, block in blocks if (hop := vad.push(block, n * settings.hop / settings.rate))]


def speech_in(hops: Iterable[Hop]) -> float:
    return sum(hop.speech_s for hop in hops)


def joined(hops: Sequence[Hop], rate: int | None = None) -> Array:
    samples = np.concatenate([hop.samples for hop in hops])
    return samples if rate in (None, hops[0].rate) else np.concatenate(list(converted([samples], hops[0].rate, rate)))


def last(hops: Sequence[Hop], speech_s: float) -> list[Hop]:
    """The fewest at the end that hold this much speech."""
    start = len(hops)
    while start and speech_s > 1e-6:
        start -= 1
        speech_s -= hops[start].speech_s
    return list(hops[start:])


def reframed(hops: Sequence[Hop], settings: FrontEnd) -> Sequence[Hop]:
    """Another front end's hops, at this one's rate and with its frames. What is speech has been settled."""
    count, frames = len(hops), settings.hop // settings.step
    if not hops or (hops[0].rate, len(hops[0].speech)) == (settings.rate, frames):
        return hops
    size = count * settings.hop
    blocks = np.pad(joined(hops, settings.rate), (0, size))[:size].reshape(count, -1)
    flags = np.array([hop.speech for hop in hops]).reshape(count, frames, -1).max(axis=2).tolist()
    return [hop._replace(samples=blocks[n], speech=flags[n], rate=settings.rate) for n, hop in enumerate(hops)]


def stretches(hops: Iterable[Hop], speech_s: float) -> Iterator[list[Hop]]:
    """Runs with this much speech each. A remainder of less than half joins the last."""
    held: list[Hop] = []
    run: list[Hop] = []
    heard = 0.0
    for hop in hops:
        run.append(hop)
        heard += hop.speech_s
        if heard >= speech_s:
            if held:
                yield held
            held, run, heard = run, [], 0.0
    yield from filter(None, [held, run] if heard >= speech_s / 2 else [held + run])
