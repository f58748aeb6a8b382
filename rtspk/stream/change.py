"""Change detection: cheap cues that one voice may have given way to another, and where."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from rtspk.audio import Array
from rtspk.features.vad import Hop
from rtspk.scoring.embedding import unit
from rtspk.scoring.verdict import Verdict
from rtspk.stream.policy import Policy

LEVEL_HOPS = 30  # with the VAD's own memory, five seconds
ONSET_HOPS = 3  # a word takes this long to reach its full level
MEMORY = 0.8  # what a running mean keeps of itself as each window joins it
# Sameness is the named person's ratio, less this share of its usual value, plus this much for each unit of cosine
# with the earlier windows. Logistic regression gives these, on changes of voice both in rooms and out of them.
USUAL_WEIGHT, COSINE_WEIGHT = 0.4, 18.0


class ChangeDetector:
    """Serves one turn."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self._jump = policy, 10 ** (policy.nearer_db / 10)
        self._levels: deque[float] = deque(maxlen=LEVEL_HOPS)
        self.forget()

    def forget(self) -> None:
        """The label has changed."""
        self._waiting: tuple[float, Array | None] | None = None
        self._usual: float | None = None
        self._reference: Array | None = None
        self._alarms = 0.0

    def is_nearer(self, hop: Hop) -> bool:
        """Whether the level has just jumped, as when someone speaks over a television."""
        self._levels.append(hop.level)
        if len(self._levels) <= 4 * ONSET_HOPS or hop.level < self._jump * max(list(self._levels)[:-ONSET_HOPS]):
            return False
        self._levels.clear()
        return True

    def has_changed(self, window: Verdict, speaker: str | None) -> bool:
        """From the light scorer's verdict on the last window: it drifts from the name, or rises towards one."""
        if not window.names:
            return False
        slack = self._alarms * self._policy.wariness
        if speaker is None:
            changed = bool(window.scores.max() > self._policy.rise + slack)
        else:
            changed = self._drifted(float(window.on(speaker).scores[0]), window.embedding, self._policy.drift - slack)
        self._alarms = self._alarms + 1 if changed else self._alarms * MEMORY
        return changed

    def _drifted(self, ratio: float, embedding: Array | None, bar: float) -> bool:
        if self._usual is not None:
            cosine = 0 if embedding is None or self._reference is None else embedding.dot(unit(self._reference))
            if ratio - USUAL_WEIGHT * self._usual + COSINE_WEIGHT * cosine < bar:
                return True
        if self._waiting:  # windows overlap by half, so each is compared with those before the last
            earlier, heard = self._waiting
            self._usual = earlier if self._usual is None else MEMORY * self._usual + (1 - MEMORY) * earlier
            self._reference = heard if heard is None or self._reference is None else heard + MEMORY * self._reference
        self._waiting = ratio, embedding
        return False


def after_longest_pause(hops: Sequence[Hop], least_s: float = 0.15) -> int:
    """Where among these hops a new voice most likely began; halfway, if they hold no pause."""
    starts = np.array([hop.start + 0.1 * hop.speech.index(True) / len(hop.speech) for hop in hops if hop.speech_s])
    places = [n for n, hop in enumerate(hops) if hop.speech_s]
    pauses = np.diff(starts) - [hops[n].speech_s for n in places[:-1]]
    return places[pauses.argmax() + 1] if len(pauses) and pauses.max() >= least_s else len(hops) // 2
