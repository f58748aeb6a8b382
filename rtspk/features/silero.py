"""Tells speech from other sounds that pass the energy VAD, with Silero's network (MIT licence)."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rtspk.audio import RATE
from rtspk.features.runtime import Graph
from rtspk.features.vad import Hop, joined

STEP, CONTEXT = 512, 64  # samples in one of its frames, and before it
LEVEL = 0.07  # the network was trained on audio as it was recorded, and is not blind to level
FIRST_RUN = 10  # frames: speech mostly shows itself within these, and the rest need not be run
# Tests: a probability, and the frames that must pass it.
PLAUSIBLE = 0.3, 2  # for a clip that was handed in as speech
LIKELY = (
    0.75,
    5,
)  # for scoring or enrolling: one second of household noise in 25 passes, and speech in a room nearly all
CLEAR = 0.93, 8  # for calling a sound a stranger: about one second of noise in 200 passes


@cache
def graph() -> Graph:
    return Graph((Path(__file__).parents[1] / "data/silero_vad.onnx").read_bytes())


def is_speech(hops: Sequence[Hop], test: tuple[float, int] = LIKELY) -> bool:
    samples, (probability, wanted) = joined(hops, RATE), test
    samples -= samples.mean()
    frames = sliding_window_view(samples * (LEVEL / samples.std()), STEP + CONTEXT)[::STEP]
    hidden = cell = np.zeros((1, 1, 128), np.float32)
    for run in filter(len, (frames[:FIRST_RUN], frames[FIRST_RUN:])):
        inputs = {"input": np.ascontiguousarray(run), "h": hidden, "c": cell}
        probabilities, hidden, cell = graph()(["speech_probs", "hn", "cn"], inputs)
        if (wanted := wanted - int((probabilities > probability).sum())) <= 0:
            return True
    return False
