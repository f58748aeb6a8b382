"""What a model keeps of a person: a list of recordings, without their audio."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from rtspk.audio import Array
from rtspk.errors import EnrolmentError
from rtspk.features.marks import marks_of
from rtspk.features.vad import Hop
from rtspk.scoring.scorer import Voice

MAX_NAME = 64
MAX_RECORDINGS = 64
FULL_S = 5.0  # of speech: what a voice needs in one band, before it stands in for more in the other
# The words for nobody in the terminal, in MQTT and in Home Assistant.
STATES = ("nobody", "stranger", "unknown", "unavailable", "none", "null", "silence")
_BLANKS = "\u115f\u1160\u3164\uffa0\u2800"  # letters and a symbol that show as nothing


@dataclass(frozen=True, eq=False)
class Recording:
    """One enrolment or correction. `voices` is keyed by a stage's role and a bandwidth, as in `network-wide`."""

    voices: dict[str, Array]
    heard_s: dict[str, float]  # for each bandwidth
    number: int = 1
    at: str | None = None  # ISO 8601, UTC
    source: str = ""
    verified: bool = True  # False if it was added on a person's word, and the voice so far could not confirm it
    replaced: str | None = None  # the enrolment that it ended, if the user insisted on it
    marks: tuple[int, ...] = ()  # checksums by which `evaluate` knows the audio again
    spectra: tuple[tuple[float, ...], ...] = ()  # mean spectra, to the same end

    @property
    def speech_s(self) -> float:
        return max(self.heard_s.values())

    def summary(self) -> dict[str, object]:
        return {"number": self.number, "at": self.at, "speech_s": self.speech_s, "source": self.source}


@dataclass(frozen=True, eq=False)
class Speaker:
    """Access is tied to the `enrolment`, which stays as long as the name surely belongs to the same voice."""

    enrolment: str
    recordings: tuple[Recording, ...]

    @property
    def speech_s(self) -> float:
        return round(sum(recording.speech_s for recording in self.recordings), 2)

    @property
    def confirmed(self) -> "Speaker":
        verified = tuple(recording for recording in self.recordings if recording.verified)
        return self if len(verified) == len(self.recordings) else Speaker(self.enrolment, verified)

    def voices(self, role: str) -> dict[str, Voice]:
        """For each bandwidth that a stage can score them in."""
        found: dict[str, Voice] = {}
        for band in ("narrow", "wide"):
            view = f"{role}-{band}"
            voice = [(r.voices[view], r.heard_s[band]) for r in self.recordings if view in r.voices]
            if voice and (not found or sum(s for _, s in voice) >= min(FULL_S, self.speech_s / 2)):
                found[band] = voice
        return found

    def was_enrolled_from(self, hops: Iterable[Hop]) -> bool:
        """Whether the hops hold an exact copy of some of the enrolment audio."""
        return not {mark for recording in self.recordings for mark in recording.marks}.isdisjoint(marks_of(hops))


def clean_name(name: str) -> str:
    """One spelling for a name, however a keyboard or file system composed its accents."""
    name = unicodedata.normalize("NFC", name).strip()
    unfit = any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in name)
    if unfit or not 0 < len(name) <= MAX_NAME:
        raise EnrolmentError(f"{name[:MAX_NAME]!r} cannot be a name: use 1 to {MAX_NAME} printable characters")
    return name


def looks_like_a_state(name: str) -> bool:
    shown = (c for c in unicodedata.normalize("NFKC", name) if unicodedata.category(c)[0] not in "CMZ")
    return "".join(c for c in shown if c not in _BLANKS).strip("()").casefold() in ("", *STATES)


def new_name(name: str) -> str:
    """A name that may be given to someone."""
    if looks_like_a_state(name := clean_name(name)):
        raise EnrolmentError(f"{name!r} cannot be a name: it would read as nobody speaking, or as a stranger")
    return name


def shown(name: str) -> str:
    """For where a name stands among states. Someone who already has such a name keeps it, in quotes."""
    return f'"{name}"' if looks_like_a_state(name) else name
