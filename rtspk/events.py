"""What rtspk reports: events from a stream, and the result for a whole clip."""

from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["identified", "unknown", "ended"]


@dataclass(frozen=True)
class Event:
    """`start`, `time` and `end` are seconds of audio: where the voice began, the end of the hop that decided and,
    in an `ended` event, where the speech stopped. The other fields are as in an `Identification`."""

    event: Kind
    speaker: str | None
    score: float | None
    start: float
    time: float
    nearest: str | None = None
    margin: float | None = None
    reason: str | None = None
    end: float | None = None


@dataclass(frozen=True)
class Identification:
    """`scores` are log-likelihood ratios. `nearest` has the best, and `margin` is that score less its threshold.
    `reason` says why nobody is named."""

    speaker: str | None
    scores: dict[str, float] = field(default_factory=dict)
    speech_s: float = 0.0
    reason: str | None = None
    nearest: str | None = None
    margin: float | None = None

    def event(self, start: float, time: float) -> Event:
        kind: Kind = "identified" if self.speaker else "unknown"
        score = self.scores.get(self.nearest or "")
        return Event(kind, self.speaker, score, start, time, self.nearest, self.margin, self.reason)


@dataclass(frozen=True)
class Segment:
    """A stretch of a recording that one voice holds, in seconds. `speaker` is None for anyone who is not enrolled."""

    speaker: str | None
    start: float
    end: float


def as_json(result: Event | Identification) -> dict[str, Any]:
    """`reason` and `end` appear only where they apply."""
    return {key: value for key, value in vars(result).items() if value is not None or key not in ("reason", "end")}
