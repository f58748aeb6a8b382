"""timeline."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from rtspk.cli.options import ModelFile, Tolerance, load
from rtspk.cli.output import say, table, write_line
from rtspk.errors import printable

if TYPE_CHECKING:
    from rtspk.audio import Array
    from rtspk.events import Segment

COLOURS = ("green", "cyan", "magenta", "yellow", "blue", "red")


def timeline(
    audio: Annotated[str, Argument(metavar="AUDIO", help="A recording, in any usual format.")],
    style: Annotated[Literal["table", "rttm", "srt", "vtt", "csv", "json"], Option("--format")] = "table",
    model: ModelFile = None,
    tolerance: Tolerance = None,
) -> None:
    """Say who spoke when in a recording."""
    from rtspk.audio.files import read_blocks
    from rtspk.model.exports import TIMELINES
    from rtspk.stream.timeline import timeline as segments_of

    loaded = load(model, tolerance)
    segments = list(segments_of(loaded, _with_progress(audio, read_blocks(audio, loaded.rate), loaded.rate)))
    if style == "table":
        _show(segments)
        return
    for line in TIMELINES[style](segments, Path(audio).stem):
        write_line(line, "utf-8")


def _with_progress(path: str, blocks: Iterable["Array"], rate: int) -> Iterator["Array"]:
    if not sys.stderr.isatty():
        yield from blocks
        return
    from rich.console import Console
    from rich.progress import Progress

    from rtspk.audio.files import duration_of

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Listening", total=duration_of(path))
        for block in blocks:
            yield block
            bar.advance(task, len(block) / rate)


def _time(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def _show(segments: Sequence["Segment"]) -> None:
    from rtspk.model.exports import label

    if not segments:
        say("Nobody speaks in this recording.")
        return
    totals: Counter[str] = Counter()
    for segment in segments:
        totals[label(segment)] += round(100 * (segment.end - segment.start))
    table(("From", "To", "Speaker"), ((_time(s.start), _time(s.end), label(s)) for s in segments))
    say()
    shares = ((name, _time(total / 100), f"{total / totals.total():.0%}") for name, total in totals.most_common())
    table(("Speaker", "Talk time", "Share"), shares)
    if sys.stdout.isatty():
        _strips(segments, [name for name, _ in totals.most_common()])


def _strips(segments: Sequence["Segment"], names: list[str]) -> None:
    from rich.console import Console
    from rich.text import Text

    from rtspk.model.exports import UNKNOWN, label

    console = Console()
    width = max(console.width - 18, 10)
    strips, step_s = {name: ["·"] * width for name in names}, segments[-1].end / width
    for s in segments:
        for column in range(int(s.start / step_s + 0.5), min(int(s.end / step_s + 0.5), width)):
            strips[label(s)][column] = "█"
    console.print()
    for (name, strip), colour in zip(strips.items(), cycle(COLOURS)):
        console.print(Text(f"{printable(name)[:16]:16} {''.join(strip)}", "dim" if name == UNKNOWN else colour))
