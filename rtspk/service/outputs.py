"""Outputs that can neither hold up the audio nor grow without bound."""

import logging
import os
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

from rtspk.service.status import Status

T = TypeVar("T")
Message = Mapping[str, Any]

BACKLOG = 64
COMMAND_S = 10


class Outlet(Generic[T]):
    """Hands items to a thread. If that falls behind, the oldest are dropped, and `on_drop` is told."""

    def __init__(self, deliver: Callable[[T], object], on_drop: Callable[[], None] = lambda: None) -> None:
        self._deliver, self._on_drop = deliver, on_drop
        self._items: deque[T] = deque(maxlen=BACKLOG)
        self._changed = threading.Condition()
        self._busy = False
        threading.Thread(target=self._run, daemon=True).start()

    def put(self, item: T) -> None:
        with self._changed:
            dropped = len(self._items) == BACKLOG
            self._items.append(item)
            self._changed.notify_all()
        if dropped:
            self._on_drop()

    def drain(self, timeout_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not (self._items or self._busy), timeout_s)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._busy = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._items)
                self._busy, item = True, self._items.popleft()
            self._deliver(item)


def lines_to(descriptor: int) -> Outlet[str]:
    descriptor = os.dup(descriptor)  # sounddevice points stderr at /dev/null whenever PortAudio starts

    def write(line: str) -> None:
        try:
            os.write(descriptor, f"{line}\n".encode(errors="backslashreplace"))
        except OSError:  # nobody reads it any more; the other outputs go on
            return

    return Outlet(write)


class LogHandler(logging.Handler):
    def __init__(self, outlet: Outlet[str]) -> None:
        super().__init__()
        self._outlet = outlet

    def emit(self, record: logging.LogRecord) -> None:
        self._outlet.put(self.format(record))


def _run_whole(words: Sequence[str], environment: Mapping[str, str]) -> None:
    """In a process group of its own, so that a command that takes too long is stopped with its children."""
    with subprocess.Popen(words, env=environment, stdin=subprocess.DEVNULL, stdout=2, process_group=0) as process:
        try:
            if process.wait(COMMAND_S):
                raise subprocess.CalledProcessError(process.returncode, words)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise


def command_outlet(words: Sequence[str], status: Status) -> Outlet[Message]:
    """Runs the command for each event, one at a time, without a shell. Values travel in the environment."""

    def run(message: Message) -> None:
        values = {f"RTSPK_{key.upper()}": "" if value is None else str(value) for key, value in message.items()}
        environment = {key: value for key, value in os.environ.items() if key != "NOTIFY_SOCKET"} | values
        try:
            _run_whole(words, environment)
            status.set("command", "working")
        except (OSError, subprocess.SubprocessError) as error:
            status.set("command", str(error), well=False)

    return Outlet(run, lambda: status.set("command queue", "the command is too slow; events were dropped", well=False))
