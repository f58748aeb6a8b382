"""Who spoke when in a recording. It is all there, so a segment starts where the voice did."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rtspk.audio import Array
from rtspk.audio.convert import Blocks
from rtspk.events import Event, Segment
from rtspk.features.vad import Hop, speech_in, stretches
from rtspk.scoring.recogniser import Recogniser
from rtspk.scoring.stage import Evidence
from rtspk.stream.engine import Engine, Source, policy_for
from rtspk.stream.segmenter import Segmenter

# Nobody waits for a file's names, so it is looked at more often than a stream, and a name is kept less readily.
CHANGES: dict[str, Any] = {"fresh_s": 1.0, "keep": 3.0, "keep_share": 0.7, "first_share": 1.0}
COLLAR_S = 0.25  # of a pause, that goes to the segment on each side
BRIDGE_S = 2.0  # a shorter pause does not part two segments of one person
REACH_S = 4.5  # how far before a boundary the voice may really have changed
PIECE_S = 0.35  # of speech: the step in which that is searched
PAUSE_WORTH = 20.0  # in log-likelihood ratio, for each second of a pause at the boundary
END_PIECES = 3
KEPT_HOPS = 300


def timeline(model: Source, blocks: Iterable[Array]) -> Iterator[Segment]:
    """From mono blocks at the model's rate, in constant memory."""
    held = None
    for segment in _segments(model, blocks):
        if held and segment.speaker and segment.speaker == held.speaker and segment.start - held.end < BRIDGE_S:
            held = replace(held, end=segment.end)
            continue
        collar_s = min(COLLAR_S, (segment.start - held.end) / 2 if held else segment.start)
        if held:
            yield replace(held, end=round(held.end + collar_s, 2))
        held = replace(segment, start=round(segment.start - collar_s, 2))
    yield from filter(None, [held])


def _segments(model: Source, blocks: Iterable[Array]) -> Iterator[Segment]:
    recogniser = model.recogniser
    front_end = recogniser.front_end
    engine = Engine(model, front_end.rate, replace(policy_for(recogniser), **CHANGES))
    segmenter, cutter, heard = Segmenter(front_end, front_end.rate), Blocks(front_end.hop), deque[Hop](maxlen=KEPT_HOPS)

    def hops() -> Iterator[Array]:
        for hop in (hop for block in blocks for hop in cutter.push(block)):
            heard.extend(filter(None, segmenter.push(hop)))
            yield hop

    speaker, start = None, None
    for event in engine.run(hops()):
        if start is None:
            speaker, start = event.speaker, _first_speech(heard, event.start)
            continue
        if event.end is not None:
            end, following = event.end, None
        else:
            end, following = _change(recogniser, [hop for hop in heard if hop.start >= start], speaker, event)
        if end > start:
            yield Segment(speaker, round(start, 2), round(end, 2))
        speaker, start = event.speaker, following


def _first_speech(heard: Sequence[Hop], start: float) -> float:
    """A turn's first words may have been too unclear to count, and are still its first speaker's."""
    for hop in reversed(heard):
        if start - 0.35 < hop.start < start and hop.start > heard[-1].start - 2 * REACH_S:
            start = hop.start
    return start


def _change(recogniser: Recogniser, hops: list[Hop], before: str | None, event: Event) -> tuple[float, float]:
    """Where the last voice stopped, and where the next began."""
    hops = [hop for hop in hops if event.start - REACH_S <= hop.start < event.time and hop.speech_s]
    if speech_in(hops) < 2 * PIECE_S:
        return (max(event.start, hops[0].start),) * 2 if hops else (event.start, event.start)

    def preference(piece: list[Hop]) -> float:
        """For the next voice over the last."""
        evidence = Evidence(recogniser.namer)
        evidence.add(piece, last=True)
        verdict = evidence.weigh(1.0)
        old, new = (verdict.on(name).scores[0] if verdict and name else 0.0 for name in (before, event.speaker))
        return float(new - old)

    pieces = list(stretches(hops, PIECE_S))
    preferences = np.array(list(map(preference, pieces)))
    # So little speech scores low for anyone, so the two ends show what each voice gets.
    preferences -= (preferences[:END_PIECES].mean() + preferences[-END_PIECES:].mean()) / 2
    sizes = list(map(len, pieces))
    gains = (preferences / sizes).repeat(sizes)
    starts = np.array([hop.start for hop in hops])
    pauses = np.r_[0, np.diff(starts) - [hop.speech_s for hop in hops[:-1]]]
    place = int((gains[::-1].cumsum()[::-1] + PAUSE_WORTH * np.minimum(pauses, 0.4)).argmax())
    return (starts[place - 1] + 0.1 if place else starts[0]).item(), starts[place].item()
