"""Traces by which a recording can be known again, though not rebuilt."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rtspk.features.chain import Features
from rtspk.features.settings import FrontEnd
from rtspk.features.vad import Hop

SPAN = 12
MAX_MARKS = 200


def marks_of(hops: Iterable[Hop]) -> list[int]:
    """A checksum of the samples after each hop's peak. An exact excerpt shares many, wherever it was cut."""
    marks = []
    for hop in hops:
        peak = hop.samples[:-SPAN].argmax()
        marks.append(zlib.crc32((hop.samples[peak : peak + SPAN] * 32768).round().astype("<i8").tobytes()))
    return marks


def sparse_marks(hops: Sequence[Hop]) -> list[int]:
    return marks_of(hops[:: max(5, len(hops) // MAX_MARKS)])


def mean_spectrum(hops: Sequence[Hop], front_end: FrontEnd) -> tuple[float, ...]:
    """Mean cepstra, without the level. They move from one recording of a voice to the next."""
    plain = replace(front_end, derivatives=0, lifter=0, log_energy=False)
    return tuple(Features(plain).push(hops[:600]).mean(axis=0, dtype=float)[:-1].round(2).tolist())
