"""Shares the service's microphone with `enroll` and `doctor`, through a Unix socket beside the model."""

import os
import select
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rtspk.audio import RATE, Array
from rtspk.audio.microphone import Microphone
from rtspk.audio.raw import Layout, read_raw
from rtspk.errors import MicrophoneError, SettingsError

MAX_CLIENTS = 4
PATIENCE_S = 5


def socket_path(model: Path) -> Path:
    return Path(f"{model.resolve()}.sock")


@contextmanager
def _address(model: Path) -> Iterator[str]:
    """A short way to the socket, since an address holds only 108 bytes."""
    path = socket_path(model)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def connect(model: Path) -> socket.socket | None:
    """To the service that runs this model, if one does."""
    if not socket_path(model).exists():
        return None
    channel = socket.socket(socket.AF_UNIX)
    channel.settimeout(PATIENCE_S)
    try:
        with _address(model) as address:
            channel.connect(address)
    except OSError as error:
        channel.close()
        if isinstance(error, ConnectionRefusedError):  # left by a service that was killed
            return None
        raise MicrophoneError(f"{socket_path(model)}: {error.strerror}; is this user in the service's group?") from None
    return channel


@contextmanager
def live_audio(model: Path, device: str | None) -> Iterator[tuple[str, Iterable[Array]]]:
    """A description and blocks at 16 kHz: from the service if it runs and no other device is named."""
    if device is None and (channel := connect(model)):
        with channel:
            yield "the service's microphone", _received(channel)
    else:
        with Microphone(device) as microphone:
            yield f"'{microphone.device.name}' at {microphone.device.rate} Hz", microphone


def _received(channel: socket.socket) -> Iterator[Array]:
    with suppress(OSError), channel.makefile("rb") as stream:
        yield from read_raw(stream, Layout(RATE, sample_format="f32le"))[1]
    raise MicrophoneError("the service sends no audio; `systemctl status rtspk` says why")


class Tap:
    """The service's end. A client that does not keep up is dropped."""

    def __init__(self, model: Path) -> None:
        self._path = socket_path(model)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if other := connect(model):
            other.close()
            raise SettingsError(f"a service is already running on {model}")
        self._path.unlink(missing_ok=True)
        self._server = socket.socket(socket.AF_UNIX)
        with _address(model) as address:
            self._server.bind(address)
        self._path.chmod(0o660)  # before anyone can connect
        self._server.listen()
        self._server.setblocking(False)
        self._callers = select.poll()
        self._callers.register(self._server)
        self._clients: list[socket.socket] = []

    @property
    def is_shared(self) -> bool:
        return bool(self._clients)

    def send(self, samples: Array) -> None:
        if len(self._clients) < MAX_CLIENTS and self._callers.poll(0):
            with suppress(BlockingIOError):
                self._clients.append(self._server.accept()[0])
        for client in self._clients.copy():
            with suppress(OSError):
                if client.send(samples.tobytes(), socket.MSG_DONTWAIT) == samples.nbytes:
                    continue
            self._clients.remove(client)
            client.close()

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
