"""Following a conversation: `timeline` by pyannote.metrics, quick turns in a room, and an hour of strangers.

usage: following.py CLIPS PANEL [BASE_MODEL]
"""

import argparse
import tempfile
from pathlib import Path

import common
import numpy as np
from make_homes import Home
from pyannote.core import Annotation, Segment
from pyannote.database.util import load_rttm
from pyannote.metrics.identification import IdentificationErrorRate
from run import RATE, Bench

from rtspk import Engine
from rtspk.model.exports import TIMELINES


def timeline(bench, models):
    """Of the members' turns, pauses included."""
    metric, guests = IdentificationErrorRate(), IdentificationErrorRate()
    for members, model in models.items():
        talk, turns = bench.quick_turns(list(members))
        (path := bench.work / "talk.rttm").write_text(
            "\n".join(TIMELINES["rttm"](model.timeline(talk.read_bytes()), "talk"))
        )
        truth = Annotation()
        for who, start, end in turns:
            truth[Segment(start, end)] = who
        for scores, part in ((metric, truth.subset(members)), (guests, truth.subset(members, invert=True))):
            scores(part, load_rttm(path)["talk"].subset(members), uem=part.get_timeline())
    right, wrong = (100 * metric[key] / metric["total"] for key in ("correct", "confusion"))
    print(f"timeline: {right:.1f}% of members' time has the right name, and {wrong:.1f}% a wrong one")
    print(f"timeline: {100 * guests['confusion'] / guests['total']:.1f}% of guests' time has a name")


def in_rooms(bench, clips, panel, empty):
    right, wrong, guests = [], [], []
    for n, home in enumerate(sorted((clips / "homes").iterdir())):
        room, members = Home(panel / "homes" / home.name, np.random.default_rng(n)), common.speakers(home)
        room.fan = np.tile(room.fan, 5)
        talk, turns = bench.quick_turns(members)
        heard = room.hear(np.fromfile(talk, "<i2") / 32768, 1)[int(0.3 * RATE) :]
        events = [e for e in Engine(common.enrolled(home, members, empty)).run([heard]) if e.event != "ended"]
        for who, _, end in turns:
            said = next((e.speaker for e in reversed(events) if e.time <= end), None)
            if who in members:
                right.append(said == who)
                wrong.append(said not in (who, None))
            else:
                guests.append(said is not None)
    print(
        "quick turns in a room: members right {}%, wrong {}%; guests named {}%".format(
            *map(common.percent, (right, wrong, guests))
        )
    )


def strangers(bench, models):
    """Every stranger's minute, as a television gives them; and the likest one's minute, over and over, with pauses."""
    television, alone = [], []
    for members, model in models.items():
        voices = [bench.speech_of(name) for name in bench.speakers if name not in members]
        pieces = [v[start * RATE :][: 10 * RATE] for start in (0, 10, 20, 30, 40, 5, 15, 25, 35, 45) for v in voices]
        television.append(sum(e.event == "identified" for e in Engine(model).run(pieces)))
        likest = max(voices, key=lambda voice: model.identify(voice).margin)
        turns = (np.pad(np.roll(likest, 7001 * n)[: 8 * RATE], (0, 2 * RATE)) for n in range(360))
        alone.append(sum(e.event == "identified" for e in Engine(model).run(turns)))
    print(f"names in an hour, for each household: of television {television}; of the likest stranger {alone}")


if __name__ == "__main__":
    clips, panel, *base = common.arguments(__doc__, 2, 3)
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(argparse.Namespace(clips=clips, command="", base=None, recipe=None, members=6), Path(work))
        empty = common.empty(*base)
        models = {tuple(members): common.enrolled(clips, members, empty) for members in bench.households}
        timeline(bench, models)
        in_rooms(bench, clips, panel, empty)
        strangers(bench, models)
