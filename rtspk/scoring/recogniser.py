"""An immutable snapshot of a model, which any number of streams and threads share."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from rtspk.events import Identification
from rtspk.features import silero
from rtspk.features.vad import Hop, speech_in, stretches
from rtspk.scoring.normaliser import MAX_SPEECH_S, MIN_SPEECH_S
from rtspk.scoring.stage import Evidence, Stage
from rtspk.scoring.verdict import NARROW, NOT_SPEECH, TOO_SHORT, Verdict

LIGHT, NETWORK, REFEREE = "light", "network", "referee"


class Recogniser:
    """Its stages, by role:

    light     cheap enough for all speech: it follows a stream, and gives the names if there is no network
    network   gives the names
    referee   must agree with each name. A scorer fitted on one small corpus has never heard a member's lookalike
    """

    def __init__(self, stages: Mapping[str, Stage]) -> None:
        self.stages, self.light, self._referee = stages, stages[LIGHT], stages.get(REFEREE)
        self.namer = stages.get(NETWORK, self.light)
        self.names = self.light.names
        self.front_end = next(iter(self.light.bands.values())).scorer.front_end

    def prepare(self) -> None:
        """Loads the graphs now, rather than under the first word."""
        groups = [group for stage in self.stages.values() for group in stage.groups("wide")]
        for graph in (silero.graph(), *(graph for group in groups for graph in group.scorer.graphs.values())):
            graph.load()

    def weigh(self, evidence: Evidence, false_accepts: float) -> Verdict | None:
        """The namer's verdict. If it would give a name, each threshold rises by what the referee finds lacking."""
        verdict = evidence.weigh(false_accepts)
        if not (verdict and self._referee and verdict.margin >= 0):
            return verdict
        second = Evidence(self._referee)
        second.add(evidence.hops, last=True)
        if not (opinion := second.weigh(false_accepts)):
            return None
        thresholds = np.maximum(verdict.thresholds, verdict.scores - opinion.scores + opinion.thresholds)
        return verdict._replace(thresholds=thresholds, raised=thresholds - verdict.thresholds)

    def identify(self, hops: Iterable[Hop], tolerance: float, claim: str | None = None) -> Identification:
        """Of a whole clip, in constant memory. With a `claim`, only that person can be named."""
        false_accepts = tolerance / (1 if claim else max(len(self.names), 1))
        total, heard_s, judged_s = np.zeros((3, len(self.names))), 0.0, 0.0
        reason = TOO_SHORT
        for stretch in stretches(hops, MAX_SPEECH_S):
            heard_s += (speech_s := speech_in(stretch))
            if isinstance(verdict := self._weigh_stretch(stretch, false_accepts), str):
                reason = verdict
                continue
            total[:2] += speech_s * np.array([verdict.scores, verdict.thresholds])
            total[2] += 0 if verdict.raised is None else speech_s * verdict.raised
            judged_s += speech_s
        if not judged_s:
            return Identification(None, speech_s=round(heard_s, 2), reason=reason)
        scores, thresholds, raised = total / judged_s
        whole = Verdict(self.names, scores, thresholds, judged_s, raised)
        return (whole.on(claim) if claim else whole).identification()

    def _weigh_stretch(self, hops: Sequence[Hop], false_accepts: float) -> Verdict | str:
        if speech_in(hops) < MIN_SPEECH_S - 1e-6:
            return TOO_SHORT
        if not silero.is_speech(hops, silero.PLAUSIBLE):
            return NOT_SPEECH
        evidence = Evidence(self.namer)
        evidence.add(hops, last=True)
        return self.weigh(evidence, false_accepts) or NARROW
