"""Routes for what goes on now: the stream of events, and jobs that take a while."""

import asyncio
import json
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from aiohttp import web

from rtspk.audio import Array
from rtspk.errors import DoubtfulVoiceError, MicrophoneError, RtspkError
from rtspk.model.reading import PASSAGE, SPEECH_S, Reading
from rtspk.service.hub import Hub
from rtspk.service.outputs import Message
from rtspk.service.web.calls import HUB, body_json, flag
from rtspk.service.web.gate import Refusal
from rtspk.service.web.people import added_json, guard_addition

MAX_STREAMS, BACKLOG = 16, 256
TICK_S, HEARTBEAT_S, STALL_S = 0.2, 5.0, 10.0
MAX_BARS = 8

routes = web.RouteTableDef()


class CancelledJobError(RtspkError):
    """The user stopped it."""


class Jobs:
    """One at a time, on a thread of its own. `state` is what the page shows of it."""

    def __init__(self) -> None:
        self.state: dict[str, Any] | None = None
        self.cancelled = False

    def start(
        self, details: dict[str, Any], work: Callable[[Callable[[float], None]], dict[str, Any]]
    ) -> dict[str, Any]:
        """`work` is given a function that takes its progress, from 0 to 1."""
        if self.state and self.state["running"]:
            raise Refusal(409, f"a {self.state['kind']} is in progress; wait for it, or cancel it")
        state = {**details, "id": time.time_ns() // 10**6, "running": True, "progress": 0.0}
        self.state, self.cancelled = state, False

        def report(share: float) -> None:
            self.check()
            self.state = {**state, "progress": round(share, 2)}

        def run() -> None:
            try:
                outcome = {"result": work(report)}
            except Exception as error:  # the page must hear of it, whatever it is
                outcome = {"error": str(error), "can_force": isinstance(error, DoubtfulVoiceError)}  # type: ignore[dict-item]
            self.state = {**state, **outcome, "running": False}

        threading.Thread(target=run, daemon=True).start()
        return state

    def check(self) -> None:
        if self.cancelled:
            raise CancelledJobError("cancelled")


JOBS = web.AppKey("jobs", Jobs)


@contextmanager
def microphone(hub: Hub) -> Iterator[Iterator[Array]]:
    """The service's audio, from now on. A listener that falls half a minute behind loses some."""
    heard: queue.Queue[Array] = queue.Queue(300)

    def keep(samples: Array) -> None:
        with suppress(queue.Full):
            if len(samples):
                heard.put_nowait(samples)

    def blocks() -> Iterator[Array]:
        with suppress(queue.Empty):
            while hub.has_microphone:
                yield heard.get(timeout=3)
        raise MicrophoneError("the service has no microphone")

    hub.audio_listeners.add(keep)
    try:
        yield blocks()
    finally:
        hub.audio_listeners.discard(keep)


@routes.post("/api/reading")
async def start_reading(request: web.Request) -> web.Response:
    hub, jobs, fields = request.app[HUB], request.app[JOBS], await body_json(request)
    name = await guard_addition(request, fields)
    if not hub.has_microphone:
        raise MicrophoneError("the service has no microphone; upload a recording instead")

    def checked(blocks: Iterator[Array]) -> Iterator[Array]:
        for block in blocks:
            jobs.check()
            yield block

    def work(report: Callable[[float], None]) -> dict[str, Any]:
        with microphone(hub) as blocks:
            reading = Reading(hub.store.load_or_bundled(), checked(blocks))
            for seconds, _ in enumerate(reading, 1):
                report(seconds / SPEECH_S)
        return added_json(hub.store.learn(name, [reading.take], "the microphone", flag(fields, "force")))

    return web.json_response(jobs.start({"kind": "reading", "name": name, "passage": PASSAGE}, work), status=202)


@routes.get("/api/job")
async def job(request: web.Request) -> web.Response:
    return web.json_response(request.app[JOBS].state)


@routes.delete("/api/job")
async def cancel(request: web.Request) -> web.Response:
    request.app[JOBS].cancelled = True
    return web.json_response({})


def _now(hub: Hub, jobs: Jobs, samples: Array | None) -> dict[str, Any]:
    verdict, bars = hub.verdict, []
    for n in sorted((-verdict.scores).argsort()[:MAX_BARS]) if verdict else ():
        assert verdict
        needs = round(float(verdict.thresholds[n]), 1) if math.isfinite(verdict.thresholds[n]) else None
        bars.append({"name": verdict.names[n], "score": round(float(verdict.scores[n]), 1), "needs": needs})
    level_db = round(20 * math.log10(max(float(samples.std()), 1e-5))) if samples is not None and len(samples) else None
    return {
        "level_db": level_db if hub.has_microphone else None,
        "speaking": hub.speaking,
        "scores": bars,
        "job": jobs.state,
        "version": hub.store.version,
    }


@routes.get("/api/events")
async def events(request: web.Request) -> web.StreamResponse:
    """Server-sent events. With `live`, the level and scores come too, five times a second."""
    hub, loop, is_live = request.app[HUB], asyncio.get_running_loop(), flag(request.query, "live")
    if len(hub.event_listeners) >= MAX_STREAMS:
        raise Refusal(503, f"{MAX_STREAMS} pages or streams are open, which is the most")
    waiting: asyncio.Queue[Message] = asyncio.Queue(BACKLOG)
    latest: list[Array | None] = [None]

    def on_event(message: Message) -> None:
        loop.call_soon_threadsafe(lambda: None if waiting.full() else waiting.put_nowait(message))

    def on_audio(samples: Array) -> None:
        latest[0] = samples

    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    hub.event_listeners.add(on_event)
    hub.audio_listeners.add(on_audio)
    try:
        with suppress(OSError):
            await response.prepare(request)
            text = ": open\n\n"
            while True:
                await asyncio.wait_for(response.write(text.encode()), STALL_S)
                try:
                    message = await asyncio.wait_for(waiting.get(), TICK_S if is_live else HEARTBEAT_S)
                    text = f"data: {json.dumps(message)}\n\n"
                except TimeoutError:
                    text = (
                        f"event: live\ndata: {json.dumps(_now(hub, request.app[JOBS], latest[0]))}\n\n"
                        if is_live
                        else ":\n\n"
                    )
    finally:
        hub.event_listeners.discard(on_event)
        hub.audio_listeners.discard(on_audio)
        if request.transport:
            request.transport.abort()
    return response
