"""Shows a stream's events: under live meters on a terminal, and as plain lines in a pipe."""

import math
import sys
import time
from collections.abc import Iterable

from rtspk.audio import Array
from rtspk.cli.output import say, say_json, why
from rtspk.errors import printable
from rtspk.events import Event, as_json
from rtspk.model.speakers import shown
from rtspk.stream.engine import Engine

MAX_BARS = 10
WIDTH = 30
REDRAW_S = 0.08


def describe(event: Event) -> str:
    if event.speaker and event.event == "identified":
        return f"{event.time:7.1f} s  {shown(event.speaker)}  score {event.score:.1f}, margin {event.margin:+.1f}"
    return f"{event.time:7.1f} s  " + (f"(unknown)  {why(event)}" if event.event == "unknown" else "(silence)")


def show(engine: Engine, blocks: Iterable[Array], names: list[str], in_json: bool) -> None:
    if sys.stdout.isatty() and not in_json:
        _show_live(engine, blocks, names)
        return
    for event in engine.run(blocks):
        say_json(as_json(event)) if in_json else say(describe(event))


def _bar(label: str, share: float, note: str) -> str:
    filled = round(WIDTH * min(max(share, 0), 1))
    return f"{printable(label)[:16]:16} {'█' * filled}{'·' * (WIDTH - filled)} {note}"


def _show_live(engine: Engine, blocks: Iterable[Array], names: list[str]) -> None:
    from rich.live import Live
    from rich.text import Text

    speaker, drawn_at = None, 0.0

    def meters(block: Array) -> Text:
        level_db = 20 * math.log10(max(float(block.std()), 1e-5))
        text = Text(_bar("level", 1 + level_db / 70, f"{level_db:4.0f} dB"), "cyan")
        scores = engine.scores
        best = set(sorted(names, key=lambda name: -scores.get(name, 0))[:MAX_BARS])
        for name in (name for name in names if name in best):
            share, note = (0.5 + scores[name] / 20, f"{scores[name]:+5.1f}") if name in scores else (0, "")
            text.append("\n" + _bar(name, share, note), "bold green" if name == speaker else "default")
        return text

    with Live(auto_refresh=False, transient=True) as live:

        def drawn() -> Iterable[Array]:
            nonlocal drawn_at
            for block in blocks:
                yield block
                if len(block) and time.monotonic() > drawn_at + REDRAW_S:
                    live.update(meters(block), refresh=True)
                    drawn_at = time.monotonic()

        for event in engine.run(drawn()):
            speaker = event.speaker if event.event == "identified" else None
            live.console.print(Text(printable(describe(event))))
