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

from rtspk.service.access.record import MAX_CODE
from rtspk.service.status import Status

RETRY_S = 1.0
FORGET_S = 10.0  # a half-typed code
HELD_S = 0.5  # some readers repeat a fob for as long as it is near
ENDINGS = re.compile(rb"[\r\n#\x02\x03]")  # 125 kHz modules frame a number with STX and ETX

# linux/input.h
INPUT_EVENT, EV_KEY, EVIOCGRAB = struct.Struct("llHHi"), 1, 0x40044590
KEYS = {
    **dict(enumerate("1234567890", 2)),
    **dict(zip((82, 79, 80, 81, 75, 76, 77, 71, 72, 73), "0123456789", strict=True)),
    **dict(zip((30, 48, 46, 32, 18, 33), "ABCDEF", strict=True)),
    **dict.fromkeys((28, 96), "\n"),
}


def typed(events: bytes) -> bytes:
    presses = (code for *_, kind, code, value in INPUT_EVENT.iter_unpack(events) if (kind, value) == (EV_KEY, 1))
    return "".join(KEYS.get(code, "") for code in presses).encode()


def codes(chunks: Iterator[bytes], clock: Callable[[], float] = time.monotonic) -> Iterator[str]:
    rest, typed_at, last = b"", 0.0, ""
    for chunk in chunks:
        pause_s = clock() - typed_at
        typed_at += pause_s
        *lines, rest = ENDINGS.split((rest if pause_s < FORGET_S else b"") + chunk)
        rest, last = rest[: MAX_CODE + 1], last if pause_s < HELD_S else ""
        for code in filter(None, (line.decode(errors="replace").strip() for line in lines)):
            if code != last:
                yield code
            last = code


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
