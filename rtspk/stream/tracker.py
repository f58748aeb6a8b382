"""Decides who is speaking: boundaries and verdicts in, events out. docs/design.md draws its states."""

import math
from dataclasses import replace
from enum import Enum, auto

from rtspk.events import Event, Identification
from rtspk.scoring.verdict import NARROW, Verdict
from rtspk.stream.policy import Policy


class State(Enum):
    QUIET = auto()  # no turn is in progress
    WEIGHING = auto()  # a segment is being judged. Any label from before it still stands
    SETTLED = auto()  # the segment has its label, and nothing is judged until the next boundary


class Cue(Enum):
    """Why a boundary was put."""

    ROUTINE = auto()  # a turn began, or the label had grown stale
    CHANGE = auto()  # the voice seemed to change
    NEARER = auto()  # the level jumped


class Tracker:
    """Follows one stream. A segment runs from a boundary to the next; a turn is a run of segments with no silence.

    An event comes only when the label changes, so a false boundary costs a look and nothing else.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.state = State.QUIET
        self.label: Event | None = None
        self._start, self._looked_s, self._cue = 0.0, 0.0, Cue.ROUTINE
        self._is_unlike = False  # whether the segment has been called unknown, with every ratio below 0
        self._fruitless = 0.0  # recent segments in a row that named nobody

    @property
    def speaker(self) -> str | None:
        return self.label.speaker if self.label else None

    @property
    def share(self) -> float:
        """Of the tolerance, for the next look."""
        policy = self.policy
        segments = self._fruitless * (policy.nearer_share if self._cue is Cue.NEARER else 1)
        return (
            (policy.share if self._looked_s else policy.first_share)
            * policy.free_segments
            / max(segments, policy.free_segments)
        )

    def boundary(self, start: float, cue: Cue = Cue.ROUTINE) -> None:
        """A new segment begins at `start`. It may hold the same voice as the last."""
        self.state, self._start, self._looked_s, self._cue = State.WEIGHING, start, 0.0, cue
        self._is_unlike = False

    def wants_look(self, speech_s: float, ending: bool = False) -> bool:
        """With this much speech in the segment."""
        if self.state is not State.WEIGHING:
            return False
        if ending:
            return speech_s >= max(self.policy.least_s, self._looked_s * self.policy.growth)
        return any(self._looked_s < look_s - 1e-6 <= speech_s for look_s in self.policy.looks_s)

    def is_likely(self, verdict: Verdict | None) -> bool:
        """Whether the best voice scores enough to keep a name."""
        if not (verdict and verdict.names):
            return False
        score, threshold = verdict.scores[verdict.nearest], verdict.thresholds[verdict.nearest]
        return bool(score >= min(self.policy.keep, self.policy.keep_share * threshold))

    @property
    def is_watching(self) -> bool:
        """Whether cues count. While a voice may be a member's, more of it is better than a fresh start."""
        return self.state is State.SETTLED or self._is_unlike

    def is_stale(self, speech_s: float) -> bool:
        """Whether the label has stood for so long that a fresh look is due."""
        return self.state is State.SETTLED and speech_s - self._looked_s >= self.policy.fresh_s

    def look(self, verdict: Verdict | None, speech_s: float, now: float, ending: bool = False) -> Event | None:
        """Takes the verdict on the whole segment so far; None if its audio cannot be judged."""
        policy, is_first, self._looked_s = self.policy, not self._looked_s, speech_s
        if verdict and verdict.winner is not None:
            self.state, self._fruitless = State.SETTLED, self._fruitless / policy.relief
            return self._say(verdict, now)
        best = float(verdict.scores.max(initial=-math.inf)) if verdict else 0.0
        own = float(verdict.on(self.speaker).scores[0]) if verdict and self.speaker else -math.inf
        likely = self.is_likely(verdict)
        if likely and own == best:
            self.state = State.SETTLED
            return None
        self._fruitless = min(self._fruitless + is_first, policy.most_segments)
        is_last = speech_s >= policy.looks_s[-1] - 1e-6
        if self.speaker:  # one odd second, or the last words of a turn, must not take a name away
            cued = self._cue is not Cue.ROUTINE and own < policy.lose and not likely
            due = cued or speech_s >= policy.doubt_s
        else:
            due = best < policy.stranger or ending or speech_s >= policy.patience_s
        if is_last or (due and best < policy.stranger):
            self.state = State.SETTLED
        event = self._say(verdict, now) if due else None
        self._is_unlike = best < 0 and self.label is not None and self.speaker is None
        return event

    def end(self, now: float, end: float) -> Event | None:
        """The turn is over; its speech stopped at `end`."""
        label, self.label, self.state = self.label, None, State.QUIET
        return label and replace(label, event="ended", time=now, end=end)

    def rest(self, quiet_s: float) -> None:
        self._fruitless *= 0.5 ** (quiet_s / self.policy.half_life_s)

    def _say(self, verdict: Verdict | None, now: float) -> Event | None:
        event = (verdict.identification() if verdict else Identification(None, reason=NARROW)).event(self._start, now)
        if self.label and self.label.speaker == event.speaker:
            return None
        self.label = event
        return event
