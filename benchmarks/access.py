"""False accepts and false rejects for each attempt at the door, at the default settings.

usage: access.py CLIPS [BASE_MODEL]

Every clip, followed by silence, is heard as the door hears it and claimed for each of the 42 speakers.
"""

import common
import numpy as np

from rtspk.audio.files import read
from rtspk.evaluation.metrics import share_of
from rtspk.service.access.guard import Hearing
from rtspk.service.config import AccessConfig


def shown(figure, digits):
    value, low, high = (f"{100 * share:.{digits}f}" for share in (figure.value, figure.low, figure.high))
    return f"{value}% ({low}-{high}) of {figure.trials}"


if __name__ == "__main__":
    clips, *base = common.arguments(__doc__, 1, 2)
    names, config = common.speakers(clips), AccessConfig()
    judge = common.enrolled(clips, names, *base).judge
    common.row("Condition", "False accepts", "False rejects")
    for condition in ("other-3s", "room-3s", "phone-3s"):
        passed, truth = [], []
        for n, name in enumerate(names):
            for path in common.clips_of(clips, condition, name):
                hearing = Hearing(judge.front_end, 16000, config.listen_s)
                hearing.push(np.pad(read(path), (0, 8 * 16000)))
                verdict = judge.assess(hearing.hops, config.tolerance).verdict  # no score depends on another voice
                passed.append(verdict.net >= verdict.bars if verdict else np.zeros(len(names), bool))
                truth.append(n)
        passed, speakers = np.array(passed), np.array(truth)[:, None].repeat(len(names), axis=1)
        own = speakers == np.arange(len(names))
        common.row(
            condition,
            shown(share_of(passed[~own], speakers[~own]), 3),
            shown(share_of(~passed[own], speakers[own]), 1),
        )
