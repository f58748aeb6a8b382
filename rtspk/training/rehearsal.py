"""Makes the hard case on purpose: people whom a scorer was not fitted on, who share a corpus and a channel."""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from scipy.signal import istft, stft

from rtspk.audio import Array
from rtspk.audio.channels import Scene, colour, reverberate, rms, telephone
from rtspk.audio.files import Audio
from rtspk.features.vad import hops_of, speech_in
from rtspk.model.enrolment import cut
from rtspk.model.progress import Progress
from rtspk.scoring.normaliser import MIN_SPEECH_S
from rtspk.scoring.scorer import Scorer, Voice
from rtspk.training.corpus import Corpus, recordings
from rtspk.training.parallel import each

ENROL_S, TEST_S = 24, 24
CLIPS_S = (0.8, 1.4, 3, 1.4, 0.8, 6, 3, 1.4)  # most of what is asked is short
SPOTS = 4
# Each channel, the band that hears it, and how many people share one draw of it.
CHANNELS = (
    ("as recorded", "wide", 40),
    ("coarse", "wide", 20),
    ("home", "wide", 12),
    ("home", "wide", 12),
    ("gsm", "narrow", 30),
    ("line", "narrow", 20),
    ("elsewhere", "wide", 12),  # these two are enrolled as recorded
    ("called", "narrow", 20),
)

Channel = Callable[[Array, int], Array]
"""Samples, and the spot that they are spoken from: 0 for an enrolment."""


class Table(NamedTuple):
    """Every test of a group of people, against each of their voices."""

    corpus: str
    channel: str
    who: Array  # (tests,): the speaker's place among the voices
    speech_s: Array  # (tests,)
    scores: Array  # (tests, voices)
    copies: Array  # (tests, voices)
    crowding: Array  # (voices,)


def corpora(names: Sequence[str]) -> dict[str, list[str]]:
    """Folders named CORPUS-ID, five or more of them, are taken to come from one corpus. The rest are one more."""
    prefixes = [name.partition("-")[0] for name in names]
    found: dict[str, list[str]] = {}
    for name, prefix in zip(names, prefixes, strict=True):
        found.setdefault(prefix if prefixes.count(prefix) >= 5 else "", []).append(name)
    return {prefix: own for prefix, own in found.items() if len(own) > 2} or {"": list(names)}


def rehearse(scorers: Mapping[str, Scorer], corpus: Corpus, scene: Scene, progress: Progress) -> dict[str, list[Table]]:
    """For each band."""
    rng, jobs, bands = np.random.default_rng(0), list[tuple[object, ...]](), []
    for prefix, names in corpora(list(corpus)).items():
        for channel, band, size in CHANNELS if "wide" in scorers else [(c, "narrow", s) for c, _, s in CHANNELS]:
            for group in np.array_split(rng.permutation(len(names)), max(1, round(len(names) / size))):
                jobs.append((scorers[band], [corpus[names[n]] for n in group], prefix, channel, scene, len(jobs)))
                bands.append(band)
    tables = each(_table, jobs, "Calibrating", progress, len(corpus) > 20)
    return {name: [t for t, band in zip(tables, bands, strict=True) if t and band == name] for name in scorers}


def _table(
    scorer: Scorer, people: Sequence[Sequence[Audio]], corpus: str, kind: str, scene: Scene, seed: int
) -> Table | None:
    rng, voices, tests = np.random.default_rng(seed), list[Voice](), []
    channel = _channel(kind, scene, rng)
    for paths in people:
        enrolment, test = _split(paths, scene.rate)
        if speech_in(hops := hops_of(channel(enrolment, 0), scorer.front_end)) < 3:
            continue
        start = 0
        for spot, size in enumerate((round(clip_s * scene.rate) for clip_s in CLIPS_S), 1):
            start = start if start + size <= len(test) else int(rng.integers(max(1, len(test) - size)))
            if speech_in(clip := hops_of(channel(test[start : start + size], spot), scorer.front_end)) >= MIN_SPEECH_S:
                tests.append((len(voices), clip))
            start += size
        voices.append([(scorer.enrol(cut(hops)), 1.0)])
    if len(voices) < 2:
        return None
    gallery, raws = scorer.gallery(voices), []
    for _, clip in tests:
        accumulator = scorer.start(gallery)
        statistics = accumulator.push(clip, last=True)
        assert statistics is not None
        raws.append(accumulator.read(statistics))
    who, speech_s = np.array([who for who, _ in tests]), np.array([speech_in(clip) for _, clip in tests])
    scores, copies = np.array([raw.scores for raw in raws]), np.array([raw.copies for raw in raws])
    return Table(corpus, kind, who, speech_s, scores, copies, np.asarray(raws[0].crowding))


def _channel(kind: str, scene: Scene, rng: Generator) -> Channel:
    step, edges = rng.uniform(0.1, 0.3), (rng.uniform(150, 380), rng.uniform(3200, 3900))
    home = _home(scene, rng, reverberant=kind in ("home", "elsewhere"))
    channels: dict[str, Channel] = {
        "as recorded": lambda samples, _: samples,
        "coarse": lambda samples, _: np.round(samples / np.float32(step * rms(samples))),
        "home": home,
        "elsewhere": lambda samples, spot: home(samples, spot) if spot else samples,
        "called": lambda samples, spot: telephone(home(samples, spot), scene.rate, *edges) if spot else samples,
        "gsm": lambda samples, _: _gsm(telephone(samples, scene.rate), scene.rate),
        "line": lambda samples, spot: telephone(home(samples, spot), scene.rate, *edges),
    }
    return channels[kind]


def _gsm(samples: Array, rate: int) -> Array:
    soundfile.write(
        coded := io.BytesIO(), soxr.resample(samples * (0.05 / rms(samples)), rate, 8000), 8000, "GSM610", format="WAV"
    )
    coded.seek(0)
    return np.asarray(soxr.resample(soundfile.read(coded, dtype="float32")[0], 8000, rate))


def _home(scene: Scene, rng: Generator, reverberant: bool) -> Channel:
    """One microphone, one steady noise and one room. Another spot has the same decay, with other echoes."""
    impulse = np.ones(1, np.float32)
    microphone = colour(np.pad(impulse, 128), rng, rng.uniform(0, 5))
    noise = Scene(scene.rate).noise(2 * ENROL_S * scene.rate, rng) * np.float32(10 ** (-rng.uniform(12, 35) / 20))
    spots = [scene.room(rng) if reverberant else impulse] * SPOTS
    for n in range(1, SPOTS if reverberant else 0):
        if rng.random() < 0.7:
            sizes = np.abs(stft(spots[0], nperseg=128)[2])
            spots[n] = istft(sizes * np.exp(2j * np.pi * rng.random(sizes.shape)))[1].astype(np.float32)

    def channel(samples: Array, spot: int) -> Array:
        wet = reverberate(np.pad(samples, (scene.rate // 5, scene.rate // 2)), spots[spot % SPOTS])
        return reverberate(wet + rms(wet) * noise[rng.integers(len(noise) - len(wet)) :][: len(wet)], microphone)

    return channel


def _split(paths: Sequence[Audio], rate: int) -> tuple[Array, Array]:
    """Audio to enrol and to test, from different recordings where there are several."""
    parts = [samples[: (ENROL_S + TEST_S) * rate] for samples in recordings(paths[:40], rate)]
    if len(parts) == 1:
        parts = np.split(parts[0], [len(parts[0]) * ENROL_S // (ENROL_S + TEST_S)])
    half = len(parts) // 2
    return np.concatenate(parts[:half])[: ENROL_S * rate], np.concatenate(parts[half:])[: TEST_S * rate]
