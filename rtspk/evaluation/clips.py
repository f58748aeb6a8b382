"""Divides a corpus into enrolment and test audio, and cuts test audio into clips."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rtspk.audio import Array
from rtspk.audio.convert import Blocks
from rtspk.audio.files import Audio, read, read_blocks
from rtspk.errors import EnrolmentError, SettingsError, needs_extra
from rtspk.model.model import Model
from rtspk.model.progress import Progress, silently
from rtspk.training.corpus import Corpus
from rtspk.training.recipes import recipe_named

log = logging.getLogger(__name__)

STRANGER_EVERY = 5


def split(corpus: Corpus, rate: int, strangers: bool = False) -> tuple[Corpus, Corpus]:
    """Half of each speaker's recordings to enrol, and half to test. With `strangers`, every fifth is only tested."""
    enrolment: Corpus = {}
    test: Corpus = {}
    halved = 0
    for n, (name, paths) in enumerate(corpus.items(), 1):
        if strangers and n % STRANGER_EVERY == 0:
            test[name] = paths
            continue
        if len(paths) == 1:
            paths = [(half, rate) for half in np.array_split(read(paths[0], rate), 2)]
            halved += 1
        cut = (len(paths) + 1) // 2
        enrolment[name], test[name] = paths[:cut], paths[cut:]
    if halved:
        log.warning(
            "%d of %d speakers have one recording, which was cut in two: "
            "test audio that shares a recording with the enrolment flatters every figure",
            halved,
            len(enrolment),
        )
    return enrolment, test


def model_and_tests(
    corpus: Corpus, recipe: str | None, base: Path | None, progress: Progress = silently
) -> tuple[Model, Corpus]:
    """Trains `recipe` on part of a corpus, or else enrols that part in an emptied `base` or the bundled model."""
    model = Model.load(base) if base else Model.bundled()
    enrolment, tests = split(corpus, model.rate, strangers=True)
    if recipe:
        with needs_extra("train"):
            from rtspk.training.trainer import train

        return train(enrolment, recipe_named(recipe), progress=progress), tests
    model = model.emptied()
    for name, audio in progress(enrolment.items(), "Enrolling", len(enrolment)):
        try:
            model.enroll(name, *audio, force=True)
        except EnrolmentError as error:
            log.warning("'%s' is left out: %s", name, error)
            del tests[name]
    if not model.speakers:
        raise EnrolmentError("half of the audio is not enough to enrol anyone")
    return model, tests


def clips_of(audio: Audio, rate: int, lengths_s: list[float]) -> Iterator[tuple[float, Array]]:
    """Clips of each length, end to end. A recording shorter than every length is one clip of the shortest."""
    if not all(0.5 <= length <= 600 for length in lengths_s):
        raise SettingsError("a clip's length must be from 0.5 to 600 seconds")
    cutters = {length: Blocks(round(length * rate)) for length in lengths_s}
    found = False
    for block in read_blocks(audio, rate):
        for length, cutter in cutters.items():
            for clip in cutter.push(block):
                found = True
                yield length, clip
    if not found:
        yield min(lengths_s), cutters[min(lengths_s)].flush()
