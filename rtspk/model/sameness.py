"""Keeps two voices from becoming one person."""

import logging
from collections.abc import Sequence
from itertools import chain, compress

import numpy as np

from rtspk.audio import Array
from rtspk.errors import DoubtfulVoiceError, EnrolmentError
from rtspk.features.vad import stretches
from rtspk.model.enrolment import PIECE_S, Take, heard_in, is_wide
from rtspk.model.speakers import Speaker
from rtspk.scoring.embedding import Embedder, cosines
from rtspk.scoring.normaliser import MAX_SPEECH_S
from rtspk.scoring.recogniser import NETWORK, REFEREE, Recogniser
from rtspk.scoring.scorer import Piece
from rtspk.scoring.stage import Evidence, Stage

log = logging.getLogger(__name__)

# Two parts are two voices if they are less alike than this, where 1 is as alike as each is to itself.
# benchmarks/enrolment.py measures both kinds of error.
WITHIN_A_FILE = {"network": 0.65, "ubm": 0.5}
BETWEEN_FILES = {"network": 0.45, "ubm": 0.18}  # which may be from another day, room or microphone
SHORT_FILE, WITHIN_A_SHORT_FILE = 5, 0.5  # under this many pieces
INTRUSION = 0.2  # the share of the speech up to which another voice is left out, and beyond which it is refused
# The log-likelihood ratio below which audio is someone else's, for a command and for a full stretch.
COMMAND_S, STRETCH_S = 1.5, 6.0
UNLIKE = {"network": (-3.5, 0.0), "ubm": (-4.0, -1.5)}
TWIN_TOLERANCE = 1e-4  # a new person is refused wrongly this often, or a little more


def checker(recogniser: Recogniser) -> Stage:
    """The network, if the numbers above were measured on it, and otherwise the GMM-UBM that every model has."""
    if (network := recogniser.stages.get(NETWORK)) and all(b.calibration.is_rehearsed for b in network.bands.values()):
        return network
    return recogniser.stages.get(REFEREE, recogniser.light)


def split(embeddings: Array) -> tuple[Array, float]:
    """The smaller of the two parts that are least alike, as a mask, and their likeness."""
    count, centred = len(embeddings), embeddings - embeddings.mean(axis=0)
    cosines = embeddings @ embeddings.T - np.eye(count)
    order = np.linalg.eigh(centred @ centred.T)[1][:, -1].argsort()
    sums = cosines[np.ix_(order, order)].cumsum(axis=0).cumsum(axis=1)
    sizes, first = np.arange(1, count), sums.diagonal()[:-1]
    across = sums[:-1, -1] - first
    within = (sums[-1, -1] - 2 * across) / (count * (count - 1) - 2 * sizes * (count - sizes))
    likeness = across / (sizes * (count - sizes)) / np.maximum(within, 1e-3)
    size = int(((1 - likeness) * np.sqrt(sizes * (count - sizes))).argmax()) + 1
    return np.isin(range(count), order[:size] if size <= count / 2 else order[size:]), float(likeness[size - 1])


def one_voice(recogniser: Recogniser, takes: Sequence[Take]) -> list[Take]:
    """The takes without any short intrusion. A real mixture is refused."""
    bands = checker(recogniser).bands
    wide = "wide" in bands and (all(map(is_wide, takes)) or "narrow" not in bands)
    scorer = bands["wide" if wide else "narrow"].scorer
    assert isinstance(scorer, Embedder)

    def strays(pieces: Sequence[Piece], least: float) -> list[Piece]:
        if len(pieces) < 4:
            return []
        smaller, likeness = split(np.array(list(map(scorer.embedding_of, pieces))))
        if likeness >= least * len(pieces) / (len(pieces) + 1):  # a few pieces fall apart by chance
            return []
        return [*compress(pieces, smaller), *strays(list(compress(pieces, ~smaller)), least)]

    def without(pieces: Sequence[Piece]) -> list[Take]:
        gone = set(map(id, pieces))
        return list(filter(None, ([piece for piece in take if id(piece) not in gone] for take in takes)))

    if scorer.kind == NETWORK:  # it can tell voices apart in a second, so a short file is cut finer
        for take in (take for take in takes if len(take) < SHORT_FILE):
            finer = list(map(Piece, stretches(chain(*take), PIECE_S / 2)))
            if heard_in([strays(finer, WITHIN_A_SHORT_FILE)]) > (1.5 * INTRUSION) * heard_in([take]):
                raise EnrolmentError("this audio holds more than one voice. Give audio of one person alone")
    others = [piece for take in takes for piece in strays(take, WITHIN_A_FILE[scorer.kind])]
    if len(takes) > 1:
        others += strays(list(chain(*without(others))), BETWEEN_FILES[scorer.kind])
    other_s, heard_s = heard_in([others]), heard_in(takes)
    if other_s > INTRUSION * heard_s:
        raise EnrolmentError(
            f"this audio holds more than one voice: {other_s:.0f} s of its {heard_s:.0f} s of speech are unlike "
            "the rest. Give audio of one person alone"
        )
    if others:
        log.warning("%.0f s of speech sound like someone else, and are left out", other_s)
    return without(others)


def check_new(recogniser: Recogniser, takes: Sequence[Take]) -> None:
    """Two names for one voice would leave both unnamed."""
    if recogniser.names:
        heard = recogniser.identify(_sample(takes), TWIN_TOLERANCE)
        if heard.margin is not None and heard.margin >= 0:
            raise DoubtfulVoiceError(f"this voice is already enrolled, as '{heard.nearest}'; add it to that name")


def twin_of(recogniser: Recogniser, speaker: Speaker) -> str | None:
    """Whose voice someone from another device has, if anyone's."""
    stage = checker(recogniser)
    voices = speaker.voices(next(role for role, own in recogniser.stages.items() if own is stage))
    for group in stage.groups("wide" if "wide" in voices else "narrow"):
        if group.gallery and group.bandwidth in voices:
            raw = cosines(group.gallery, group.scorer.gallery([voices[group.bandwidth]])["voices"][0])
            ratios = group.normaliser.ratios(raw, MAX_SPEECH_S)
            if ratios.max() >= group.normaliser.threshold(MAX_SPEECH_S, TWIN_TOLERANCE / len(stage.names)):
                return stage.names[int(group.places[ratios.argmax()])]
    return None


def is_verified(recogniser: Recogniser, name: str, takes: Sequence[Take], tolerance: float) -> bool:
    """Whether the voice so far confirms the audio. A miss is what a correction is for; another voice is refused."""
    stage, verified_s = checker(recogniser), 0.0
    for hops in (hops for take in takes for hops in stretches(chain(*take), STRETCH_S)):
        evidence = Evidence(stage)
        evidence.add(hops, last=True)
        if not (verdict := evidence.weigh(tolerance / len(stage.names))) or verdict.margin == -np.inf:
            continue
        own, winner = verdict.on(name), verdict.winner
        if own.margin < 0 and winner is not None:
            raise DoubtfulVoiceError(f"this sounds like '{stage.names[winner]}', not like '{name}'")
        if own.scores[0] < np.interp(own.speech_s, (COMMAND_S, STRETCH_S), UNLIKE[evidence.groups[0].scorer.kind]):
            raise DoubtfulVoiceError(f"this does not sound like '{name}'")
        verified_s += own.speech_s * (own.margin >= 0)
    return verified_s >= (1 - INTRUSION) * heard_in(takes)


def _sample(takes: Sequence[Take]) -> Piece:
    """Up to four pieces from all through the audio, which `one_voice` has found to be alike."""
    pieces = list(chain(*takes))
    return Piece(chain(*pieces[:: 1 + (len(pieces) - 1) // 4]))
