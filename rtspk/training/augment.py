"""Makes the pieces of degraded speech, and of other sounds, that a background is fitted on."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, get_args

import numpy as np
import soxr
from numpy.random import Generator

from rtspk.audio import Array
from rtspk.audio.channels import Condition, Scene, colour
from rtspk.audio.files import Audio
from rtspk.evidence import MIN_SPEECH_S
from rtspk.features.chain import Features
from rtspk.features.gate import gated, speech_in
from rtspk.features.settings import FrontEnd
from rtspk.training.corpus import recordings

CONDITIONS: tuple[Condition, ...] = get_args(Condition)
PIECE_S = 3
MAX_PIECES = 40  # of one recording, in one condition
SOUND = -1  # the speaker of a piece that is not speech


class Piece(NamedTuple):
    speaker: int
    recording: int
    condition: int
    frames: Array  # before CMS, as float16


Pieces = dict[str, list[Piece]]
"""For each band."""


def speech_pieces(
    speaker: int, paths: Sequence[Audio], front_ends: Mapping[str, FrontEnd], scene: Scene, seed: int
) -> Pieces:
    """Every piece in each condition, each time through a channel of its own."""
    rng, size = np.random.default_rng([seed, speaker]), PIECE_S * scene.rate
    pieces: Pieces = {name: [] for name in front_ends}
    for recording, samples in enumerate(recordings(paths, scene.rate)):
        starts = range(0, max(len(samples) - size // 2, 1), size)
        for n, condition in enumerate(CONDITIONS):
            for start in starts[:: 1 + len(starts) // MAX_PIECES]:
                degraded = scene.degrade(samples[start : start + size], condition, rng)
                for name, frames in _frames(degraded, condition, front_ends):
                    pieces[name].append(Piece(speaker, recording, n, frames))
    return pieces


def sound_pieces(batch: int, count: int, front_ends: Mapping[str, FrontEnd], scene: Scene, seed: int) -> Pieces:
    """Recorded noises at other speeds, and synthetic bursts and tones, that get past the gate."""
    rng, size = np.random.default_rng([seed, batch, 1]), PIECE_S * scene.rate
    pieces: Pieces = {name: [] for name in front_ends}
    for _ in range(count):
        if scene.noises and rng.random() < 0.8:
            speed = rng.uniform(0.8, 1.25)
            sound = soxr.resample(scene.noise(round(size * speed), rng), speed, 1, "QQ")
        else:
            sound = _synthetic(size, scene, rng)
        if rng.random() < 0.4:  # it starts in a quiet room
            sound[: scene.rate // 5] *= 0.01
        condition = CONDITIONS[rng.choice(4, p=(0.4, 0.2, 0.2, 0.2))]
        for name, frames in _frames(scene.degrade(sound, condition, rng), condition, front_ends):
            pieces[name].append(Piece(SOUND, batch, 0, frames))
    return pieces


def _frames(samples: Array, condition: Condition, front_ends: Mapping[str, FrontEnd]) -> Iterator[tuple[str, Array]]:
    hops = list(gated([samples], next(iter(front_ends.values()))))
    if speech_in(hops) >= MIN_SPEECH_S:
        for name, front_end in front_ends.items():
            if name == "narrow" or condition != "telephone":
                yield name, Features(front_end).push(hops, last=True).astype(np.float16)


def _synthetic(size: int, scene: Scene, rng: Generator) -> Array:
    """Noise, or notes with harmonics, switched on and off."""
    edges = np.cumsum(rng.uniform(0.3, 1, 200) * rng.uniform(0.1, 1.5) * scene.rate)
    part = edges.searchsorted(np.arange(size))
    sound = Scene(scene.rate).noise(size, rng)
    if rng.random() < 0.6:
        glide = 1 + rng.choice([0, 0.3]) * np.sin(np.arange(size) / scene.rate * rng.uniform(1, 12))
        hz = rng.uniform(100, 1200) * 2 ** rng.uniform(0, rng.choice([0, 1]), 201)[part] * glide
        phase = 2 * np.pi * np.cumsum(hz) / scene.rate
        partials = [np.sin(k * phase) * (k * hz < scene.rate / 2) / k for k in range(1, rng.integers(2, 12))]
        sound = colour(np.array(partials, np.float32).sum(axis=0), rng) + sound * 10 ** rng.uniform(-3, -1)
    levels = 10 ** (-rng.uniform(0, 2.5, 201) * (np.arange(201) % 2 == 0))
    return np.asarray(sound * levels[part], np.float32)
