"""Timelines and door attempts as other programs read them. A name stays text in every format."""

import csv
import html
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote

from rtspk.errors import SettingsError
from rtspk.events import Segment
from rtspk.model.speakers import shown

UNKNOWN = "unknown"


def label(segment: Segment) -> str:
    return shown(segment.speaker) if segment.speaker else UNKNOWN


def csv_line(cells: Iterable[object]) -> str:
    """A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe comes first."""
    safe = (f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell for cell in cells)
    csv.writer(line := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC, lineterminator="").writerow(safe)
    return line.getvalue()


def _clock(seconds: float, point: str) -> str:
    whole, milliseconds = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"


def _field(text: str) -> str:
    """RTTM is split at spaces, and its readers give quotes and NA a meaning."""
    escaped = re.sub(r"""[\s%"'#;<]""", lambda found: quote(found[0]), text)
    return f"%{ord(text[0]):X}{text[1:]}" if text.lower() in ("na", "n/a", "nan") else escaped


def _rttm(segments: Iterable[Segment], recording: str) -> Iterator[str]:
    for s in segments:
        times = f"{s.start:.2f} {s.end - s.start:.2f}"
        yield f"SPEAKER {_field(recording)} 1 {times} <NA> <NA> {_field(label(s))} <NA> <NA>"


def _srt(segments: Iterable[Segment], _: str) -> Iterator[str]:
    """SRT has no escapes, so signs that it would obey give way to lookalikes."""
    lookalikes = str.maketrans("<>{}\\", "\u2039\u203a\uff5b\uff5d\uff3c")
    for n, s in enumerate(segments, 1):
        yield from (str(n), f"{_clock(s.start, ',')} --> {_clock(s.end, ',')}", label(s).translate(lookalikes), "")


def _vtt(segments: Iterable[Segment], _: str) -> Iterator[str]:
    yield from ("WEBVTT", "")
    for s in segments:
        yield from (f"{_clock(s.start, '.')} --> {_clock(s.end, '.')}", html.escape(label(s), quote=False), "")


def _csv(segments: Iterable[Segment], _: str) -> Iterator[str]:
    yield "start,end,speaker"
    yield from (csv_line((s.start, s.end, label(s))) for s in segments)


def _json(segments: Iterable[Segment], _: str) -> Iterator[str]:
    yield json.dumps([vars(segment) for segment in segments])


TIMELINES: dict[str, Callable[[Iterable[Segment], str], Iterator[str]]] = {
    "rttm": _rttm,
    "srt": _srt,
    "vtt": _vtt,
    "csv": _csv,
    "json": _json,
}


def dated(attempts: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """With local times."""
    return [a | {"at": datetime.fromtimestamp(a["at"]).astimezone().isoformat(timespec="seconds")} for a in attempts]


def attempts_csv(attempts: Sequence[dict[str, Any]]) -> bytes:
    """With a byte-order mark, without which Excel misreads accents."""
    lines = ["at,source,person,score,outcome,reason", *(csv_line(attempt.values()) for attempt in dated(attempts))]
    return "".join(f"{line}\r\n" for line in lines).encode("utf-8-sig")


def moment(text: str | None, end_of_day: bool = False) -> float | None:
    """Seconds since the epoch, from a local date or time. A date alone may stand for the whole of that day."""
    if not text:
        return None
    try:
        return datetime.fromisoformat(text.strip()).timestamp() + 86400 * (end_of_day and len(text.strip()) <= 10)
    except (ValueError, OverflowError):
        raise SettingsError(f"'{text}' is not a date; write it as 2027-01-31, or as 2027-01-31T18:00") from None
