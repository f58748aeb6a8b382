"""Replays audio as fast as a microphone would give it."""

import time
from collections.abc import Iterator

from rtspk.audio import Array


def in_blocks(samples: Array, rate: int, block_s: float = 0.1, paced: bool = False) -> Iterator[Array]:
    size, began = round(block_s * rate), time.monotonic()
    for start in range(0, len(samples), size):
        if paced:
            time.sleep(max(0, began + (start + size) / rate - time.monotonic()))
        yield samples[start : start + size]
