"""Routes for the device itself: its health, the doctor's checks, the tolerance and the network's download."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from aiohttp import web

from rtspk.errors import MicrophoneError, ModelError
from rtspk.model.model import Model
from rtspk.service.doctor import Finding, first_seconds, model_findings, sound_findings
from rtspk.service.hub import Hub
from rtspk.service.web.calls import HUB, body_json, call
from rtspk.service.web.gate import Refusal, is_private
from rtspk.service.web.live import JOBS, microphone

T = TypeVar("T")

LISTEN_S = 4.0

routes = web.RouteTableDef()


@routes.get("/api/health")
async def health(request: web.Request) -> web.Response:
    hub, model = request.app[HUB], None
    with suppress(ModelError):  # its state says why
        model = await call(hub.model)
    parts = {part: {"state": state, "well": well} for part, (state, well) in hub.status.parts().items()}
    return web.json_response(
        {
            "well": all(part["well"] for part in parts.values()),
            "device": hub.config.name,
            "parts": parts,
            "model": model and {"network": model.network, "people": len(model.speakers), "tolerance": model.tolerance},
            "tolerance_is_fixed": hub.config.tolerance is not None,
            "microphone": hub.has_microphone,
            "door": hub.config.door is not None or hub.store.record.path.exists(),
            "private": is_private(request),
        }
    )


def _examine(hub: Hub) -> list[Finding]:
    heard: list[Finding] = []
    if hub.config.microphone is not False:
        try:
            with microphone(hub) as blocks:
                heard += sound_findings(first_seconds(blocks, LISTEN_S))
        except MicrophoneError as error:
            heard.append(Finding("microphone", str(error), "plug one in, or name it with `microphone` in the settings"))
    return [*model_findings(hub.store.path), *heard]


@routes.post("/api/doctor")
async def doctor(request: web.Request) -> web.Response:
    return web.json_response([finding._asdict() for finding in await call(_examine, request.app[HUB])])


@routes.put("/api/tolerance")
async def set_tolerance(request: web.Request) -> web.Response:
    hub, share = request.app[HUB], (await body_json(request)).get("tolerance")
    if not isinstance(share, float):
        raise Refusal(400, "'tolerance' must be a number: 0.01 is 1%")
    if hub.config.tolerance is not None:
        raise Refusal(409, "the service's settings fix the tolerance; change it there")
    await call(hub.store.set_tolerance, share)
    return web.json_response({"tolerance": share})


@routes.post("/api/network")
async def get_network(request: web.Request) -> web.Response:
    store = request.app[HUB].store
    await call(store.check_replaceable, set(), False)

    def work(report: Callable[[float], None]) -> dict[str, Any]:
        def progress(steps: Iterable[T], label: str, total: int) -> Iterator[T]:
            for n, step in enumerate(steps):
                report(n / total)
                yield step

        model = Model.with_network(progress=progress)
        model.tolerance = store.load_or_bundled().tolerance
        store.replace(model)
        return {}

    return web.json_response(request.app[JOBS].start({"kind": "download"}, work), status=202)
