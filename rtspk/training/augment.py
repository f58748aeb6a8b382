"""Makes the clips of degraded speech that a background is fitted on."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, get_args

import numpy as np

from rtspk.audio import Array
from rtspk.audio.channels import Condition, Scene
from rtspk.audio.files import Audio
from rtspk.features.chain import Features
from rtspk.features.settings import FrontEnd
from rtspk.features.vad import hops_of, speech_in
from rtspk.training.corpus import recordings

CONDITIONS: tuple[Condition, ...] = get_args(Condition)
CLIP_S = 3
MAX_CLIPS = 40  # of one recording, in one condition
LEAST_S = 0.8  # of speech in a clip


class Clip(NamedTuple):
    speaker: int
    recording: int
    condition: int
    frames: Array  # before CMS, as float16


Clips = dict[str, list[Clip]]
"""For each band."""


def speech_clips(
    speaker: int, paths: Sequence[Audio], front_ends: Mapping[str, FrontEnd], scene: Scene, seed: int
) -> Clips:
    """Every clip in each condition, each time through a channel of its own."""
    rng, size = np.random.default_rng([seed, speaker]), CLIP_S * scene.rate
    clips: Clips = {name: [] for name in front_ends}
    for recording, samples in enumerate(recordings(paths, scene.rate)):
        starts = range(0, max(len(samples) - size // 2, 1), size)
        for n, condition in enumerate(CONDITIONS):
            for start in starts[:: 1 + len(starts) // MAX_CLIPS]:
                degraded = scene.degrade(samples[start : start + size], condition, rng)
                for name, frames in _frames(degraded, condition, front_ends):
                    clips[name].append(Clip(speaker, recording, n, frames))
    return clips


def _frames(samples: Array, condition: Condition, front_ends: Mapping[str, FrontEnd]) -> Iterator[tuple[str, Array]]:
    hops = hops_of(samples, next(iter(front_ends.values())))
    if speech_in(hops) >= LEAST_S:
        for name, front_end in front_ends.items():
            if name == "narrow" or condition != "telephone":
                yield name, Features(front_end).push(hops, last=True).astype(np.float16)
