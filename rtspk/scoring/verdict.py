"""Log-likelihood ratios beside their thresholds, and what follows from them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rtspk.audio import Array
from rtspk.events import Identification

MIN_LEAD = 0.5  # over the next voice: nearer than this, two are a toss-up
TOO_SHORT = "too little speech"
NOT_SPEECH = "the sound is not speech"
NARROW = "the audio is narrow-band, which this model cannot judge"
UNCALIBRATED = "the model has no threshold for this audio yet: run `rtspk calibrate`"
NOBODY = "nobody is enrolled"
UNSURE = "not sure enough"
STRANGER = "unlike anyone who is enrolled"
ANOTHER = "unlike this person"
TIED = "two voices fit about as well"
REFUSED = "the model's referee does not agree"


class Verdict(NamedTuple):
    names: Sequence[str]
    scores: Array  # log-likelihood ratios, one for each name
    thresholds: Array
    speech_s: float
    raised: Array | None = None  # how much of each threshold a referee added
    is_claim: bool = False
    embedding: Array | None = None

    @property
    def nearest(self) -> int:
        return int(self.scores.argmax())

    @property
    def margin(self) -> float:
        return float(self.scores[self.nearest] - self.thresholds[self.nearest]) if self.names else -math.inf

    @property
    def winner(self) -> int | None:
        """The one voice that is clearly best, if it reaches its threshold."""
        if self.margin < 0 or np.count_nonzero(self.scores > self.scores[self.nearest] - MIN_LEAD) > 1:
            return None
        return self.nearest

    def on(self, name: str) -> "Verdict":
        """For a claim, the others are no rivals. They were still its cohort."""
        place = [self.names.index(name)]
        raised = None if self.raised is None else self.raised[place]
        return Verdict([name], self.scores[place], self.thresholds[place], self.speech_s, raised, True, self.embedding)

    @property
    def reason(self) -> str | None:
        """Why nobody is named."""
        if not self.names:
            return NOBODY
        if math.isinf(self.margin):
            return UNCALIBRATED
        if self.margin >= 0:
            return TIED if self.winner is None else None
        if self.raised is not None and self.margin + self.raised[self.nearest] >= 0:
            return REFUSED
        return UNSURE if self.scores[self.nearest] > 0 else ANOTHER if self.is_claim else STRANGER

    def identification(self) -> Identification:
        return Identification(
            speaker=None if self.winner is None else self.names[self.winner],
            scores=dict(zip(self.names, self.scores.round(3).tolist(), strict=True)),
            speech_s=round(self.speech_s, 2),
            reason=self.reason,
            nearest=self.names[self.nearest] if self.names else None,
            margin=round(self.margin, 3) if math.isfinite(self.margin) else None,
        )
