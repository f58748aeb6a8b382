"""Wyoming's events on a connection whose other end may send anything."""

import asyncio
from urllib.parse import urlsplit

from wyoming.event import Event, async_read_event, async_write_event

MAX_EVENT_BYTES = 1 << 20


class WireError(Exception):
    """The other end has gone, stalled, or does not speak Wyoming."""


def address_of(uri: str) -> tuple[str, int]:
    parts = urlsplit(uri)
    return parts.hostname or "", parts.port or 0


class Wire:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def to(cls, uri: str, timeout_s: float) -> "Wire":
        try:
            return cls(*await asyncio.wait_for(asyncio.open_connection(*address_of(uri)), timeout_s))
        except (OSError, ValueError) as error:
            raise WireError(f"cannot be reached ({str(error) or 'it does not answer'})") from None

    async def read(self, timeout_s: float) -> Event:
        try:
            async with asyncio.timeout(timeout_s):
                event = await async_read_event(self)  # type: ignore[arg-type]
        except TimeoutError:
            raise WireError(f"sent nothing for {timeout_s:g} s") from None
        except (OSError, EOFError, LookupError, TypeError, AttributeError, RecursionError):
            event = None
        if event is None or not isinstance(event.data, dict):
            raise WireError("closed the connection, or does not speak Wyoming")
        return event

    async def write(self, event: Event, timeout_s: float = 5) -> None:
        try:
            async with asyncio.timeout(timeout_s):
                await async_write_event(event, self._writer)
        except (OSError, UnicodeError):
            raise WireError("takes nothing more") from None

    def close(self) -> None:
        self._writer.close()

    # What the `wyoming` package reads through. It would believe any length that a header gives.

    async def readline(self) -> bytes:
        return await self._reader.readline()

    async def readexactly(self, size: int) -> bytes:
        if size > MAX_EVENT_BYTES:
            raise ValueError(size)
        return await self._reader.readexactly(size)
