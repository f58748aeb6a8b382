"""One way of judging a voice, for every bandwidth, with the people who are enrolled in it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rtspk.audio import Array
from rtspk.features.bandwidth import bandwidth_of
from rtspk.features.vad import Hop, speech_in
from rtspk.scoring.normaliser import Calibration, Normaliser
from rtspk.scoring.scorer import Accumulator, Gallery, Raw, Scorer, Voice
from rtspk.scoring.verdict import Verdict


class Band(NamedTuple):
    """A scorer for audio of one bandwidth."""

    scorer: Scorer
    calibration: Calibration = Calibration()


Stages = Mapping[str, Mapping[str, Band]]
"""By role, and then by bandwidth."""


class Group(NamedTuple):
    """The people whom one band scores, and who are each other's cohort. `places` are theirs among all."""

    bandwidth: str
    scorer: Scorer
    gallery: Gallery
    normaliser: Normaliser
    places: Array


class Stage:
    """`voices` has each person's, by bandwidth. Someone who was enrolled by telephone has a narrow one only."""

    def __init__(self, bands: Mapping[str, Band], names: Sequence[str], voices: Sequence[Mapping[str, Voice]]) -> None:
        self.bands, self.names, self._voices = bands, names, voices
        self._groups: dict[str, list[Group]] = {}

    def groups(self, bandwidth: str) -> list[Group]:
        """For audio of this bandwidth; none if it cannot be judged."""
        if bandwidth not in self._groups:
            best = bandwidth if bandwidth in self.bands else "narrow"
            places: dict[str, list[int]] = {best: []}
            for place, voices in enumerate(self._voices):
                places.setdefault(best if best in voices else "narrow", []).append(place)
            self._groups[bandwidth] = [self._group(name, own) for name, own in places.items() if name in self.bands]
        return self._groups[bandwidth]

    def _group(self, bandwidth: str, places: list[int]) -> Group:
        scorer, calibration = self.bands[bandwidth]
        gallery = scorer.gallery([self._voices[place][bandwidth] for place in places])
        return Group(bandwidth, scorer, gallery, Normaliser(calibration, len(places)), np.array(places, int))


class Evidence:
    """What one stage has heard of one voice. Files, streams, the door and calibration all weigh speech with this."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self.hops: list[Hop] = []
        self.groups: list[Group] = []
        self._bandwidth: str | None = None
        self._accumulators: list[Accumulator] = []
        self._parts: list[tuple[float, list[Array]]] = []  # the speech in each push, and each group's statistics

    def add(self, hops: Sequence[Hop], last: bool = False) -> None:
        self.hops += hops
        # A few vowels can pass for narrow; one fricative settles it.
        if self._bandwidth != "wide" and (bandwidth := bandwidth_of(self.hops)) != self._bandwidth:
            self._bandwidth, self.groups, self._parts, hops = bandwidth, self._stage.groups(bandwidth), [], self.hops
            self._accumulators = [group.scorer.start(group.gallery) for group in self.groups]
        statistics = [s for accumulator in self._accumulators if (s := accumulator.push(hops, last)) is not None]
        if statistics:
            self._parts.append((speech_in(hops), statistics))

    def raw(self, recent_s: float = np.inf) -> tuple[float, list[Raw]]:
        """The speech in the fewest last pushes that hold `recent_s`, and each group's scores of it."""
        speech_s, totals = 0.0, list[Array]()
        for part_s, statistics in reversed(self._parts):
            totals = [a + b for a, b in zip(totals, statistics, strict=True)] if totals else statistics
            if (speech_s := speech_s + part_s) >= recent_s:
                break
        return speech_s, [
            accumulator.read(total) for accumulator, total in zip(self._accumulators, totals, strict=False)
        ]

    def weigh(self, false_accepts: float, recent_s: float = np.inf) -> Verdict | None:
        """`false_accepts` is the rate allowed for each voice. None if this audio cannot be judged."""
        speech_s, raws = self.raw(recent_s)
        if not raws:
            return None
        scores, thresholds = np.empty((2, len(self._stage.names)))
        for group, raw in zip(self.groups, raws, strict=True):
            scores[group.places] = group.normaliser.ratios(raw, speech_s)
            thresholds[group.places] = group.normaliser.threshold(speech_s, false_accepts)
        return Verdict(self._stage.names, scores, thresholds, speech_s, embedding=raws[0].embedding)
