"""Failures that a user can mend. Each message is one line that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class RtspkError(Exception):
    """The base of every error that rtspk raises on purpose."""


class AudioError(RtspkError):
    """Audio that cannot be read or used."""


class MicrophoneError(RtspkError):
    """A microphone that is missing or was lost."""


class MicrophoneFrozenError(MicrophoneError):
    """A microphone that claims to run and delivers nothing. Closing it may hang."""


class ModelError(RtspkError):
    """A model that cannot be opened, written or used as asked."""


class EnrolmentError(RtspkError):
    """A name or audio that enrolment refuses."""


class DoubtfulVoiceError(EnrolmentError):
    """Audio that seems to be someone else's. It is enrolled only if the user insists."""


class RecordError(RtspkError):
    """The door record cannot be read or written, so nothing may open."""


class SettingsError(RtspkError):
    """An option, a configuration or an installation that cannot work."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turns a failed import into advice."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"in rtspk's source folder, run: pip install -e '.[{extra}]'"
        raise SettingsError(f"this needs the '{extra}' extra ({error.name} is missing); {advice}") from None


def printable(text: object) -> str:
    """The text on one line, with anything that a terminal would act on written as an escape."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))
