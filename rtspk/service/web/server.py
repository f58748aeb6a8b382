"""Serves the page and the API, within limits."""

import asyncio
import logging
import ssl
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from rtspk.errors import DoubtfulVoiceError, RtspkError, SettingsError
from rtspk.service.config import WebConfig, web_password
from rtspk.service.hub import Hub
from rtspk.service.web import device, door, live, people
from rtspk.service.web.calls import HUB, body_json, text_in
from rtspk.service.web.gate import Gate, Refusal

log = logging.getLogger(__name__)

PAGE = Path(__file__).parent / "page"
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
MAX_CONNECTIONS, MAX_FROM_ONE = 128, 48
IDLE_S = 10.0  # for a connection with no request in hand
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Connections:
    """aiohttp limits neither their number nor the time that a client may take over its headers."""

    def __init__(self) -> None:
        self._deadlines: dict[web.RequestHandler, asyncio.TimerHandle | None] = {}

    def admit(self, server: web.Server) -> web.RequestHandler:
        handler = server()
        self.rest(handler)
        asyncio.get_running_loop().call_later(0.01, self._enforce, handler)
        return handler

    def work(self, handler: web.RequestHandler) -> None:
        if timer := self._deadlines.get(handler):
            timer.cancel()

    def rest(self, handler: web.RequestHandler) -> None:
        self._deadlines[handler] = asyncio.get_running_loop().call_later(IDLE_S, self._close, handler)

    def _enforce(self, handler: web.RequestHandler) -> None:
        peers = {h: (h.transport.get_extra_info("peername") or ("",))[0] for h in self._deadlines if h.transport}
        if handler in peers and (
            len(peers) > MAX_CONNECTIONS or Counter(peers.values())[peers[handler]] > MAX_FROM_ONE
        ):
            self._close(handler)

    def _close(self, handler: web.RequestHandler) -> None:
        self.work(handler)
        self._deadlines.pop(handler, None)
        handler.force_close()


def application(hub: Hub, gate: Gate, connections: Connections) -> web.Application:
    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        connections.work(request.protocol)
        try:
            gate.check_origin(request)
            if request.path.startswith("/api/") and request.path != "/api/login":
                gate.authenticate(request)
            return await handler(request)
        except Refusal as refusal:
            return web.json_response({"error": str(refusal)}, status=refusal.status)
        except DoubtfulVoiceError as error:
            return web.json_response({"error": str(error), "can_force": True}, status=409)
        except RtspkError as error:
            return web.json_response({"error": str(error)}, status=400)
        except web.HTTPException as error:
            return web.json_response({"error": error.reason.lower()}, status=error.status)
        except Exception as error:
            log.warning("web: %s %s failed: %r", request.method, request.path, error)
            return web.json_response({"error": f"rtspk failed: {error!r}"}, status=500)
        finally:
            connections.rest(request.protocol)

    async def log_in(request: web.Request) -> web.Response:
        gate.check_password(request, text_in(await body_json(request), "password"))
        return web.json_response({"token": gate.new_token()})

    async def page(request: web.Request) -> web.Response:
        if not (path := files.get(request.match_info["file"] or "index.html")):
            raise web.HTTPNotFound
        return web.Response(body=path.read_bytes(), content_type=TYPES[path.suffix], charset="utf-8")

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    files = {path.name: path for path in PAGE.iterdir() if path.suffix in TYPES}
    app = web.Application(middlewares=[guarded])
    app[HUB], app[live.JOBS] = hub, live.Jobs()
    for routes in (people.routes, live.routes, door.routes, device.routes):
        app.add_routes(routes)
    app.add_routes([web.post("/api/login", log_in), web.get("/{file:[^/]*}", page)])
    app.on_response_prepare.append(add_headers)
    return app


def _tls(config: WebConfig) -> ssl.SSLContext | None:
    if not config.cert_file:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(config.cert_file, config.key_file, password="")
    except OSError as error:
        raise SettingsError(f"'web.cert_file' and 'web.key_file' cannot be used: {error.strerror or error}") from None
    return context


@asynccontextmanager
async def serving(hub: Hub, config: WebConfig) -> AsyncIterator[None]:
    connections, tls, quiet = Connections(), _tls(config), logging.Logger("aiohttp", logging.CRITICAL)
    app = application(hub, Gate(web_password(config), config.host), connections)
    runner = web.AppRunner(app, access_log=None, logger=quiet, auto_decompress=False)
    await runner.setup()
    handlers = runner.server
    assert handlers
    try:
        server = await asyncio.get_running_loop().create_server(
            lambda: connections.admit(handlers),
            config.host,
            config.port,
            ssl=tls,
            ssl_handshake_timeout=IDLE_S if tls else None,
        )
    except OSError as error:
        raise SettingsError(f"[web] cannot listen on {config.host}:{config.port}: {error.strerror}") from None
    hub.status.set("web", f"serving {'https' if tls else 'http'}://{config.host}:{config.port}")
    try:
        yield
    finally:
        server.close()
