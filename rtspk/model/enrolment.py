"""Turns a person's audio into a recording of their voice, or refuses it with the reason."""

from collections.abc import Iterable, Sequence
from itertools import chain

from rtspk.audio import Array
from rtspk.audio.clipping import MAX_CLIPPED, ClipMeter
from rtspk.audio.files import Audio, describe
from rtspk.audio.sides import SideMeter
from rtspk.errors import EnrolmentError
from rtspk.features.bandwidth import bandwidth_of
from rtspk.features.marks import mean_spectrum, sparse_marks
from rtspk.features.settings import FrontEnd
from rtspk.features.silero import CLEAR, LIKELY, is_speech
from rtspk.features.vad import Hop, speech_in, stretches
from rtspk.model.speakers import Recording
from rtspk.scoring.recogniser import REFEREE
from rtspk.scoring.scorer import Piece
from rtspk.scoring.stage import Stages
from rtspk.scoring.verdict import NARROW, NOT_SPEECH
from rtspk.stream.segmenter import speech_of

MAX_ENROL_S = 1800.0
PIECE_S = 2.0  # of speech: short enough that most hold one voice, if there are two
REFEREE_PIECES = 8  # more would double the time that training takes, for no gain

Take = list[Piece]
"""The speech in one file."""


def cut(hops: Iterable[Hop]) -> Take:
    return list(map(Piece, stretches(hops, PIECE_S)))


def heard_in(takes: Iterable[Take]) -> float:
    return sum(speech_in(piece) for take in takes for piece in take)


def is_fit(piece: Sequence[Hop]) -> bool:
    """A command is too short for the stricter test."""
    return is_speech(piece, CLEAR if speech_in(piece) >= PIECE_S else LIKELY)


def gather(front_end: FrontEnd, audio: Iterable[Audio]) -> list[Take]:
    takes, heard_s, other_s = [], 0.0, 0.0
    for source in audio:
        clipping, sides, take = ClipMeter(), SideMeter(), Take()

        def tap(samples: Array, meters: Sequence[ClipMeter | SideMeter] = (clipping, sides)) -> None:
            for meter in meters:
                meter.push(samples)

        for hops in stretches(speech_of(source, front_end, tap), PIECE_S):
            if is_fit(hops):
                take.append(Piece(hops))
                heard_s += speech_in(hops)
            else:
                other_s += speech_in(hops)
            if heard_s > MAX_ENROL_S:
                raise EnrolmentError(f"over {MAX_ENROL_S / 60:.0f} minutes of speech; a minute is plenty")
        if take:
            check_clipping(clipping, describe(source))
        if take and sides.differ:
            raise EnrolmentError(f"{describe(source)}: its channels hold two voices, as in a call; give one channel")
        takes += [take] if take else []
    if other_s > max(2 * heard_s, PIECE_S / 2):
        raise EnrolmentError(NOT_SPEECH)
    return takes


def check_clipping(meter: ClipMeter, source: str) -> None:
    if meter.share > MAX_CLIPPED:
        raise EnrolmentError(f"{source}: {meter.share:.1%} of the samples are clipped; lower the gain and record again")


def record(stages: Stages, front_end: FrontEnd, takes: Sequence[Take], bandwidth: str | None = None) -> Recording:
    """Every stage's voice, in each band that the audio has, or is taken to have."""
    wide = [take for take in takes if bandwidth == "wide" or is_wide(take)]
    pieces = {"wide": list(chain(*wide)), "narrow": list(chain(*takes))}
    voices, heard_s = {}, {}
    for role, bands in stages.items():
        for name, band in bands.items():
            if own := pieces[name]:
                sample = own[:: 1 + (len(own) - 1) // REFEREE_PIECES] if role == REFEREE else own
                voices[f"{role}-{name}"] = band.scorer.enrol(sample)
                heard_s[name] = round(heard_in([own]), 2)
    if not voices:
        raise EnrolmentError(NARROW)
    whole = [list(chain(*take)) for take in takes]
    marks = tuple(mark for hops in whole for mark in sparse_marks(hops))
    return Recording(voices, heard_s, marks=marks, spectra=(mean_spectrum(max(whole, key=len), front_end),))


def is_wide(take: Take) -> bool:
    return bandwidth_of(list(chain(*take))) == "wide"
