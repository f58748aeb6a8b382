"""serve and doctor."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

from typer import Exit, Option

from rtspk.cli.options import ConfigFile, Device, Json, ModelFile, model_path
from rtspk.cli.output import ERROR, REJECTED, LogFormat, say, say_json
from rtspk.errors import needs_extra

if TYPE_CHECKING:
    from rtspk.service.capture import Source
    from rtspk.service.config import Config


def serve(
    config: ConfigFile = None,
    model: ModelFile = None,
    check: Annotated[bool, Option("--check", help="Only check the settings, and print them.")] = False,
    release: Annotated[bool, Option("--release", help="Only switch the door's relay off.")] = False,
) -> None:
    """Listen for good: for MQTT, a web page, Home Assistant's voice or a door."""
    from rtspk.service.config import as_lines, check_files, load_config

    if release:
        _release(config)
        return
    settings = load_config(config)
    if not check:
        _run(settings, model_path(model or settings.model))
    check_files(settings)
    for line in as_lines(replace(settings, model=model_path(model or settings.model))):
        say(line)


def _release(config: Path | None) -> None:
    from rtspk.service.salvage import relay_in

    if relay := relay_in(config):
        with needs_extra("device"):
            from rtspk.access import pins

        _held = pins.release(*relay)
        os._exit(0)  # gpiozero's clean-up would let the pin float


def _run(
    settings: "Config", model: Path, source: "Source | None" = None, after: Callable[[], None] = lambda: None
) -> NoReturn:
    from rtspk.service.loop import Service
    from rtspk.service.outputs import LogHandler, lines_to

    lines, logger = lines_to(2), logging.getLogger("rtspk")
    logger.handlers = [LogHandler(lines)]
    logger.handlers[0].setFormatter(LogFormat())
    logger.setLevel(logging.INFO)
    well = Service(settings, model, source).run()
    lines.drain(0.1)
    after()
    os._exit(0 if well else ERROR)


def serve_demo(port: int) -> NoReturn:
    from tempfile import TemporaryDirectory

    from rtspk.service import showroom

    with needs_extra("device"):
        import aiohttp  # noqa: F401

    folder = TemporaryDirectory(prefix="rtspk-demo-")
    settings, model, link = showroom.prepare(Path(folder.name), port)
    say(f"Open {link}")
    say("A synthetic conversation loops as the microphone. Ctrl-C stops it, and nothing is kept.")
    _run(settings, model, showroom.Loop(), folder.cleanup)


def doctor(
    model: ModelFile = None,
    config: ConfigFile = None,
    device: Device = None,
    seconds: Annotated[float, Option(min=1, max=60, help="How long to record.")] = 4,
    as_json: Json = False,
) -> None:
    """Check the microphone, model and permissions."""
    from rtspk.service.config import load_config
    from rtspk.service.doctor import examine
    from rtspk.service.tap import socket_path

    settings = load_config(config)
    path, findings = model_path(model or settings.model), []
    for finding in examine(path, device or (None if os.path.exists(socket_path(path)) else settings.device), seconds):
        findings.append(finding)
        if not as_json:
            say(f"{'FIX' if finding.remedy else 'ok':4} {finding.check:12} {finding.result}")
            if finding.remedy:
                say(f"{'':17} -> {finding.remedy}")
    if as_json:
        say_json([finding._asdict() for finding in findings])
    raise Exit(REJECTED if any(finding.remedy for finding in findings) else 0)
