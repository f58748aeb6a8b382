"""Where samples come from: files, raw streams and the microphone."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

RATE = 16000
"""The rate of samples that come without one."""
