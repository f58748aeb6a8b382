"""What the API's routes share: reading a request, and calling the store off the server's thread."""

import asyncio
import io
import json
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeVar

from aiohttp import web

from rtspk.service.hub import Hub
from rtspk.service.web.gate import Refusal

T = TypeVar("T")

HUB = web.AppKey("hub", Hub)
MAX_JSON, MAX_UPLOAD = 4096, 64 << 20
UPLOAD_BUDGET = 128 << 20  # for all the uploads in hand
STALL_S, UPLOAD_S = 10.0, 300.0

_workers = ThreadPoolExecutor(3)


async def call(work: Callable[..., T], *arguments: Any, **keywords: Any) -> T:
    return await asyncio.get_running_loop().run_in_executor(_workers, partial(work, *arguments, **keywords))


class Upload(io.BytesIO):
    name = "the upload"
    in_hand = 0  # bytes, of all uploads


@asynccontextmanager
async def upload(request: web.Request, limit: int = MAX_UPLOAD) -> AsyncIterator[Upload]:
    """The body, in memory: no audio reaches the disk."""
    too_large = Refusal(413, f"this takes at most {f'{limit >> 20} MiB' if limit >> 20 else f'{limit} bytes'}")
    if (request.content_length or 0) > limit:
        raise too_large
    body, size = Upload(), 0
    try:
        try:
            async with asyncio.timeout(UPLOAD_S if limit > MAX_JSON else STALL_S):
                while chunk := await asyncio.wait_for(request.content.readany(), STALL_S):
                    size, Upload.in_hand = size + len(chunk), Upload.in_hand + len(chunk)
                    if size > limit:
                        raise too_large
                    if size > MAX_JSON and Upload.in_hand > UPLOAD_BUDGET:
                        raise Refusal(503, "too many uploads at once; try again")
                    body.write(chunk)
        except (OSError, web.RequestPayloadError):
            raise Refusal(408, "the upload stalled or broke off") from None
        body.seek(0)
        yield body
    finally:
        Upload.in_hand -= size


async def body_json(request: web.Request) -> dict[str, Any]:
    async with upload(request, MAX_JSON) as body:
        try:
            return dict(json.load(body).items())
        except (ValueError, AttributeError, RecursionError):
            raise Refusal(400, "the body must be a JSON object") from None


def text_in(fields: Any, key: str) -> str:
    if not isinstance(value := fields.get(key), str):
        raise Refusal(400, f"'{key}' must be given, as text")
    return value


def optional_text(fields: Any, key: str) -> str | None:
    return text_in(fields, key) if fields.get(key) not in (None, "") else None


def flag(fields: Any, key: str) -> bool:
    return fields.get(key) in (True, "1", "true")


def number_in(fields: Any, key: str, default: int | None = None) -> int | None:
    if (text := fields.get(key)) is None:
        return default
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise Refusal(400, f"'{key}' must be a whole number")
    return int(text)


def download(content: bytes, name: str, kind: str) -> web.Response:
    return web.Response(
        body=content, content_type=kind, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )
