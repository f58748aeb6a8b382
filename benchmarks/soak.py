"""24 hours of audio through the real service, with the page open and commands arriving: memory, and its events.

usage: soak.py CLIPS NETWORK_MODEL        (Linux; each hour is the same mix of turns, monologues, noise and quiet)

The audio comes as fast as the service takes it, in place of a microphone.
"""

import asyncio
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import common
import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

from playwright.sync_api import sync_playwright

from rtspk.audio.files import read
from tests.rigs import Site, Transcriber, command, free_port
from tests.support import program, s16

HOURS = 24
FED = """
import itertools, sys, numpy
from rtspk.service import loop
class Fed:
    is_open, blocks = True, itertools.cycle(numpy.load(sys.argv.pop(1), mmap_mode="r").reshape(-1, 1600))
    def __init__(self, *_): pass
    def read(self): return next(self.blocks).copy()
loop.Capture, loop.NAP_S = Fed, 0
from rtspk.__main__ import main
main()
"""


def own_mib(process):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def an_hour(clips, members):
    rng = np.random.default_rng(0)
    turns = [
        read(path) for path in [*sorted((clips / "other-3s").iterdir())[::3], *sorted((clips / "noise").iterdir())]
    ]
    turns += [np.hstack([read(path) for path in common.clips_of(clips, "other-10s", name)]) for name in members]
    turns = [np.pad(turns[n], (3 * 16000, 0)) for n in rng.permutation(len(turns))]
    hour = np.pad(np.concatenate(turns)[: 3590 * 16000], (0, 3600 * 16000))[: 3600 * 16000]
    return hour + 1e-3 * rng.standard_normal(len(hour), np.float32)


if __name__ == "__main__":
    clips, network = common.arguments(__doc__, 2)
    members, upstream, port = common.households(clips)[0], Transcriber().start(), free_port()
    spoken, commands, memory = s16(read(common.clips_of(clips, "other-3s", members[0])[0])), 0, {}
    section = f'[wyoming]\nuri = "tcp://127.0.0.1:{port}"\nupstream = "tcp://127.0.0.1:{upstream.port}"'
    with tempfile.TemporaryDirectory() as work:
        np.save(audio := Path(work, "hour.npy"), an_hour(clips, members))
        common.enrolled(clips, members, network).save(home := Path(work, "home.rtspk"))
        with Site(home, section, command=[sys.executable, "-c", FED, audio]) as site, sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
            page.goto(f"{site.url}/#password={site.PASSWORD}")
            while (hour := max((e["time"] for e in site.events[-9:]), default=0) // 3600) < HOURS:
                with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop
                    commands += pool.submit(asyncio.run, command(port, "on", spoken)).result()[0].type == "transcript"
                memory.setdefault(hour, []).append(own_mib(site.process))
                time.sleep(0.5)
            heard = [event for event in site.events if "source" not in event]
    second, last = (
        [(e["event"], e["speaker"], e["score"]) for e in heard if e["time"] // 3600 == n] for n in (1, HOURS - 1)
    )
    print(f"{commands} commands; the last hour gave the second's {len(second)} events: {second == last}")
    print("memory in hours 2, 12 and 24, MiB:", *(f"{np.median(memory[n]):.1f}" for n in (1, 11, HOURS - 1)))
