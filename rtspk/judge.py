"""Weighs speech against the enrolled voices. Files, streams and calibration all come through here."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rtspk.audio import Array
from rtspk.band import Band
from rtspk.events import Identification
from rtspk.features.bandwidth import Bandwidth, bandwidth_of
from rtspk.features.gate import Hop, speech_in, stretches
from rtspk.scoring import scorer_for
from rtspk.scoring.calibration import Calibration
from rtspk.scoring.network import Network
from rtspk.scoring.ubm import unit
from rtspk.speakers import Speaker

MIN_SPEECH_S = 0.8  # more than a cough or one short word
MAX_SPEECH_S = 8.0  # the longest stretch that is calibrated; longer audio is the mean of such stretches
MIN_LEAD = 0.5  # over the next voice, as a log-likelihood ratio

TOO_SHORT = "too little speech"
NOT_SPEECH = "the sound is not speech"
NARROW = "the audio is narrow-band, which this model cannot judge"
UNCALIBRATED = "the model has no threshold for this audio yet: run `rtspk calibrate`"


class Verdict(NamedTuple):
    scores: Array  # log-likelihood ratios, one for each name
    bars: Array | float  # the score that each must reach
    voiceprint: Array | None = None

    def winner(self) -> int | None:
        """The one voice that is clearly best, if it reaches its bar."""
        if not len(self.scores):
            return None
        best = int(self.scores.argmax())
        passed = (self.scores >= self.bars)[best]
        return best if passed and np.count_nonzero(self.scores > self.scores[best] - MIN_LEAD) == 1 else None


class Roster:
    """The speakers whom one band scores, stacked."""

    def __init__(self, judge: "Judge", bandwidth: Bandwidth, places: list[int]) -> None:
        self.bandwidth, self.band, self.places = bandwidth, judge.bands[bandwidth], places
        speakers = [judge.speakers[place] for place in places]
        self.scorer = scorer_for(self.band.backend, [speaker.voices[bandwidth] for speaker in speakers])
        self._calibrations = [self.band.calibration]
        if judge.network:
            self.embeddings = [unit(s.voices[f"network-{bandwidth}"].astype(np.float32)) for s in speakers]
            self._calibrations.append(judge.network.calibrations.get(bandwidth, Calibration()))
        self.line = lru_cache(512)(self._line)

    def _line(self, by_network: bool, speech_s: float, rate: float, repeated: bool) -> tuple[float, ...]:
        calibration = self._calibrations[by_network]
        return calibration.at(speech_s, rate / calibration.looks if repeated else rate)


class Judge:
    def __init__(self, bands: Mapping[str, Band], network: Network | None, speakers: Mapping[str, Speaker]):
        self.bands, self.network = bands, network
        self.names, self.speakers = list(speakers), list(speakers.values())
        self.front_end = next(iter(bands.values())).front_end
        self._rosters: dict[Bandwidth, list[Roster]] = {}

    def prepare(self) -> None:
        """Loads the graphs now, rather than under the first word."""
        for roster in self.rosters("wide"):
            _ = roster.band.backend.graphs["frames"].session, self.network and self.network.graph.session

    def rosters(self, bandwidth: Bandwidth) -> list[Roster]:
        """Who scores audio of this bandwidth. Someone enrolled by telephone has a narrow voice only."""
        if bandwidth not in self._rosters:
            best: Bandwidth = bandwidth if bandwidth in self.bands else "narrow"
            places: dict[Bandwidth, list[int]] = {best: []}
            for place, speaker in enumerate(self.speakers):
                places.setdefault(best if best in speaker.voices else "narrow", []).append(place)
            self._rosters[bandwidth] = [Roster(self, b, p) for b, p in places.items() if b in self.bands]
        return self._rosters[bandwidth]

    def identify(self, hops: Iterable[Hop], tolerance: float) -> Identification:
        """Judges a whole clip, in constant memory."""
        rate = tolerance / len(self.names)
        total, heard_s, judged_s, reason = np.zeros((2, len(self.names))), 0.0, 0.0, TOO_SHORT
        for stretch in stretches(hops, MAX_SPEECH_S):
            speech_s = speech_in(stretch)
            heard_s += speech_s
            if speech_s < MIN_SPEECH_S:
                continue
            evidence = Evidence(self)
            evidence.add(stretch, last=True)
            verdict = evidence.weigh(rate)
            if verdict is None:
                reason = NOT_SPEECH if evidence.rosters else NARROW
                continue
            if self.network:
                verdict = evidence.consult(self.network, rate)
            total[0] += speech_s * verdict.scores
            total[1] += speech_s * verdict.bars
            judged_s += speech_s
        if not judged_s:
            return Identification(None, {}, round(heard_s, 2), reason)
        scores, bars = total / judged_s
        winner = Verdict(scores, bars).winner()
        return Identification(
            None if winner is None else self.names[winner],
            dict(zip(self.names, scores.round(3).tolist(), strict=True)),
            round(judged_s, 2),
            None if np.isfinite(bars).any() else UNCALIBRATED,
        )


@dataclass(slots=True)
class Piece:
    hops: Sequence[Hop]
    speech_s: float
    count: int
    statistics: list[Array]  # one for each roster


class Evidence:
    """What has been heard of one voice. Keeps the last MAX_SPEECH_S of it."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._pieces: deque[Piece] = deque()
        self.speech_s = 0.0
        self.bandwidth: Bandwidth | None = None
        self.rosters: list[Roster] = []

    def add(self, hops: Sequence[Hop], last: bool = False) -> None:
        self.speech_s += speech_in(hops)
        if self.bandwidth != "wide":  # a few vowels can pass for narrow; one fricative settles it
            so_far = [*self.hops(), *hops]
            bandwidth = bandwidth_of(so_far, self._judge.front_end.rate)
            if bandwidth != self.bandwidth:
                self._start(bandwidth)
                hops = so_far
        piece = Piece(hops, speech_in(hops), 0, [])
        for n, roster in enumerate(self.rosters):
            frames = self._features[n].push(hops, last)
            if piece_count := len(frames):
                statistics, self._states[n] = roster.scorer.accumulate(frames, self._states[n])
                piece.count = piece_count
                piece.statistics.append(statistics)
        self._pieces.append(piece)
        if self.speech_s > MAX_SPEECH_S:
            self._pieces = deque(self._last(MAX_SPEECH_S))

    def hops(self, speech_s: float = MAX_SPEECH_S) -> list[Hop]:
        return [hop for piece in self._last(speech_s) for hop in piece.hops]

    def weigh(self, rate: float, repeated: bool = False, speech_s: float = MAX_SPEECH_S) -> Verdict | None:
        """The back end's verdict on the last `speech_s`; None if that is not speech or cannot be judged."""
        pieces = [piece for piece in self._last(speech_s) if piece.count]
        if not pieces:
            return None
        count = sum(piece.count for piece in pieces)
        readings = [
            roster.scorer.read(sum((p.statistics[n] for p in pieces[1:]), pieces[0].statistics[n]), count)
            for n, roster in enumerate(self.rosters)
        ]
        if not readings[0].is_speech:
            return None
        scores, bars = self._calibrated([r.scores for r in readings], False, pieces, rate, repeated)
        return Verdict(scores, bars, readings[0].voiceprint)

    def consult(self, network: Network, rate: float, repeated: bool = False) -> Verdict:
        """The network's verdict on all that is kept."""
        hops = self.hops()
        cosines = [
            np.dot(r.embeddings, network.embed(hops, r.bandwidth)) if r.places else np.zeros(0)
            for r in self.rosters
        ]
        return Verdict(*self._calibrated(cosines, True, self._pieces, rate, repeated))

    def _start(self, bandwidth: Bandwidth) -> None:
        self.bandwidth, self.rosters = bandwidth, self._judge.rosters(bandwidth)
        self._features = [roster.band.features() for roster in self.rosters]
        self._states: list[Array | None] = [None] * len(self.rosters)
        self._pieces.clear()

    def _last(self, speech_s: float) -> list[Piece]:
        pieces = []
        for piece in reversed(self._pieces):
            pieces.append(piece)
            speech_s -= piece.speech_s
            if speech_s <= 1e-6:
                break
        return pieces[::-1]

    def _calibrated(
        self, raw: list[Array], by_network: bool, pieces: Iterable[Piece], rate: float, repeated: bool
    ) -> tuple[Array, Array]:
        speech_s = round(sum(piece.speech_s for piece in pieces), 1)
        scores, bars = np.empty((2, len(self._judge.names)))
        for roster, values in zip(self.rosters, raw, strict=True):
            slope, offset, bar = roster.line(by_network, speech_s, rate, repeated)
            places = roster.places if len(self.rosters) > 1 else slice(None)
            scores[places], bars[places] = values * slope + offset, bar
        return scores, bars
