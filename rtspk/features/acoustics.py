"""The marks that a room and its noise leave on every voice in it.

Two people heard through the same room response, fan or microphone sound alike to any back end. So the more
of these marks a test shares with an enrolment, the higher the score that it must reach.

    ripple   the fine structure of the mean log spectrum, which is the response's, not the speaker's
    masking  how far each frequency's level swings less than clean speech does
    colour   how far the mean spectrum strays beyond that of any voice, as through a poor microphone
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from rtspk.audio import Array
from rtspk.features.gate import Hop

BIN_HZ = 31.25
LOW_HZ, RIPPLE_HZ = 250, 1000  # below the second, harmonics of the pitch survive averaging
HIGH_HZ = {"wide": 6900, "narrow": 3400}
SMOOTHING = np.full(7, 1 / 7, np.float32)
CLEAN_SWING = 2.7  # the standard deviation of log power that clean speech seldom falls below
SPEECH_SLOPE = 2.0  # power falls by about 6 dB an octave
NATURAL_COLOUR = 0.9  # 4 dB either side of that
BY_CHANCE = np.array([0.03, 0, 0.1])  # what unrelated recordings share
MEASURES = 3
_EDGE = len(SMOOTHING) // 2


@cache
def _window(rate: int) -> Array:
    return np.hanning(round(rate / BIN_HZ)).astype(np.float32)


def log_spectra(hops: Sequence[Hop], rate: int, bandwidth: str) -> Array:
    """(n, bins): three for each hop."""
    window = _window(rate)
    frames = np.array([hop.samples[: 3 * len(window)] for hop in hops]).reshape(-1, len(window))
    frames *= window
    bins = slice(round(LOW_HZ / BIN_HZ) - _EDGE, round(HIGH_HZ[bandwidth] / BIN_HZ) + _EDGE)
    sizes = np.abs(np.fft.rfft(frames, norm="forward")[:, bins])
    sizes += 1e-6 * hops[-1].level ** 0.5
    logs: Array = 2 * np.log(sizes, out=sizes)
    return logs


@cache
def _octaves(bins: int) -> tuple[Array, Array]:
    """The slope of speech, and weights that give each octave about the same say."""
    hz = LOW_HZ + BIN_HZ * np.arange(bins, dtype=np.float32)
    weights = 1 / (hz + LOW_HZ)
    return -SPEECH_SLOPE * np.log(hz), weights / weights.sum()


def acoustics_of(spectra: Array) -> Array:
    """(3, bins): ripple, masking and colour."""
    mean = spectra.sum(axis=0) / len(spectra)
    swings = spectra - mean
    swing = np.correlate(np.sqrt(np.einsum("nb,nb->b", swings, swings) / len(spectra)), SMOOTHING)
    smooth = np.correlate(mean, SMOOTHING)
    ripple = mean[_EDGE:-_EDGE] - smooth
    ripple[: round((RIPPLE_HZ - LOW_HZ) / BIN_HZ)] = 0
    slope, weights = _octaves(len(smooth))
    colour = smooth - slope
    colour -= colour.dot(weights)
    colour -= np.minimum(np.maximum(colour, -NATURAL_COLOUR), NATURAL_COLOUR)
    return np.array([ripple, np.maximum(CLEAN_SWING - swing, 0), colour])


def shared(enrolled: Array, heard: Array) -> Array:
    """(speakers, 3, bins) and (3, bins) in; how much of each they have in common out, (speakers, 3)."""
    bins = heard.shape[1]
    common = np.empty((MEASURES, len(enrolled)))
    common[0] = np.sqrt(np.maximum(enrolled[:, 0].dot(heard[0]) / bins, 0))
    common[1] = np.minimum(enrolled[:, 1], heard[1]).sum(axis=1) / bins
    common[2] = np.sqrt(np.maximum(enrolled[:, 2].dot(heard[2] * _octaves(bins)[1]), 0))
    beyond_chance: Array = np.maximum(common.T - BY_CHANCE, 0)
    return beyond_chance
