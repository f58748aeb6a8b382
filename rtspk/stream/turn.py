"""Takes one turn's speech to the scorers, when the change detector and the tracker ask for it."""

from collections.abc import Callable, Sequence

from rtspk.events import Event
from rtspk.features.silero import CLEAR, LIKELY, SpeechTest
from rtspk.features.vad import Hop, last, speech_in
from rtspk.scoring.recogniser import Recogniser
from rtspk.scoring.stage import Evidence
from rtspk.scoring.verdict import Verdict
from rtspk.stream.change import ONSET_HOPS, ChangeDetector, after_longest_pause
from rtspk.stream.tracker import Cue, Tracker


class OpenSegment:
    """The speech since the last boundary. Nothing is computed until it is asked for."""

    def __init__(self, recogniser: Recogniser, hops: Sequence[Hop]) -> None:
        self.hops, self.speech_s = list(hops), speech_in(hops)
        self.light = Evidence(recogniser.light)
        self.namer = self.light if recogniser.namer is recogniser.light else Evidence(recogniser.namer)
        self.windowed_s = 0.0  # how much of it the change detector has seen
        self.is_speech = False  # until the speech detector has said so

    def fed(self, evidence: Evidence, last_s: float = 0.0) -> Evidence:
        """Brought up to date. The last `last_s` come in a push of their own, so that a window can begin there."""
        fresh = self.hops[len(evidence.hops) :]
        split = len(fresh) - len(last(fresh, last_s)) if speech_in(fresh) > 1.5 * last_s else 0
        for hops in filter(None, (fresh[:split], fresh[split:])):
            evidence.add(hops)
        return evidence


class Turn:
    """From the first speech to a second of silence."""

    def __init__(
        self, recogniser: Recogniser, tolerance: float, tracker: Tracker, emit: Callable[[Event, list[Hop]], None]
    ) -> None:
        self._recogniser, self._tracker, self._emit, self._policy = recogniser, tracker, emit, tracker.policy
        self._false_accepts = tolerance / max(len(recogniser.names), 1)
        self._detector = ChangeDetector(tracker.policy)
        self._segment = OpenSegment(recogniser, [])
        self._judged_from = self._spoke_until = self._noise_s = 0.0
        self.verdict: Verdict | None = None

    def push(self, hop: Hop, now: float) -> None:
        if not self._segment.hops:
            self._tracker.boundary(round(hop.start, 3))
        segment = self._segment
        segment.hops.append(hop)
        segment.speech_s += hop.speech_s
        if hop.speech_s and not self._noise_s:
            self._spoke_until = now
        if self._detector.is_nearer(hop):
            self._cut(ONSET_HOPS, Cue.NEARER)
        elif self._tracker.is_watching:
            self._watch()
        if self._tracker.wants_look(self._segment.speech_s):
            self._look(now)

    def finish(self, now: float) -> None:
        if self._tracker.wants_look(self._segment.speech_s, ending=True):
            self._look(now, ending=True)
        elif self.verdict and not self._tracker.label:  # a voice that never became clear
            self._tracker.boundary(self._judged_from)
            self._say(self._tracker.look(self.verdict, self.verdict.speech_s, now, ending=True))
        self._say(self._tracker.end(now, self._spoke_until))

    def _watch(self) -> None:
        """Starts a new segment if the last window may hold another voice, or if the label is stale."""
        segment, policy = self._segment, self._policy
        if self._tracker.is_stale(segment.speech_s):
            self._cut(len(last(segment.hops, policy.window_s)), Cue.ROUTINE)
        elif segment.speech_s >= segment.windowed_s + policy.step_s:
            segment.windowed_s = segment.speech_s
            window = segment.fed(segment.light, policy.step_s).weigh(self._false_accepts, 0.9 * policy.window_s)
            if window and self._detector.has_changed(window, self._tracker.speaker):
                recent = last(segment.hops, policy.window_s + policy.step_s / 2)
                self._cut(len(recent) - after_longest_pause(recent), Cue.CHANGE)

    def _cut(self, count: int, cue: Cue) -> None:
        """Puts a boundary before the last `count` hops."""
        hops = self._segment.hops
        self._segment = OpenSegment(self._recogniser, hops[-count:])
        del hops[-count:]
        self._tracker.boundary(round(self._segment.hops[0].start, 3), cue)

    def _look(self, now: float, ending: bool = False) -> None:
        segment = self._segment
        test = None if segment.is_speech else SpeechTest(segment.hops)
        if test and not test.passes(LIKELY):
            self._drop_noise(now)
            return
        verdict = self._recogniser.weigh(segment.fed(segment.namer), self._false_accepts * self._tracker.share)
        is_familiar = verdict and verdict.names and verdict.scores.max() >= self._policy.keep
        if test and not (self._tracker.label or is_familiar or test.passes(CLEAR)):
            self._drop_noise(now)
            return
        self.verdict, segment.is_speech, self._noise_s = verdict, True, 0.0
        self._judged_from = round(segment.hops[0].start, 3)
        self._spoke_until = max(self._spoke_until, round(segment.hops[-1].start, 3))
        self._say(self._tracker.look(verdict, segment.speech_s, now, ending))

    def _drop_noise(self, now: float) -> None:
        """Other sounds get no label, and end the last one as silence would."""
        if not self._noise_s:
            self._spoke_until = round(self._segment.hops[0].start, 3)
        self._noise_s += self._segment.speech_s
        self._segment = OpenSegment(self._recogniser, [])
        if self._noise_s >= self._policy.doubt_s:
            self._say(self._tracker.end(now, self._spoke_until))
            self.verdict = None

    def _say(self, event: Event | None) -> None:
        if event:
            self._detector.forget()
            self._emit(event, self._segment.hops)
