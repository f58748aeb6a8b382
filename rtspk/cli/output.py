"""Prints results on stdout, and progress and problems on stderr."""

import json
import logging
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from rtspk.errors import printable

if TYPE_CHECKING:
    from rtspk.events import Event, Identification

T = TypeVar("T")

REJECTED, ERROR = 1, 2


class LogFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        kind = "warning: " if record.levelno == logging.WARNING else ""
        return f"rtspk: {kind}{printable(record.getMessage())}"


def say(text: object = "") -> None:
    write_line(printable(text))


def say_json(value: object) -> None:
    write_line(json.dumps(value))


def write_line(line: str, encoding: str | None = None) -> None:
    """`encoding` is for a file format that has its own."""
    write((line + "\n").encode(encoding or sys.stdout.encoding, "backslashreplace"))


def write(content: bytes) -> None:
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise ReaderGoneError from None


class ReaderGoneError(Exception):
    """Stdout was closed. Not an OSError, which Typer would turn into an exit code of its own."""


def complain(problem: object) -> int:
    print(f"rtspk: error: {printable(problem)}", file=sys.stderr, flush=True)
    return ERROR


def why(result: "Event | Identification") -> str:
    """The reason for no name, with who came nearest and by how much they fell short."""
    if result.nearest is None or result.margin is None:
        return result.reason or ""
    return f"{result.reason}; nearest is {result.nearest}, margin {result.margin:+.1f}"


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[printable(cell) for cell in row] for row in (columns, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def progress(steps: Iterable[T], label: str, total: int) -> Iterable[T]:
    """A bar on a terminal; elsewhere, one line."""
    if not sys.stderr.isatty():
        print(f"{label}...", file=sys.stderr, flush=True)
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, f"{label:24}", total, console=Console(stderr=True))
