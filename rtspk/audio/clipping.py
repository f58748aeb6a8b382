"""Measures how much of a recording is clipped."""

import numpy as np

from rtspk.audio import Array

MAX_CLIPPED = 0.02  # in an enrolment, 1% costs a point of the members named, and 5% costs five
NEAR = 0.98


class ClipMeter:
    """Counts the samples at the recording's own ceiling, so turning it down afterwards hides nothing."""

    def __init__(self) -> None:
        self._blocks: list[tuple[float, int]] = []
        self._samples = 0

    def push(self, samples: Array) -> None:
        sizes = np.abs(samples)
        ceiling = float(sizes.max(initial=0))
        if 1 < ceiling < 1.5:  # codecs and resamplers overshoot full scale
            ceiling = 1
        self._blocks.append((ceiling, int((sizes > NEAR * ceiling).sum())))
        self._samples += samples.size

    @property
    def share(self) -> float:
        top = max((ceiling for ceiling, _ in self._blocks), default=0)
        return sum(count for ceiling, count in self._blocks if ceiling > NEAR * top) / max(self._samples, 1)
