"""What rtspk reports: events from a stream, and the result for a whole clip."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["identified", "unknown", "ended"]


@dataclass(frozen=True)
class Event:
    """`start` and `time` are seconds of audio: where the turn began, and the end of the hop that decided."""

    event: Kind
    speaker: str | None
    score: float | None
    start: float
    time: float


@dataclass(frozen=True)
class Identification:
    """`scores` are log-likelihood ratios. `reason` says why a clip could not be judged."""

    speaker: str | None
    scores: dict[str, float] = field(default_factory=dict)
    speech_s: float = 0.0
    reason: str | None = None
