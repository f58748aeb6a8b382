"""What the tests share, besides fixtures."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pytest
import soundfile

from rtspk.audio.files import read
from rtspk.demo import FOLDER
from rtspk.training.graphs import build

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("RTSPK_TEST_DATA", ROOT.parent / "shared/data"))
RATE = 16000
RTSPK = [sys.executable, "-m", "rtspk"]
NAMES = ("ana", "ben", "cleo")
VOICES = ROOT / "tests/voices"
# Three synthetic voices, each with audio to enrol and more to test. Played at another speed, each is someone else.
SYNTHETIC = {
    "ana": (FOLDER / "ana.opus", VOICES / "ana-more.opus"),
    "ben": (FOLDER / "ben.opus", VOICES / "ben-more.opus"),
    "cleo": (VOICES / "stranger.opus", VOICES / "stranger-more.opus"),
}
OTHERS = {
    "dee": ("ana", 0.72),
    "sam": ("ben", 1.4),
    "max": ("cleo", 0.68),
    "eve": ("cleo", 1.3),
    "joe": ("ben", 0.78),
    "kim": ("ana", 1.3),
}
TOLERANCE = 0.1  # the bundled model finds synthetic voices alike, and tests of other things should not hang on that


def need(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(name):
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    need(path, f"the program {name}")
    return path


def data(part):
    need(DATA.is_dir(), "the real speech in ../shared/data, or $RTSPK_TEST_DATA")
    return DATA / part


@cache
def _scratch():
    return tempfile.TemporaryDirectory()


@cache
def recording(who, kind):
    """A file to `enrol` from, or more of the `same`. A number is a real speaker of the panel, who has `other` too."""
    if isinstance(who, int):
        return sorted(data("panel/speakers").iterdir())[who] / f"{kind}.opus"
    if who in SYNTHETIC:
        return SYNTHETIC[who][("enrol", "same").index(kind)]
    voice, speed = OTHERS[who]
    return wav(Path(_scratch().name, f"{who}-{kind}.wav"), read((read(recording(voice, kind)), speed * RATE)))


@cache
def _decoded(path):
    return read(path)


def speech(who, seconds=5, start=0, kind="same"):
    return _decoded(recording(who, kind))[round(start * RATE) : round((start + seconds) * RATE)].copy()


def hush(seconds):
    return np.random.default_rng(0).normal(0, 3e-4, round(seconds * RATE)).astype(np.float32)


def talk(*turns):
    """The turns, with two seconds of a quiet room around each."""
    return np.concatenate([hush(2), *(part for turn in turns for part in (turn, hush(2)))])


def wav(path, samples, rate=RATE, subtype="PCM_16"):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, subtype, format="WAV")
    return path


def s16(samples):
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def ffmpeg(*words, stdin=None):
    line = [program("ffmpeg"), "-v", "error", "-y", *map(str, words)]
    return subprocess.run(line, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def rtspk(*words, stdin=b"", env=None, code=0):
    """Runs the command, and checks its exit code and that it showed no traceback."""
    done = subprocess.run([*RTSPK, *map(str, words)], input=stdin, capture_output=True, env=env, timeout=200)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stderr + done.stdout
    return done


def refusal(*words, **settings):
    """The one line of a command that must fail."""
    (line,) = rtspk(*words, code=2, **settings).stderr.splitlines()
    return line


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def said(events):
    return [event.speaker for event in events if event.event != "ended"]


def until(condition, seconds=20, about=""):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"it never happened {about}"
        time.sleep(0.02)
    return result


def tiny_network(path, bands=80, **metadata):
    """A stand-in for a speaker network: how far each band swings, and how the low bands' fine detail moves together."""
    text = f"""tiny (float[N, T, {bands}] x) => (float[N, {bands + 1600}] embedding) {{
        sizes = Abs(x)
        swings = ReduceMean<axes=[1], keepdims=0>(sizes)
        shape = MatMul(swings, coarse)
        first = LpNormalization(shape)
        lows = MatMul(x, fine)
        turned = Transpose<perm=[0, 2, 1]>(lows)
        scatter = MatMul(turned, lows)
        apart = Mul(scatter, far)
        pitch = Flatten(apart)
        second = LpNormalization(pitch)
        embedding = Concat<axis=1>(first, second)
    }}"""
    gaps = np.abs(np.arange(bands) - np.arange(bands)[:, None])
    coarse, fine = (np.eye(bands) - (gaps <= reach) / (gaps <= reach).sum(axis=0) for reach in (8, 2))
    weights = {"coarse": coarse, "fine": fine[:, :40], "far": 1.0 * (gaps[:40, :40] > 4)}
    model = onnx.load_from_string(build(text, weights).onnx)
    usual = {"framework": "3d-speaker", "sample_rate": "16000", "normalize_samples": "1"}
    onnx.helper.set_model_props(model, usual | metadata)
    onnx.save(model, path)
    return path
