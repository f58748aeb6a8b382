"""Reports each change of state once, to the log and to systemd."""

import logging
import os
import socket
import time
from contextlib import suppress

from rtspk.errors import printable

log = logging.getLogger(__name__)


def notify(message: str) -> None:
    """sd_notify(3). Does nothing outside systemd, and never waits."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.sendto(message.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)


class Status:
    """The state of each part, and whether it is well."""

    def __init__(self) -> None:
        self._parts: dict[str, tuple[str, bool]] = {}
        self._feed_every_s = min(1.0, int(os.environ.get("WATCHDOG_USEC", 10**7)) / 4e6)
        self._fed_at = -self._feed_every_s

    def set(self, part: str, state: str, well: bool = True) -> None:
        if self._parts.get(part) != (state, well):
            self._parts[part] = state, well
            log.log(logging.INFO if well else logging.WARNING, "%s: %s", part, state)
            summary = "; ".join(f"{name}: {text}" for name, (text, _) in self.parts().items())
            notify(f"STATUS={printable(summary)}")

    def parts(self) -> dict[str, tuple[str, bool]]:
        return self._parts.copy()

    def feed_watchdog(self) -> None:
        if time.monotonic() > self._fed_at + self._feed_every_s:
            self._fed_at = time.monotonic()
            notify("WATCHDOG=1")
