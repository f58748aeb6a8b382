"""Records from a live source until it has heard enough speech."""

from collections.abc import Iterable, Iterator

import numpy as np

from rtspk.audio import RATE, Array
from rtspk.errors import EnrolmentError
from rtspk.features.gate import gated
from rtspk.features.settings import FrontEnd

SPEECH_S = 20
PATIENCE_S = 15  # without any speech
LIMIT_S = 180
PASSAGE = """\
Every morning I put the kettle on, open the kitchen window and check whether it will rain.
The bus usually comes at twenty past eight, though on Thursdays I enjoy walking through the park.
A huge yellow dog lives by the bridge, and joyfully chases each pigeon that he sees.
In the evening we share some soup, fresh bread and cheese, and talk about nothing much.
If I could choose one journey, I would go north by train, to watch the mountains turn white."""


class Recording:
    """Iterating records, and yields once for each second of speech."""

    def __init__(self, blocks: Iterable[Array], speech_s: int = SPEECH_S) -> None:
        self._source, self._speech_s = blocks, speech_s
        self._blocks: list[Array] = []
        self._elapsed_s = self._spoke_at_s = 0.0

    @property
    def samples(self) -> Array:
        return np.concatenate(self._blocks)

    def __iter__(self) -> Iterator[None]:
        heard_s = 0.0
        for hop in gated(self._kept(), FrontEnd()):
            self._spoke_at_s = self._elapsed_s
            if int(heard_s + hop.speech_s) > int(heard_s):
                yield
            heard_s += hop.speech_s
            if heard_s >= self._speech_s:
                return
        if not heard_s:
            raise EnrolmentError("no speech was heard; `rtspk doctor` checks the microphone")

    def _kept(self) -> Iterator[Array]:
        for block in self._source:
            self._blocks.append(block)
            self._elapsed_s += len(block) / RATE
            yield block
            if self._elapsed_s > min(LIMIT_S, self._spoke_at_s + PATIENCE_S):
                return
