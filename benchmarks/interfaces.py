"""Times each interface on small and large inputs, and the service on a virtual microphone.

usage: interfaces.py CLIPS [NETWORK_MODEL]        (needs what .ci/run installs)
"""

import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import common
import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

from rtspk import Engine, Model
from rtspk.audio.files import read
from tests.access.test_agi import call, through
from tests.rigs import Running, VirtualMicrophone
from tests.support import RTSPK, ffmpeg, rtspk, s16, talk, until, wav


def timed(label, *words, stdin=b""):
    """Prints the wall time, CPU time and peak memory of a command, and returns the CPU time."""
    line = ["/usr/bin/time", "-f", "%e %U %S %M", *RTSPK, *map(str, words)]
    log = subprocess.run(line, input=stdin, capture_output=True, check=True).stderr
    wall, user, system, peak_kib = map(float, log.split()[-4:])
    common.row(label, f"{wall:.2f} s", f"{user + system:.2f} s", f"{peak_kib / 1024:.0f} MiB")
    return user + system


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def crowd(clips, path):
    """1,000 voices: the household's six, and the rest of the panel's over and over."""
    members, model = common.households(clips)[0], common.enrolled(clips, common.speakers(clips))
    others = [speaker for name, speaker in model.speakers.items() if name not in members]
    copies = {f"copy {n}": others[n % len(others)] for n in range(994)}
    Model(model.recipe, model.stages, {name: model.speakers[name] for name in members} | copies).save(path)


def commands(clips, work, home, samples, network):
    members, use = common.households(clips)[0], ("--model", home)
    enrolment, short = clips / "enrol" / f"{members[0]}.wav", wav(work / "1s.wav", samples[32000:48000])
    long, files = work / "3h.mp3", sorted((clips / "other-3s").iterdir())
    ffmpeg("-i", wav(work / "talk.wav", samples[: 300 * 16000]), "-ar", 44100, "-ac", 2, work / "talk.mp3")
    ffmpeg("-stream_loop", 35, "-i", work / "talk.mp3", "-c", "copy", long)
    stereo = ffmpeg("-i", work / "talk.wav", "-ar", 48000, "-ac", 2, "-f", "s16le", "-")
    common.row("Command", "Wall", "CPU", "Peak")
    timed("`--help`", "--help")
    timed("`enroll`, 30 s", "enroll", "new", enrolment, "--model", work / "new.rtspk")
    timed("`identify`, 1 s", "identify", short, *use)
    timed("`identify`, 5,000 files of 3 s", "identify", *(files * 6)[:5000], *use)
    timed("`identify`, 3-hour mp3", "identify", long, *use)
    timed("`timeline`, 3-hour mp3", "timeline", long, *use)
    timed("`listen`, 3-hour mp3", "listen", "--input", long, *use)
    timed(
        "`listen`, 5 minutes of 48 kHz stereo",
        "listen",
        "--input",
        "-",
        "--rate",
        48000,
        "--channels",
        2,
        *use,
        stdin=stereo,
    )
    for name in common.speakers(clips):
        (work / "tests" / name).mkdir(parents=True)
        for path in common.clips_of(clips, "other-10s", name):
            shutil.copy(path, work / "tests" / name)
    timed("`evaluate`, 42 minutes", "evaluate", work / "tests", *use)
    timed("`bench`", "bench", *use)
    if network:
        common.enrolled(clips, members, *network).save(work / "network.rtspk")
        timed("`enroll`, 30 s, network", "enroll", members[0], enrolment, "--model", work / "network.rtspk")
        timed("`identify`, 3 s, network", "identify", files[0], "--model", work / "network.rtspk")
        timed("`timeline`, 3-hour mp3, network", "timeline", long, "--model", work / "network.rtspk")
    crowd(clips, many := work / "crowd.rtspk")
    start = timed("`listen`, start-up, 1,000 enrolled", "listen", "--input", "-", "--model", many)
    cpu = timed("`listen`, talk, 1,000 enrolled", "listen", "--input", "-", "--model", many, stdin=s16(samples))
    timed("`enroll`, 30 s, 1,000 enrolled", "enroll", "new", enrolment, "--model", many, "--force")
    timed("`backup`, 1,000 enrolled", "backup", work / "backup", "--model", many)
    print(f"CPU on talk with 1,000 enrolled: {1000 * (cpu - start) / (len(samples) / 16000):.2f} ms/s")
    rtspk("allow", members[0], *use, stdin=b"4711")
    audio = through("mulaw", read(enrolment)[: 9 * 16000])
    print(f"agi, a call less the scripted pause: {seconds(lambda: call(home, audio)) - 0.5:.2f} s")


def library(home, samples):
    model = Model.load(home)
    engine, clip = Engine(model), samples[32000:80000]
    times = [seconds(lambda block=block: engine.push(block)) for block in samples.reshape(-1, 1600)]
    print(
        "Engine.push, 100 ms blocks: p50 {:.3f}, p99 {:.3f}, worst {:.3f} ms".format(
            *1000 * np.quantile(times, [0.5, 0.99, 1])
        )
    )
    print(f"Model.identify, 3 s: {1000 * np.median([seconds(lambda: model.identify(clip)) for _ in range(50)]):.1f} ms")


def cpu_share(process, work):
    def used_ms():
        return (
            sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{process.pid}/task").glob("*/schedstat"))
            / 1e6
        )

    before, took = used_ms(), seconds(work)
    return (used_ms() - before) / took


def service(home, samples):
    with (
        VirtualMicrophone(48000, 2) as microphone,
        Running("serve", "--model", home, env=microphone.env) as serve,
    ):
        until(lambda: serve.logged("waiting"))
        for count, label in enumerate(("serve, after a late sound server", "serve, after a restarted one"), 1):
            microphone.kill()
            microphone.start()
            print(f"{label}: {seconds(lambda n=count: until(lambda: serve.logged('listening') == n)):.1f} s")
        print(f"serve, on talk: {cpu_share(serve.process, lambda: microphone.play(samples[:480000])):.1f} ms/s")
        print(f"serve, on quiet: {cpu_share(serve.process, lambda: time.sleep(8)):.1f} ms/s")
        print(f"serve, SIGTERM: {seconds(lambda: (serve.process.terminate(), serve.process.wait())):.2f} s")
        with Running("serve", "--model", home, env=microphone.env) as again:
            until(lambda: again.logged("listening"))
            microphone.process.send_signal(signal.SIGSTOP)
            print(f"serve, a frozen server reported: {seconds(lambda: until(lambda: again.logged('frozen'))):.1f} s")


if __name__ == "__main__":
    clips, *network = common.arguments(__doc__, 1, 2)
    members = common.households(clips)[0]
    paths = [
        p for n in common.speakers(clips) for p in common.clips_of(clips, "other-3s", n)[: 10 if n in members else 1]
    ]
    samples = talk(*(read(paths[n]) for n in np.random.default_rng(0).permutation(len(paths))))
    with tempfile.TemporaryDirectory() as work:
        common.enrolled(clips, members).save(home := Path(work, "home.rtspk"))
        commands(clips, Path(work), home, samples, network)
        library(home, samples)
        service(home, samples)
