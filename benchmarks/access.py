"""False accepts and false rejects for each attempt at the door, at the default settings.

usage: access.py CLIPS [BASE_MODEL]

Every clip, followed by silence, is heard as the door hears it and claimed for each member of each household.
"""

import common
import numpy as np

from rtspk.access.guard import Hearing
from rtspk.access.settings import AccessConfig
from rtspk.audio.files import read
from rtspk.evaluation.metrics import share_of


def shown(figure, digits):
    value, low, high = (f"{100 * share:.{digits}f}" for share in (figure.value, figure.low, figure.high))
    return f"{value}% ({low}-{high}) of {figure.trials}"


def trials(model, households, paths):
    """For each claim: whether it passed, who spoke, and whether it was their own."""
    config, recognisers = AccessConfig(), [common.with_only(model, members).recogniser for members in households]
    for path in paths:
        hearing, who = Hearing(model.front_end, 16000, config.listen_s), path.stem.split("_")[0]
        hearing.push(np.pad(read(path), (0, 2 * 16000)))
        for recogniser in recognisers:
            # One look serves every claim: for a household's tolerance, each voice has the door's own threshold.
            heard = recogniser.identify(hearing.hops, config.tolerance * len(recogniser.names))
            threshold = heard.scores[heard.nearest] - heard.margin if heard.scores else np.inf
            yield from ((heard.scores.get(name, 0) >= threshold, who, name == who) for name in recogniser.names)


def report(label, found):
    passed, speakers, own = map(np.array, zip(*found, strict=True))
    common.row(label, shown(share_of(passed[~own], speakers[~own]), 3), shown(share_of(~passed[own], speakers[own]), 1))


if __name__ == "__main__":
    clips, *base = common.arguments(__doc__, 1, 2)
    empty = common.empty(*base)
    common.row("Condition", "False accepts", "False rejects")
    for folder, tests in [
        (clips, ("other-3s", "phone-3s")),
        *((f, ("test",)) for f in sorted((clips / "alike").iterdir())),
    ]:
        everyone = common.enrolled(folder, common.speakers(folder), empty)
        for test in tests:
            report(
                test if folder == clips else folder.name,
                trials(everyone, common.households(folder), sorted((folder / test).iterdir())),
            )
    homes = {home: common.enrolled(home, common.speakers(home), empty) for home in sorted((clips / "homes").iterdir())}
    for kind in ("sentence", "command"):
        report(
            f"home, {kind}",
            (t for h, m in homes.items() for t in trials(m, [list(m.speakers)], sorted((h / kind).iterdir()))),
        )
