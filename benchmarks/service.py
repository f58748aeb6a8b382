"""The service: its CPU on quiet, the delay that the Wyoming proxy adds, and the API.

usage: service.py CLIPS NETWORK_MODEL [quiet|wyoming|api]        (needs what .ci/run installs)
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

import common
import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

from interfaces import cpu_share, crowd, seconds
from playwright.sync_api import expect, sync_playwright

from rtspk.audio.files import read
from tests.rigs import Broker, Running, Site, Transcriber, VirtualMicrophone, command, free_port
from tests.support import hush, program, s16, until

BARE = """
import sounddevice, time
with sounddevice.InputStream(48000, 4800, channels=2, callback=lambda *_: None):
    time.sleep(999)
"""


def quiet(clips, home):
    with VirtualMicrophone(48000, 2) as microphone:
        microphone.start()
        common.row("On a quiet 48 kHz stereo microphone", "CPU, ms/s")
        for label, words, line in (
            ("A bare sounddevice loop", [BARE], [sys.executable, "-c"]),
            ("`serve`", ["serve", "--model", home], [sys.executable, "-m", "rtspk"]),
        ):
            with Running(*words, env=microphone.env, command=line) as running:
                until(microphone.is_recorded)
                time.sleep(2)
                shares = [cpu_share(running.process, lambda: microphone.play(hush(8))) for _ in range(3)]
                common.row(label, f"{np.median(shares):.2f}")


def wyoming(clips, home):
    """Commands of 1.5 and 3 s from a member, paced in real time. The upstream answers at once."""
    member, upstream, port = common.households(clips)[0][0], Transcriber().start(), free_port()
    spoken = [
        read(path)
        for condition in ("other-1.5s", "other-3s")
        for path in common.clips_of(clips, condition, member)[:12]
    ]
    section = f'[wyoming]\nuri = "tcp://127.0.0.1:{port}"\nupstream = "tcp://127.0.0.1:{upstream.port}"'

    async def round_trips(to, commands, at_once):
        answers = []
        for start in range(0, len(commands), at_once):
            answers += await asyncio.gather(
                *(command(to, "on", audio, paced=True) for audio in commands[start : start + at_once])
            )
            await asyncio.sleep(0.5)
        return 1000 * np.array([took for _, took in answers])

    with (
        Broker(home.parent) as broker,
        Site(home, f'microphone = false\n{section}\n[mqtt]\nhost = "127.0.0.1"\nport = {broker.start().port}') as site,
    ):
        until(lambda: site.logged("connected"))
        common.row("At once", "Silence at the end", "Added, ms: median", "95th percentile", "CPU, ms for each command")
        direct = np.median(asyncio.run(round_trips(upstream.port, [s16(spoken[0])] * 3, 1)))
        for at_once, tail_s in ((1, 0.7), (1, 0), (8, 0.7), (32, 0.7)):
            commands, found = (
                [s16(np.r_[hush(0.2), spoken[n % 24], hush(tail_s)]) for n in range(max(24, 2 * at_once))],
                [],
            )
            began = time.perf_counter()
            cpu = cpu_share(
                site.process, lambda c=commands, n=at_once, f=found: f.extend(asyncio.run(round_trips(port, c, n)))
            )
            added = np.quantile(np.array(found) - direct, [0.5, 0.95])
            common.row(
                at_once,
                f"{tail_s} s",
                *added.round().astype(int),
                round(cpu * (time.perf_counter() - began) / len(commands)),
            )


def api(clips, home):
    member = common.households(clips)[0][0]
    clip, correction = (path.read_bytes() for path in common.clips_of(clips, "other-3s", member)[:2])
    crowd(clips, many := home.with_name("crowd.rtspk"))
    common.row("", "Six, network", "1,000, bundled")
    rows = {}
    for model in (home, many):
        with Site(model) as site, sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
            page.goto(f"{site.url}/#password={site.PASSWORD}")

            def open_people(page=page):
                page.get_by_role("link", name="People").click()
                expect(page.locator("summary").last).to_be_visible()

            for label, work in {
                "The page, logged in and showing everyone": open_people,
                "`POST identify`, 3 s": lambda: site.call("POST", "identify", clip),
                "`GET people`": lambda: site.call("GET", "people"),
                "A correction": lambda: site.call("POST", f"people?name={member}&force=1", correction),
                "`GET backup`": lambda: site.call("GET", "backup"),
            }.items():
                rows.setdefault(label, []).append(
                    f"{1000 * np.median([seconds(work) for _ in range(1 if work is open_people else 5)]):.0f} ms"
                )
    for label, cells in rows.items():
        common.row(label, *cells)


if __name__ == "__main__":
    clips, network, *wanted = common.arguments(__doc__, 2, 3)
    with tempfile.TemporaryDirectory() as work:
        common.enrolled(clips, common.households(clips)[0], network).save(home := Path(work, "home.rtspk"))
        for part in (quiet, wyoming, api):
            if not wanted or part.__name__ == wanted[0].name:
                part(clips, home)
