"""Routes for the door's allow-list, lock-outs and log. None opens the door, and none gives out a code."""

from aiohttp import web

from rtspk.access import guard, rules
from rtspk.model.exports import attempts_csv, dated, moment
from rtspk.model.record import Filter
from rtspk.model.store import Store
from rtspk.service.web.calls import HUB, body_json, call, download, flag, number_in, optional_text, text_in
from rtspk.service.web.gate import require_private

routes = web.RouteTableDef()


def _state(store: Store) -> dict[str, object]:
    if not store.record.path.exists():
        return {"allowed": [], "lockouts": []}
    tally, now = store.door().tally(), guard.now()
    waits = ((key, rules.wait_s(tally, key, now)) for key in tally)
    return {
        "allowed": [access._asdict() for access in store.allowed()],
        "lockouts": [{**key._asdict(), "wait_s": round(wait_s)} for key, wait_s in waits if wait_s],
    }


@routes.get("/api/door")
async def state(request: web.Request) -> web.Response:
    return web.json_response(await call(_state, request.app[HUB].store))


@routes.post("/api/door/allowed")
async def allow(request: web.Request) -> web.Response:
    require_private(request)
    fields = await body_json(request)
    code = None if flag(fields, "no_code") else text_in(fields, "code")
    notes = await call(request.app[HUB].store.allow, text_in(fields, "name"), code, optional_text(fields, "label"))
    return web.json_response({"notes": notes})


@routes.delete("/api/door/allowed")
async def revoke(request: web.Request) -> web.Response:
    require_private(request)
    await call(request.app[HUB].store.revoke, text_in(request.query, "name"), request.query.get("label"))
    return web.json_response({})


@routes.delete("/api/door/lockouts")
async def unlock(request: web.Request) -> web.Response:
    require_private(request)
    return web.json_response(
        {"cleared": await call(request.app[HUB].store.unlock, optional_text(request.query, "name"))}
    )


@routes.get("/api/door/log")
async def log(request: web.Request) -> web.Response:
    query, store = request.query, request.app[HUB].store
    person, outcome, since, until = (optional_text(query, key) for key in Filter._fields)
    wanted, as_csv = (
        Filter(person, outcome, moment(since), moment(until, end_of_day=True)),
        query.get("format") == "csv",
    )
    last = number_in(query, "last", 10**6 if as_csv else 50)
    attempts = await call(store.attempts, last, wanted) if store.record.path.exists() else []
    if as_csv:
        return download(await call(attempts_csv, attempts), "rtspk-door-log.csv", "text/csv")
    return web.json_response(await call(dated, attempts))
