"""Reads codes from a serial reader, or from a USB reader or keypad that poses as a keyboard."""

import fcntl
import os
import re
import struct
import termios
import time
import tty
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

from rtspk.model.record import MAX_CODE, could_be_code

RETRY_S = 1.0
FORGET_S = 10.0  # a half-typed code
HELD_S = 2.0  # some readers repeat a fob for as long as it is near
BURST_S = 0.05  # bytes this close together come from one fob, or from one spell of noise on the line
ENDINGS = re.compile(rb"[\r\n#\x02\x03]")  # 125 kHz modules frame a number with STX and ETX

# linux/input.h
INPUT_EVENT, EV_KEY, EVIOCGRAB = struct.Struct("llHHi"), 1, 0x40044590
KEYS = {
    **dict(enumerate("1234567890", 2)),
    **dict(zip((82, 79, 80, 81, 75, 76, 77, 71, 72, 73), "0123456789", strict=True)),
    **dict(zip((30, 48, 46, 32, 18, 33), "ABCDEF", strict=True)),
    **dict.fromkeys((28, 96), "\n"),
}


class Status(Protocol):
    def set(self, part: str, state: str, well: bool = True) -> None: ...


def typed(events: bytes) -> bytes:
    presses = (code for *_, kind, code, value in INPUT_EVENT.iter_unpack(events) if (kind, value) == (EV_KEY, 1))
    return "".join(KEYS.get(code, "") for code in presses).encode()


def codes(chunks: Iterator[bytes], clock: Callable[[], float] = time.monotonic) -> Iterator[str]:
    """At most one from each burst of bytes. What nobody could have as a code is noise, and no claim."""
    rest, read_at, last, last_at, claimed = b"", 0.0, "", 0.0, False
    for chunk in chunks:
        now = clock()
        if now - read_at > BURST_S:
            claimed = False
            if now - read_at > FORGET_S or not _text(rest).isprintable():
                rest = b""
        *lines, rest = ENDINGS.split(rest + chunk)
        rest, read_at = rest[: MAX_CODE + 1], now
        for code in filter(could_be_code, map(_text, lines)):
            if not claimed and (code != last or now - last_at > HELD_S):
                claimed = True
                yield code
            last, last_at = code, now


def _text(line: bytes) -> str:
    return line.decode(errors="surrogateescape").strip()  # a surrogate is not printable


def follow(path: Path, baud: int, status: Status, claim: Callable[[str], None]) -> None:
    """Runs for good, and reopens a reader that was unplugged."""
    while True:
        try:
            if not (path.stat() and (path.is_char_device() or path.is_fifo())):
                raise OSError(0, "not a device or a named pipe")  # a file would repeat its codes
            # A pipe is opened for writing too, so that it outlasts each writer.
            descriptor = os.open(path, os.O_NOCTTY | (os.O_RDWR if path.is_fifo() else os.O_RDONLY))
            try:
                chunks = _prepared(descriptor, path, baud)
                status.set("reader", f"reading {path}")
                for code in codes(chunks):
                    claim(code)
            finally:
                os.close(descriptor)
        except (OSError, termios.error) as error:
            status.set("reader", f"waiting: {path}: {error.args[-1]}", well=False)
        time.sleep(RETRY_S)


def _prepared(descriptor: int, path: Path, baud: int) -> Iterator[bytes]:
    chunks = iter(lambda: os.read(descriptor, 64 * INPUT_EVENT.size), b"")
    if os.isatty(descriptor):
        tty.setraw(descriptor)  # also discards what was sent before the service listened
        settings = termios.tcgetattr(descriptor)
        settings[2] |= termios.CLOCAL
        settings[4] = settings[5] = getattr(termios, f"B{baud}")
        termios.tcsetattr(descriptor, termios.TCSANOW, settings)
    elif path.resolve().parent == Path("/dev/input"):
        fcntl.ioctl(descriptor, EVIOCGRAB, 1)  # or the codes would be typed at the console too
        return map(typed, chunks)
    return chunks
