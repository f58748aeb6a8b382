"""Samples to timestamped speech. The engine, the door, enrolment and files all use this one."""

from collections.abc import Callable, Iterator

from rtspk.audio import Array
from rtspk.audio.convert import Blocks, Converter, Samples, as_float, is_bytes
from rtspk.audio.files import Audio, read_blocks
from rtspk.features.settings import HOP_MS, FrontEnd
from rtspk.features.vad import Hop, Vad

END_HOPS = 1000 // HOP_MS  # of quiet, which end a turn
TALK_S = 0.035  # a hop with less speech than this is a click: it neither starts nor prolongs a turn


class Segmenter:
    """Works in fixed hops, so chunking changes nothing. `time` and `quiet` stand as of the hop last yielded."""

    def __init__(self, front_end: FrontEnd, rate: int) -> None:
        self._front_end, self._rate = front_end, rate
        self._hop_s = front_end.hop / front_end.rate
        self._taken = 0  # samples, at `rate`
        self.reset()

    @property
    def time(self) -> float:
        return round(self._origin_s + self._count * self._hop_s, 3)

    @property
    def turn_is_over(self) -> bool:
        return self.quiet >= END_HOPS

    def reset(self) -> None:
        """Forgets the noise floor and any part of a hop, as after a gap. The time runs on."""
        self._converter, self._blocks = Converter(self._rate, self._front_end.rate), Blocks(self._rate // 10)
        self._hops, self._vad = Blocks(self._front_end.hop), Vad(self._front_end)
        self._origin_s, self._count, self._odd_byte = self._taken / self._rate, 0, b""
        self.quiet = END_HOPS  # hops since anyone talked

    def push(self, samples: Samples) -> Iterator[Hop | None]:
        """One item for each hop that these samples complete: None if the VAD hears nothing in it."""
        if is_bytes(samples):
            samples = self._odd_byte + samples
            self._odd_byte = samples[len(samples) // 2 * 2 :]
        array = as_float(samples)
        self._taken += len(array)
        if array.ndim == 1 and self._rate == self._front_end.rate:
            return self._step(array)
        return (hop for block in self._blocks.push(array) for hop in self._step(self._converter.push(block)))

    def flush(self) -> Iterator[Hop | None]:
        """The hops that the resampler held back."""
        yield from self._step(self._converter.push(self._blocks.flush()))
        yield from self._step(self._converter.flush())

    def _step(self, samples: Array) -> Iterator[Hop | None]:
        for block in self._hops.push(samples):
            self._count += 1
            hop = self._vad.push(block, self._origin_s + (self._count - 1) * self._hop_s)
            self.quiet = 0 if hop and hop.speech_s > TALK_S else self.quiet + 1
            yield hop


def speech_of(audio: Audio, front_end: FrontEnd, tap: Callable[[Array], None] | None = None) -> Iterator[Hop]:
    """Of a file or a whole clip, in constant memory. `tap` sees the samples as they were recorded."""
    segmenter = Segmenter(front_end, front_end.rate)
    return (hop for block in read_blocks(audio, front_end.rate, tap) for hop in segmenter.push(block) if hop)
