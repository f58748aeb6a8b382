"""One spoken command, which is scored while it is still arriving."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from rtspk.audio import Array
from rtspk.audio.convert import check_format
from rtspk.audio.raw import decoder
from rtspk.errors import AudioError
from rtspk.events import Identification
from rtspk.features.vad import Hop, speech_in
from rtspk.model.model import Model
from rtspk.stream.segmenter import Segmenter

WIDTHS = {1: "u8", 2: "s16le", 3: "s24le", 4: "s32le"}
PAUSE_HOPS = 2
FIRST_S, GROWTH = 1.0, 1.5  # in speech, between early verdicts
SURE_MARGIN = 2.0  # with this, and with 1 / GROWTH of the speech, an early name stands for the whole
NEAR = 10 ** (-9 / 10)  # of the loudest hop: a voice reaches this in every second, and a far one never does
FAR_S = 0.7  # of speech, at either end, which is then taken for a television's

# One core is left to the microphone and the door.
_workers = ThreadPoolExecutor(max((os.cpu_count() or 1) - 1, 1))


def near_voice(hops: list[Hop]) -> list[Hop]:
    """Without far talk before and after the command."""
    if not hops:
        return []
    powers = np.array([hop.samples.var() for hop in hops])
    near = np.flatnonzero(powers > NEAR * np.sort(powers)[-3:].mean())
    first, after = max(near[0] - 1, 0), near[-1] + 3
    return hops[first if speech_in(hops[:first]) > FAR_S else 0 : after if speech_in(hops[after:]) > FAR_S else None]


def layout_of(fields: dict[str, Any]) -> tuple[Any, ...]:
    return tuple(fields.get(key) for key in ("rate", "width", "channels"))


class Command:
    def __init__(self, model: Model, layout: dict[str, Any]) -> None:
        rate, width, self._channels = self.layout = layout_of(layout)
        if not all(type(number) is int for number in self.layout) or width not in WIDTHS:
            raise AudioError("the audio's rate, width or channels cannot be used")
        check_format(rate, self._channels)
        self.model, self._decode, self._frame = model, decoder(WIDTHS[width])[1], width * self._channels
        self._segmenter, self._rest = Segmenter(model.front_end, rate), b""
        self._hops: list[Hop] = []
        self._early: asyncio.Future[Identification] | None = None
        self._early_hops: list[Hop] = []

    @property
    def time(self) -> float:
        return self._segmenter.time

    def push(self, payload: bytes) -> None:
        data = self._rest + payload
        whole = len(data) // self._frame * self._frame
        samples: Array = self._decode(data[:whole])
        self._rest = data[whole:]
        self._hops += filter(
            None, self._segmenter.push(samples.reshape(-1, self._channels) if self._channels > 1 else samples)
        )
        if self._early and not self._early.done():
            return
        speech_s, scored_s = speech_in(self._hops), speech_in(self._early_hops)
        paused = self._segmenter.quiet >= PAUSE_HOPS and speech_s > max(scored_s * 1.1, FIRST_S / 2)
        if paused or speech_s >= max(FIRST_S, GROWTH * scored_s):
            self._early_hops = self._hops.copy()
            self._early = self._score(near_voice(self._early_hops))

    async def finish(self) -> tuple[Identification, list[Hop]]:
        """As `identify` would answer for the near voice, and that voice's speech."""
        self._hops += filter(None, self._segmenter.flush())
        hops, scored = near_voice(self._hops), near_voice(self._early_hops)
        if self._early and scored and scored[0] is hops[0] and GROWTH * speech_in(scored) >= speech_in(hops):
            early = await self._early
            if len(scored) == len(hops) or (early.speaker and (early.margin or 0) >= SURE_MARGIN):
                return early, hops
        self.cancel()
        return await self._score(hops), hops

    def cancel(self) -> None:
        if self._early:
            self._early.cancel()

    def _score(self, hops: list[Hop]) -> asyncio.Future[Identification]:
        identify = self.model.recogniser.identify
        return asyncio.get_running_loop().run_in_executor(_workers, identify, hops, self.model.tolerance)
