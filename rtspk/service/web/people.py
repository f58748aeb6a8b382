"""Routes that identify, and that change who is enrolled. A name is never part of a path, since it may hold anything."""

import io
from collections.abc import Iterator
from datetime import date
from typing import Any

from aiohttp import web

from rtspk.errors import AudioError
from rtspk.events import Identification, as_json
from rtspk.features.vad import Hop
from rtspk.model.store import Added
from rtspk.service.hub import Hub
from rtspk.service.web.calls import (
    HUB,
    Upload,
    body_json,
    call,
    download,
    flag,
    number_in,
    optional_text,
    text_in,
    upload,
)
from rtspk.service.web.gate import Refusal, require_private

MAX_CLIP_S = 600

routes = web.RouteTableDef()


async def guard_door(request: web.Request, name: str) -> None:
    if await call(request.app[HUB].store.is_allowed, name):
        require_private(request)


async def guard_addition(request: web.Request, fields: Any) -> str:
    """The name that is to be added to."""
    model = await call(request.app[HUB].store.load_or_bundled)
    if (name := model.known_or_new(text_in(fields, "name"))) not in model.speakers and not flag(fields, "consent"):
        raise Refusal(400, f"a voiceprint is biometric data: confirm that {name} has agreed, with 'consent'")
    await guard_door(request, name)
    return name


def added_json(added: Added) -> dict[str, Any]:
    return {"name": added.name, "is_new": added.is_new, "recording": added.recording.summary(), "notes": added.notes()}


def _judge(hub: Hub, audio: Upload, claim: str | None) -> Identification:
    model = hub.model()
    model.require_speakers()

    def hops() -> Iterator[Hop]:
        for hop in model.hops(audio):
            if hop.start > MAX_CLIP_S:
                raise AudioError(f"a clip lasts at most {MAX_CLIP_S // 60} minutes")
            yield hop

    return model.recogniser.identify(hops(), model.tolerance, None if claim is None else model.enrolled(claim))


@routes.post("/api/identify")
async def identify(request: web.Request) -> web.Response:
    async with upload(request) as audio:
        return web.json_response(as_json(await call(_judge, request.app[HUB], audio, None)))


@routes.post("/api/verify")
async def verify(request: web.Request) -> web.Response:
    claim = text_in(request.query, "name")
    async with upload(request) as audio:
        heard = await call(_judge, request.app[HUB], audio, claim)
    return web.json_response({"claim": claim, "accepted": heard.speaker is not None, **as_json(heard)})


@routes.get("/api/people")
async def people(request: web.Request) -> web.Response:
    hub = request.app[HUB]
    speakers = (await call(hub.model)).speakers if hub.store.path.exists() else {}
    return web.json_response(
        [
            {"name": name, "speech_s": speaker.speech_s, "recordings": [r.summary() for r in speaker.recordings]}
            for name, speaker in speakers.items()
        ]
    )


@routes.post("/api/people")
async def enroll(request: web.Request) -> web.Response:
    name, source = await guard_addition(request, request.query), optional_text(request.query, "source")
    async with upload(request) as audio:
        store, force = request.app[HUB].store, flag(request.query, "force")
        added = await call(store.enroll, name, audio, force=force, source=(source or "an upload")[:100])
    return web.json_response(added_json(added))


@routes.delete("/api/people")
async def forget(request: web.Request) -> web.Response:
    await guard_door(request, name := text_in(request.query, "name"))
    return web.json_response(
        {"name": await call(request.app[HUB].store.forget, name, number_in(request.query, "recording"))}
    )


@routes.post("/api/rename")
async def rename(request: web.Request) -> web.Response:
    fields = await body_json(request)
    await guard_door(request, text_in(fields, "old"))  # or an upload to a new name could be steered onto theirs
    return web.json_response(
        {"name": await call(request.app[HUB].store.rename, text_in(fields, "old"), text_in(fields, "new"))}
    )


@routes.get("/api/backup")
async def backup(request: web.Request) -> web.Response:
    store, names, file = request.app[HUB].store, request.query.getall("name", []), io.BytesIO()
    door = not (names or flag(request.query, "voices_only"))
    if door and store.record.path.exists():  # it holds the hashes of the codes
        require_private(request)
    await call(store.backup, file, names, door)
    return download(file.getvalue(), f"rtspk-{date.today()}.backup", "application/zip")


@routes.post("/api/restore")
async def restore(request: web.Request) -> web.Response:
    require_private(request)
    async with upload(request) as file:
        names, force = request.query.getall("name", []), flag(request.query, "force")
        restored = await call(request.app[HUB].store.restore, file, names, force)
    return web.json_response({"names": restored.names, "notes": restored.sentences()})


@routes.get("/api/turns")
async def turns(request: web.Request) -> web.Response:
    return web.json_response([turn.summary() for turn in request.app[HUB].turns.newest_first()])


@routes.post("/api/turns/{id}/speaker")
async def teach(request: web.Request) -> web.Response:
    hub, fields = request.app[HUB], await body_json(request)
    name = await guard_addition(request, fields)
    added = await call(hub.turns.teach, hub.store, request.match_info["id"], name, flag(fields, "force"))
    return web.json_response(added_json(added))


@routes.delete("/api/turns/{id}/speaker")
async def undo(request: web.Request) -> web.Response:
    hub = request.app[HUB]
    taught = hub.turns.find(request.match_info["id"]).taught
    if taught and (name := await call(hub.store.holder_of, taught)):
        await guard_door(request, name)
    await call(hub.turns.undo, hub.store, request.match_info["id"])
    return web.json_response({})
