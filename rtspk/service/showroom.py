"""`rtspk demo --web`: the real service, on a throwaway model, with the demo's conversation as its microphone."""

import secrets
import socket
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from rtspk import demo
from rtspk.audio import RATE, Array
from rtspk.audio.files import read
from rtspk.audio.pacing import in_blocks
from rtspk.model.model import Model
from rtspk.model.store import Store
from rtspk.service.config import Config, WebConfig


class Loop:
    is_open = True

    def __init__(self) -> None:
        talk = read(demo.CONVERSATION)
        talk = np.resize(talk, len(talk) // (RATE // 10) * (RATE // 10))
        self._blocks = chain.from_iterable(in_blocks(talk, RATE, paced=True) for _ in repeat(None))

    def read(self) -> Array:
        return next(self._blocks)


def prepare(folder: Path, port: int) -> tuple[Config, Path, str]:
    """The settings, the model's path, and a link that logs in."""
    store, password = Store(folder / "demo.rtspk"), secrets.token_urlsafe(12)
    store.replace(demo.enrolled(Model.bundled()))
    store.allow(demo.MEMBERS[0], secrets.token_hex(4), "blue fob")
    (folder / "password").write_text(password)
    with socket.create_server(("127.0.0.1", port)) as probe:
        web = WebConfig(port=probe.getsockname()[1], password_file=folder / "password")
    return Config(name="demo", web=web), store.path, f"http://127.0.0.1:{web.port}/#password={password}"
