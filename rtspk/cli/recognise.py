"""listen, identify, verify and demo."""

import os
import sys
from typing import Annotated

from typer import Argument, Exit, Option

from rtspk import events
from rtspk.cli.options import Json, ModelFile, Name, Tolerance, load
from rtspk.cli.output import REJECTED, complain, say, say_json, why
from rtspk.errors import AudioError, SettingsError


def listen(
    source: Annotated[
        str | None,
        Option(
            "--input",
            metavar="DEVICE|FILE|-",
            help="Part of a microphone's name, a file, or raw samples on stdin.",
        ),
    ] = None,
    model: ModelFile = None,
    as_json: Json = False,
    rate: Annotated[int | None, Option(help="Of raw samples, in Hz. Default: 16000.")] = None,
    channels: Annotated[int | None, Option(help="Of raw samples. Default: 1.")] = None,
    sample_format: Annotated[
        str | None,
        Option("--format", help="s16le (the default), s16be, s24le, s32le, f32le, f64le, u8, mulaw or alaw."),
    ] = None,
    tolerance: Tolerance = None,
) -> None:
    """Name whoever speaks, as they speak."""
    from rtspk.audio import RATE, files, raw
    from rtspk.cli.live import show
    from rtspk.stream.engine import Engine

    if source != "-" and (rate, channels, sample_format) != (None, None, None):
        raise SettingsError("--rate, --channels and --format describe raw samples, so they go with --input -")
    loaded = load(model, tolerance)
    names = list(loaded.speakers)
    if source == "-":
        layout = raw.Layout(
            RATE if rate is None else rate, 1 if channels is None else channels, sample_format or "s16le"
        )
        rate, blocks = raw.read_raw(sys.stdin.buffer, layout)
        show(Engine(loaded, rate), blocks, names, as_json)
    elif source and (os.path.isfile(source) or os.sep in source or files.has_audio_suffix(source)):
        show(Engine(loaded, loaded.rate), files.read_blocks(source, loaded.rate), names, as_json)
    else:
        from rtspk.audio.microphone import Microphone

        engine = Engine(loaded, loaded.rate)
        with Microphone(source, loaded.rate) as microphone:
            if sys.stderr.isatty():
                print(f"Listening to {microphone.device.name!r}. Ctrl-C stops.", file=sys.stderr)
            show(engine, microphone, names, as_json)


def identify(
    audio: Annotated[list[str], Argument(metavar="AUDIO...", help="Audio files, in any usual format.")],
    model: ModelFile = None,
    as_json: Json = False,
    tolerance: Tolerance = None,
) -> None:
    """Name the speaker in each file."""
    from rtspk.model.speakers import shown

    loaded, code = load(model, tolerance), 0
    for path in audio:
        try:
            result = loaded.identify(path)
        except AudioError as error:
            code = complain(error)
            if as_json:
                say_json({"file": path, "speaker": None, "scores": {}, "speech_s": 0.0, "error": str(error)})
            continue
        if as_json:
            say_json({"file": path, **events.as_json(result)})
        elif result.speaker:
            figures = f"score {result.scores[result.speaker]:.1f}, margin {result.margin:+.1f}"
            say(f"{path}: {shown(result.speaker)} ({figures})")
        else:
            say(f"{path}: unknown ({why(result)})")
    raise Exit(code)


def verify(
    name: Name,
    audio: Annotated[str, Argument(metavar="AUDIO", help="An audio file.")],
    model: ModelFile = None,
    as_json: Json = False,
    tolerance: Tolerance = None,
) -> None:
    """Check a claim: exits 0 to accept, 1 to reject, 2 on error."""
    result = load(model, tolerance).verify(name, audio)
    accepted = result.speaker is not None
    if as_json:
        say_json({"file": audio, "claim": name, "accepted": accepted, **events.as_json(result)})
    else:
        figures = [f"score {score:.1f}" for score in result.scores.values()]
        figures += [] if result.margin is None else [f"margin {result.margin:+.1f}"]
        say(f"{'accepted' if accepted else 'rejected'} ({', '.join(filter(None, [result.reason, *figures]))})")
    raise Exit(0 if accepted else REJECTED)


def demo(
    as_json: Json = False,
    web: Annotated[
        bool, Option("--web", help="Serve the web page instead, with the conversation as its microphone.")
    ] = False,
    port: Annotated[int, Option(min=0, max=65535, help="For --web. Default: any that is free.")] = 0,
) -> None:
    """Name the voices in a synthetic conversation."""
    if web:
        from rtspk.cli.device import serve_demo

        serve_demo(port)
    from rtspk import demo as voices
    from rtspk.audio import RATE
    from rtspk.audio.files import read
    from rtspk.audio.pacing import in_blocks
    from rtspk.cli.live import show
    from rtspk.model.model import Model
    from rtspk.stream.engine import Engine

    model = voices.enrolled(Model.bundled())
    if not as_json:
        say(f"Enrolled {' and '.join(model.speakers)}. Streaming a synthetic conversation: {voices.SCRIPT}.")
    blocks = in_blocks(read(voices.CONVERSATION), RATE, paced=sys.stdout.isatty())
    show(Engine(model), blocks, list(model.speakers), as_json)
