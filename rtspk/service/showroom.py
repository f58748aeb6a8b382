"""`rtspk demo --web`: the real service, on a throwaway model, with the demo's conversation as its microphone."""

import secrets
import socket
import time
from pathlib import Path

from rtspk import demo
from rtspk.audio import RATE, Array
from rtspk.audio.files import read
from rtspk.model.model import Model
from rtspk.model.store import Store
from rtspk.service.config import Config, WebConfig


class Loop:
    is_open = True

    def __init__(self) -> None:
        self._talk, self._began, self._taken = read(demo.CONVERSATION), time.monotonic(), 0

    def read(self) -> Array:
        time.sleep(0.1)
        taken, self._taken = self._taken, round((time.monotonic() - self._began) * RATE)
        return self._talk.take(range(max(taken, self._taken - RATE), self._taken), mode="wrap")


def prepare(folder: Path, port: int) -> tuple[Config, Path, str]:
    """The settings, the model's path, and a link that logs in."""
    store, password = Store(folder / "demo.rtspk"), secrets.token_urlsafe(12)
    store.replace(demo.enrolled(Model.bundled()))
    store.allow(demo.MEMBERS[0], secrets.token_hex(4), "blue fob")
    (folder / "password").write_text(password)
    with socket.create_server(("127.0.0.1", port)) as probe:
        web = WebConfig(port=probe.getsockname()[1], password_file=folder / "password")
    return Config(name="demo", web=web), store.path, f"http://127.0.0.1:{web.port}/#password={password}"
