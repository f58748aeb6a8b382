"""Gathers the commands, and turns failures into one line and an exit code."""

import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated, NoReturn

import typer

from rtspk.cli import access, device, measure, people, recognise, timeline, train
from rtspk.cli.output import ERROR, LogFormat, ReaderGoneError, complain, say
from rtspk.errors import DoubtfulVoiceError, MicrophoneFrozenError, RtspkError

COMMANDS: tuple[Callable[..., None], ...] = (
    *(people.enroll, people.speakers, people.forget, people.rename, people.backup, people.restore),
    *(recognise.listen, recognise.identify, recognise.verify, timeline.timeline, recognise.demo),
    *(train.init, train.train, train.calibrate, train.export),
    *(measure.evaluate, measure.sweep, measure.bench),
    *(device.serve, device.doctor),
    *(access.allow, access.revoke, access.unlock, access.log, access.agi),
)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"rtspk {version('rtspk')}")
        raise typer.Exit


def _root(_: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False) -> None:
    """Tells who is speaking, live and offline. Start with `rtspk enroll NAME`, then `rtspk listen`."""


def _app(wanted: str) -> typer.Typer:
    """Building a command takes a millisecond or two, so only the one that was asked for is built."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, callback=_root)
    for command in [c for c in COMMANDS if c.__name__ == wanted] or COMMANDS:
        app.command()(command)
    return app


def run() -> NoReturn:
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormat())
    logging.getLogger("rtspk").addHandler(handler)
    arguments = sys.argv[1:] or ["--help"]
    try:
        code = _app(arguments[0])(arguments, "rtspk", standalone_mode=False)
        sys.stdout.flush()
    except (KeyboardInterrupt, typer.Abort):
        code = 128 + signal.SIGINT
    except (ReaderGoneError, BrokenPipeError):
        os._exit(0)
    except MicrophoneFrozenError as error:
        complain(error)
        os._exit(ERROR)  # PortAudio's own clean-up would hang
    except DoubtfulVoiceError as error:
        code = complain(f"{error} (--force insists)")
    except RtspkError as error:
        code = complain(error)
    except OSError as error:
        code = complain(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
    except typer.TyperException as error:
        code = complain(error.format_message())
    sys.exit(code)
