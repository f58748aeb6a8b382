"""Runs a model over labelled test audio."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from rtspk.audio import Array
from rtspk.audio.files import Audio
from rtspk.errors import AudioError
from rtspk.evaluation.clips import clips_of
from rtspk.evaluation.metrics import Figure, detection_figures, share_of
from rtspk.events import Identification
from rtspk.features.marks import mean_spectrum
from rtspk.features.vad import speech_in
from rtspk.model.model import Model
from rtspk.model.progress import Progress, silently
from rtspk.stream.engine import Engine
from rtspk.training.corpus import Corpus

log = logging.getLogger(__name__)

LENGTHS_S = (1.5, 3.0, 10.0)
TURN_S = 5.0  # the clips that are streamed, for the time to a decision
SAME_SPECTRUM = 0.065  # midway between the training speakers' medians: 0.044 within a recording, 0.086 across
COLUMNS = ("Clip", "Top-1", "EER", "minDCF", "Misses", "Misnamed", "False accepts", "Member / stranger clips")


@dataclass(frozen=True)
class Outcomes:
    """For clips of one length. A speaker is a place in `names`; -1 is nobody."""

    speakers: Array  # who spoke, by name
    truth: Array
    said: Array
    scores: Array  # (clips, names), with -inf where a clip could not be judged

    @classmethod
    def of(cls, names: list[str], results: list[tuple[str, Identification]]) -> "Outcomes":
        places: dict[str | None, int] = {name: n for n, name in enumerate(names)}
        return cls(
            np.array([who for who, _ in results]),
            np.array([places.get(who, -1) for who, _ in results]),
            np.array([places.get(result.speaker, -1) for _, result in results]),
            np.array([list(result.scores.values()) or [-np.inf] * len(names) for _, result in results]),
        )

    @property
    def is_target(self) -> Array:
        return np.asarray(np.arange(self.scores.shape[1]) == self.truth[:, None])

    def figures(self) -> dict[str, Figure | None]:
        member, who = self.truth >= 0, self.speakers
        top = (self.scores.argmax(axis=1) == self.truth) & np.isfinite(self.scores[:, 0])
        wrong, named = self.said != self.truth, self.said >= 0
        places = np.unique(who, return_inverse=True)[1].repeat(self.scores.shape[1])
        eer, cost = detection_figures(self.scores.ravel(), self.is_target.ravel(), places)
        return {
            "top1_accuracy": share_of(top[member], who[member]),
            "eer": eer,
            "min_dcf": cost,
            "misses": share_of(wrong[member], who[member]),
            "misnamed": share_of((wrong & named)[member], who[member]),
            "false_accepts": share_of(named[~member], who[~member]),
        }


@dataclass(frozen=True)
class Evaluation:
    names: list[str]
    tolerance: float
    outcomes: dict[float, Outcomes]
    figures: dict[float, dict[str, Figure | None]]
    delays_s: list[float | None]  # for each streamed turn of a member; None if the right name never came
    warnings: list[str]

    @property
    def decision(self) -> dict[str, Any]:
        named = [delay for delay in self.delays_s if delay is not None]
        median, p90 = np.quantile(named, [0.5, 0.9]).round(2).tolist() if named else (None, None)
        return {"turns": len(self.delays_s), "named": len(named), "median_s": median, "p90_s": p90}

    def as_json(self) -> dict[str, Any]:
        return {
            "speakers": len(self.names),
            "tolerance": self.tolerance,
            "lengths": [
                {"length_s": length, **{key: figure and asdict(figure) for key, figure in figures.items()}}
                for length, figures in self.figures.items()
            ],
            "time_to_decision": self.decision,
            "warnings": self.warnings,
        }

    def rows(self) -> list[list[str]]:
        def cell(key: str, figure: Figure | None) -> str:
            if figure is None:
                return "-"
            return f"{figure.value:.2f} ({figure.low:.2f}-{figure.high:.2f})" if key == "min_dcf" else figure.percent()

        counts = {length: (o.truth >= 0).sum() for length, o in self.outcomes.items()}
        return [
            [
                f"{length:g} s",
                *(cell(*item) for item in figures.items()),
                f"{counts[length]} / {len(self.outcomes[length].truth) - counts[length]}",
            ]
            for length, figures in self.figures.items()
        ]

    def notes(self) -> list[str]:
        decision = self.decision
        times = f"; median {decision['median_s']} s, 90% within {decision['p90_s']} s" if decision["named"] else ""
        return [
            f"Brackets hold 95% intervals. Misses, misnamed members and false accepts (strangers named) "
            f"are at the model's threshold, for a tolerance of {self.tolerance:.2%}.",
            f"Time to a decision: {decision['named']} of {decision['turns']} streamed turns got the right name{times}.",
        ]


def evaluate(
    model: Model, tests: Corpus, lengths_s: Sequence[float] = LENGTHS_S, progress: Progress = silently
) -> Evaluation:
    """People in `tests` who are not enrolled are strangers."""
    model.require_speakers()
    results: dict[float, list[tuple[str, Identification]]] = {length: [] for length in sorted(lengths_s)}
    delays: list[float | None] = []
    copied: set[str] = set()
    distances: dict[str, float] = {}
    for name, sources in progress(tests.items(), "Testing", len(tests)):
        speaker = model.speakers.get(name)
        for source in sources:
            turns = []
            for length, clip in clips_of(source, model.rate, sorted({*results, TURN_S})):
                if length in results:
                    results[length].append((name, model.identify((clip, model.rate))))
                if length == TURN_S and speaker:
                    turns.append(_delay(model, name, clip))
            if not speaker:
                continue
            if not turns:
                turns = [_delay(model, name, clip) for _, clip in clips_of(source, model.rate, [TURN_S])]
            delays += turns
            if speaker.was_enrolled_from(model.hops(source)):
                copied.add(name)
        if speaker:
            distances[name] = _spectral_distance(model, name, sources)
    if not any(results.values()):
        raise AudioError("the test audio gives no clip of the lengths asked for")
    names = list(model.speakers)
    outcomes = {length: Outcomes.of(names, found) for length, found in results.items() if found}
    warnings = _warnings(copied, distances)
    for warning in warnings:
        log.warning("%s", warning)
    figures = {length: outcome.figures() for length, outcome in outcomes.items()}
    return Evaluation(names, model.tolerance, outcomes, figures, delays, warnings)


def _delay(model: Model, name: str, clip: Array) -> float | None:
    events = Engine(model, model.rate).run(np.array_split(clip, 10))
    return next((event.time for event in events if event.speaker == name), None)


def _spectral_distance(model: Model, name: str, sources: Sequence[Audio]) -> float:
    """How far the mean spectrum of someone's test audio is from that of their nearest enrolment."""
    front_end = model.front_end
    hops = list(islice(chain.from_iterable(map(model.hops, sources)), 600))
    if speech_in(hops) < TURN_S:
        return np.inf
    own, scale = np.array(mean_spectrum(hops, front_end)), front_end.filters**-0.5
    known = [spectrum for recording in model.speakers[name].recordings for spectrum in recording.spectra]
    return min((float(scale * np.abs(own - spectrum)[:12].mean()) for spectrum in known), default=np.inf)


def _warnings(copied: set[str], distances: dict[str, float]) -> list[str]:
    flatters = "shares a recording with the enrolment, which flatters every figure"
    if copied:
        return [f"the test audio of {', '.join(sorted(copied))} {flatters}"]
    if not distances:
        return ["no test folder bears the name of an enrolled person, so all count as strangers"]
    if np.median(list(distances.values())) < SAME_SPECTRUM:
        return [f"by its spectrum, most of the test audio {flatters}; test on audio from another day"]
    return []
