"""A recogniser for audio of one bandwidth."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rtspk.audio import Array
from rtspk.features.chain import Features
from rtspk.features.gate import Hop
from rtspk.features.settings import FrontEnd
from rtspk.scoring.backend import Backend
from rtspk.scoring.calibration import Calibration


@dataclass(frozen=True)
class Band:
    front_end: FrontEnd
    backend: Backend
    calibration: Calibration = field(default_factory=Calibration)

    def features(self) -> Features:
        return Features(self.front_end, self.backend.arrays["prior"])

    def frames(self, hops: Sequence[Hop]) -> Array:
        return self.features().push(hops, last=True)
