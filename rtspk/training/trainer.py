"""From a corpus and a recipe to a model."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from rtspk.audio.files import Audio
from rtspk.errors import AudioError, SettingsError
from rtspk.features.bandwidth import UPPER_HZ, Bandwidth, bandwidth_of
from rtspk.features.settings import FrontEnd
from rtspk.features.vad import Hop, speech_in
from rtspk.model.enrolment import cut, record
from rtspk.model.model import Model
from rtspk.model.progress import Progress, silently
from rtspk.model.speakers import Recording, Speaker, new_name
from rtspk.scoring.recogniser import LIGHT, REFEREE
from rtspk.stream.segmenter import speech_of
from rtspk.training import likelihood
from rtspk.training.corpus import Corpus, scene_from
from rtspk.training.parallel import each
from rtspk.training.recipes import DEFAULT, RECIPES, Recipe

log = logging.getLogger(__name__)

OWN_BACKGROUND = 100  # speakers, below which the bundled background is the better one
LEAST_S = 0.8  # of speech
HELD_SHARE, MIN_HELD_S, MAX_HELD_S = 0.25, 1.0, 20.0


def train(
    corpus: Corpus,
    recipe: Recipe = RECIPES[DEFAULT],
    background_only: bool = False,
    noise: Path | None = None,
    rooms: Path | None = None,
    progress: Progress = silently,
) -> Model:
    """`noise` and `rooms` are folders of sounds and room responses with which gmm-ubm augments the corpus."""
    if recipe.backend != "ubm" and (noise or rooms):
        raise SettingsError(
            "--noise and --rooms augment the ubm back end only; the papers' recipes take audio as it is"
        )
    for name in () if background_only else corpus:
        new_name(name)
    bandwidth = corpus_bandwidth(corpus, recipe.front_end)
    if recipe.backend != "ubm":
        model = _train_likelihood(corpus, recipe, bandwidth, progress)
        return model.emptied() if background_only else model
    if recipe == RECIPES[DEFAULT] and len(corpus) < OWN_BACKGROUND and not (background_only or noise or rooms):
        log.warning(
            "%d speakers are too few to improve on the bundled background, so they are enrolled into that "
            "(--background-only fits one all the same)",
            len(corpus),
        )
        model = Model.bundled()
    else:
        from rtspk.training.background import train_bands

        scene = scene_from(noise, rooms, recipe.front_end.rate)
        bandwidths: list[Bandwidth] = ["wide", "narrow"] if bandwidth == "wide" else ["narrow"]
        model = Model(recipe.name, {LIGHT: train_bands(recipe, corpus, bandwidths, scene, progress)})
    if background_only:
        return model

    def speaker(name: str) -> Speaker | None:
        heard = speech_by(name, corpus[name], model.front_end)
        return _speaker(record(model.stages, model.front_end, list(map(cut, heard)))) if heard else None

    speakers = each(speaker, [(name,) for name in corpus], "Enrolling", progress)
    model = Model(model.recipe, model.stages, {n: s for n, s in zip(corpus, speakers, strict=True) if s})
    if not model.speakers:
        raise AudioError("no speaker in the corpus has enough speech")
    return model


def _speaker(recording: Recording) -> Speaker:
    """Without a date or a random number, so that the same corpus gives the same file."""
    return Speaker(f"{zlib.crc32(repr(recording.marks).encode()):08x}", (replace(recording, source="training"),))


def corpus_bandwidth(corpus: Corpus, front_end: FrontEnd) -> Bandwidth:
    """That of most of a few speakers."""
    if front_end.rate < 2 * UPPER_HZ[1]:
        return "narrow"
    firsts = [paths[0] for paths in corpus.values()][:: 1 + len(corpus) // 6]
    heard = (list(islice(speech_of(path, front_end), 40)) for path in firsts)
    found = [bandwidth_of(hops) for hops in heard if hops]
    return "narrow" if 2 * found.count("narrow") > len(found) else "wide"


def speech_by(name: str, paths: Sequence[Audio], front_end: FrontEnd) -> list[list[Hop]]:
    """The speech in each recording; nothing, with a warning, if there is too little in all."""
    heard = [list(speech_of(path, front_end)) for path in paths]
    if speech_in(chain(*heard)) < LEAST_S:
        log.warning("'%s' has less than %.1f s of speech and is left out", name, LEAST_S)
        return []
    return [hops for hops in heard if speech_in(hops) > 0.1] or [list(chain(*heard))]


def _train_likelihood(corpus: Corpus, recipe: Recipe, bandwidth: Bandwidth, progress: Progress) -> Model:
    front_end, referee = recipe.front_end_for(bandwidth), Model.bundled().stages[LIGHT][bandwidth]

    def read(name: str) -> tuple[Recording, likelihood.Stretches, list[Hop]] | None:
        if not (heard := speech_by(name, corpus[name], front_end)):
            return None
        hops = list(chain(*heard))
        speech_s = speech_in(hops)
        held_s = min(HELD_SHARE * speech_s, MAX_HELD_S)
        held = int(np.cumsum([hop.speech_s for hop in hops]).searchsorted(speech_s - held_s))
        held = held if held_s >= MIN_HELD_S else len(hops)
        recording = record({REFEREE: {bandwidth: referee}}, front_end, list(map(cut, heard)), bandwidth)
        return recording, likelihood.stretch_frames(hops[:held], front_end), hops[held:]

    results = each(read, [(name,) for name in corpus], "Extracting features", progress)
    found = {name: result for name, result in zip(corpus, results, strict=True) if result}
    if not found:
        raise AudioError("no speaker in the corpus has enough speech")
    band, voices = likelihood.train_band(recipe, front_end, [result[1:] for result in found.values()], progress)
    for (recording, _, _), voice in zip(found.values(), voices, strict=True):
        recording.voices[f"{LIGHT}-{bandwidth}"] = voice
    stages = {LIGHT: {str(bandwidth): band}, REFEREE: {str(bandwidth): referee}}
    return Model(recipe.name, stages, {name: _speaker(result[0]) for name, result in found.items()})
