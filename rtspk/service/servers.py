"""Runs the web and Wyoming servers on a thread of their own, so that nothing of theirs holds up the microphone."""

import asyncio
import threading
from contextlib import AsyncExitStack, suppress

from rtspk.errors import needs_extra
from rtspk.service.hub import Hub

STOP_S = 0.5


class Servers:
    def __init__(self, hub: Hub) -> None:
        self._hub, self._loop, self._open = hub, asyncio.new_event_loop(), AsyncExitStack()

    def start(self) -> None:
        """Returns once they listen, and raises if one cannot."""
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        with needs_extra("device"):
            asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()

    def stop(self) -> None:
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(self._open.aclose(), self._loop).result(STOP_S)

    async def _start(self) -> None:
        config = self._hub.config
        if config.web:
            from rtspk.service.web.server import serving

            await self._open.enter_async_context(serving(self._hub, config.web))
        if config.wyoming:
            from rtspk.service.wyoming.proxy import proxying

            await self._open.enter_async_context(proxying(self._hub, config.wyoming))
