"""24 hours of audio through one engine: memory, and the last hour against the first.

usage: soak.py CLIPS        (Linux; each hour is the same mix of turns, monologues, noise and quiet)
"""

import re
import time
from pathlib import Path

import common
import numpy as np

from rtspk import Engine
from rtspk.audio.files import read


def resident_mib():
    return int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


if __name__ == "__main__":
    (clips,) = common.arguments(__doc__, 1)
    rng, members = np.random.default_rng(0), common.households(clips)[0]
    paths = [*sorted((clips / "other-3s").iterdir())[::3], *sorted((clips / "noise").iterdir())]
    turns = [read(path) for path in paths] + [
        np.hstack([read(p) for p in common.clips_of(clips, "other-10s", m)]) for m in members
    ]
    turns = [np.pad(turns[n], (3 * 16000, 0)) for n in rng.permutation(len(turns))]
    hour = np.pad(np.concatenate(turns)[: 3590 * 16000], (0, 3600 * 16000))[: 3600 * 16000]
    hour += 1e-3 * rng.standard_normal(len(hour), np.float32)
    engine, settled_mib, first = Engine(common.enrolled(clips, members)), None, None
    common.row("Hour", "Events", "Same as the first hour's", "CPU, ms/s", "Growth since minute 10, MiB")
    for number in range(24):
        began, events = time.process_time(), []
        for n, block in enumerate(hour.reshape(-1, 1600)):
            events += [(e.event, e.speaker, e.score, round(e.time - 3600 * number, 1)) for e in engine.push(block)]
            if settled_mib is None and n == 6000:
                settled_mib = resident_mib()
        first = first or events
        if number in (0, 1, 11, 23):
            cpu = (time.process_time() - began) / 3.6
            common.row(number + 1, len(events), events == first, f"{cpu:.2f}", f"{resident_mib() - settled_mib:.2f}")
