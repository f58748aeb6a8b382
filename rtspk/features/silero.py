"""Tells speech from other sounds that pass the energy VAD, with Silero's network (MIT licence)."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from rtspk.audio import RATE
from rtspk.features.runtime import Graph
from rtspk.features.vad import Hop, joined

STEP, CONTEXT = 512, 64  # samples in one of its frames, and before it
LEVEL = 0.07  # the network was trained on audio as it was recorded, and is not blind to level
RUN = 9  # frames at a time: speech mostly shows itself at once, and the rest need not be run
# Tests: a probability, and the frames that must pass it.
PLAUSIBLE = 0.3, 2  # for a clip that was handed in as speech
LIKELY = (
    0.75,
    5,
)  # for scoring: one second of household noise in 25 passes, and speech in a room nearly all
CLEAR = 0.95, 8  # for enrolling, or calling a sound a stranger: about one second of noise in 200 passes


@cache
def graph() -> Graph:
    return Graph((Path(__file__).parents[1] / "data/silero_vad.onnx").read_bytes())


class SpeechTest:
    """Of one stretch of sound. No frame is run twice, however many tests are asked."""

    def __init__(self, hops: Sequence[Hop]) -> None:
        self._samples = joined(hops, RATE)
        self._samples -= self._samples.mean()
        self._samples *= LEVEL / self._samples.std(dtype=float)
        self._frames = (len(self._samples) - CONTEXT) // STEP
        self._state = [np.zeros((1, 1, 128), np.float32)] * 2
        self._probabilities: list[float] = []

    def passes(self, test: tuple[float, int]) -> bool:
        least, wanted = test
        while (found := sum(probability > least for probability in self._probabilities)) < wanted:
            if (left := self._frames - (done := len(self._probabilities))) < wanted - found:
                return False
            frames = np.ndarray(
                (min(RUN, left), STEP + CONTEXT), np.float32, self._samples, 4 * STEP * done, (4 * STEP, 4)
            )
            inputs = {"input": frames.copy(), "h": self._state[0], "c": self._state[1]}
            probabilities, *self._state = graph()(["speech_probs", "hn", "cn"], inputs)
            self._probabilities += probabilities.tolist()
        return True


def is_speech(hops: Sequence[Hop], test: tuple[float, int] = LIKELY) -> bool:
    return SpeechTest(hops).passes(test)
