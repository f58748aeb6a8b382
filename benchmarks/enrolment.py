"""What enrolment refuses, what clipping does to it, and what corrections teach.

usage: enrolment.py CLIPS [BASE_MODEL]
"""

import logging
from contextlib import suppress
from itertools import pairwise

import common
import numpy as np

from rtspk.audio.files import read
from rtspk.errors import EnrolmentError
from rtspk.features.vad import hops_of
from rtspk.model.enrolment import cut

CORRECTIONS = 10


def refuses(model, name, *audio):
    try:
        common.with_only(model, model.speakers).enroll(name, *audio)
    except EnrolmentError:
        return True
    return False


def refusals(clips, empty):
    common.row("Refused, %", "One speaker", "Two in one file", "Two in two files")
    for label, folders in {
        "panel": [clips],
        "office": [clips / "alike/office"],
        "gsm": [clips / "alike/gsm"],
        "home": sorted((clips / "homes").iterdir()),
    }.items():
        groups = [list(map(read, sorted((folder / "enrol").iterdir()))) for folder in folders]
        pairs = [pair for group in groups for pair in list(pairwise(group))[:24]]
        honest = [refuses(empty, "x", audio) for group in groups for audio in group]
        joined = [refuses(empty, "x", np.concatenate(pair)) for pair in pairs]
        common.row(label, *map(common.percent, (honest, joined, [refuses(empty, "x", *pair) for pair in pairs])))
    names, own, other = common.speakers(clips), [], []
    for name, stranger in zip(names, np.roll(names, 1), strict=True):
        model = common.enrolled(clips, [name], empty)
        own.append(refuses(model, name, *common.clips_of(clips, "other-10s", name)[:2]))
        other.append(refuses(model, name, *common.clips_of(clips, "other-10s", stranger)[:2]))
    print(f"20 s from another day, refused: their own {common.percent(own)}%, a stranger's {common.percent(other)}%")


def named(model, paths):
    """Whether each member's clip got its name, and whether each stranger's got any."""
    said = [(path.stem.split("_")[0], model.identify(path).speaker) for path in paths]
    return [who == name for who, name in said if who in model.speakers], [
        bool(n) for who, n in said if who not in model.speakers
    ]


def clipping(clips, empty):
    common.row("Samples clipped", "Members named, other-3s", "Strangers named")
    for share in (0, 0.01, 0.05, 0.2):
        members, strangers = [], []
        for names in common.households(clips):
            model = empty.emptied()
            for name in names:
                samples = read(clips / "enrol" / f"{name}.wav")
                ceiling = np.quantile(np.abs(samples), 1 - share)
                model.learn(name, [cut(hops_of(samples.clip(-ceiling, ceiling), model.front_end))], "", force=True)
            own, others = named(model, sorted((clips / "other-3s").iterdir())[::2])
            members, strangers = members + own, strangers + others
        common.row(f"{share:.0%}", common.percent(members), common.percent(strangers))


def corrections(clips, empty):
    """Each member's twelve commands are tested two at a time, after the other ten have been taught."""
    common.row("`home` commands, %", "Missed before", "After", "Strangers named after", "Corrections refused")
    for where in ("here", "elsewhere"):
        before, after, strangers, refused = [], [], [], []
        for home in sorted((clips / "homes").iterdir()):
            names, paths = common.speakers(home), sorted((home / "command").iterdir())
            start = common.enrolled(home if where == "here" else clips, names, empty)
            own = {name: common.clips_of(home, "command", name) for name in names}
            for fold in range(0, 12, 4):
                model, held = common.with_only(start, names), [p for name in names for p in own[name][fold : fold + 2]]
                for n in range(CORRECTIONS):
                    for name in names:
                        refused.append(True)
                        with suppress(EnrolmentError):
                            model.enroll(name, own[name][(fold + 2 + n) % 12])
                            refused[-1] = False
                before += named(start, held)[0]
                right, wrong = named(model, held + [p for p in paths if p.stem.split("_")[0] not in names])
                after, strangers = after + right, strangers + wrong
        missed = ([not flag for flag in flags] for flags in (before, after))
        common.row(f"Enrolled {where}", *map(common.percent, (*missed, strangers, refused)))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    clips, *base = common.arguments(__doc__, 1, 2)
    empty = common.empty(*base)
    for part in (corrections, refusals, clipping):
        part(clips, empty)
