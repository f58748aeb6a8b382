"""The buffer between the audio callback and the engine."""

import threading

import numpy as np

from rtspk.audio import Array


class Ring:
    """A fixed buffer for one writer, who never waits for the reader, and one reader."""

    def __init__(self, capacity: int, channels: int = 1) -> None:
        self._buffer = np.zeros((capacity, channels), np.float32)
        self._written = self._read = 0
        self._changed = threading.Condition()

    def write(self, samples: Array) -> None:
        """(n, channels). Overwrites what the reader was too slow to take."""
        capacity = len(self._buffer)
        with self._changed:
            self._written += len(samples)
            samples = samples[-capacity:]
            start = (self._written - len(samples)) % capacity
            first = min(len(samples), capacity - start)
            self._buffer[start : start + first] = samples[:first]
            self._buffer[: len(samples) - first] = samples[first:]
            self._changed.notify()

    def read(self, timeout_s: float) -> tuple[Array, int]:
        """All the waiting samples, and how many were lost. An overflow loses the whole, stale, backlog."""
        capacity = len(self._buffer)
        with self._changed:
            self._changed.wait_for(lambda: self._written > self._read, timeout_s)
            start, count = self._read % capacity, self._written - self._read
            self._read = self._written
            if count > capacity:
                return self._buffer[:0], count
            wrapped = max(0, start + count - capacity)
            return np.concatenate([self._buffer[start : start + count], self._buffer[:wrapped]]), 0
