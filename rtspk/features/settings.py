"""Everything that defines a front end."""

from dataclasses import dataclass
from typing import Literal

HOP_MS = 100


@dataclass(frozen=True)
class FrontEnd:
    """A frame holds c1..cN, then c0 or the log energy, then `derivatives` rounds of their slopes.

    With no `cepstra` it holds the log-mel bands instead.
    """

    rate: int = 16000
    window_ms: float = 25
    step_ms: int = 10
    window: Literal["hamming", "hann", "povey"] = "hamming"
    remove_dc: bool = True
    preemphasis: float = 0.97
    filters: int = 26
    low_hz: float = 60
    high_hz: float = 7600
    floor: float = 1e-2  # the least filter output, relative to the level of the speech
    htk_bins: bool = False  # leave out the outermost FFT bins, as HTK does
    cepstra: int = 12
    lifter: int = 22
    log_energy: bool = False
    derivatives: int = 2
    reach: int = 2  # frames on each side of a slope
    cms: bool = False
    prior_frames: int = 30  # the weight of the trained mean, from which CMS starts

    @property
    def is_narrow(self) -> bool:
        """Whether it hears only the telephone band."""
        return self.high_hz < 4000

    @property
    def step(self) -> int:
        return self.rate * self.step_ms // 1000

    @property
    def length(self) -> int:
        return int(self.rate * self.window_ms / 1000)

    @property
    def hop(self) -> int:
        """Samples in one step of the engine: a whole number of frames."""
        return self.step * (HOP_MS // self.step_ms)

    @property
    def statics(self) -> int:
        return self.cepstra + 1 if self.cepstra else self.filters

    @property
    def width(self) -> int:
        return self.statics * (1 + self.derivatives)
