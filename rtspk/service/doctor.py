"""Checks a device's microphone, model and permissions, and gives the remedy for each problem."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtspk import demo
from rtspk.audio import RATE, Array
from rtspk.audio.clipping import MAX_CLIPPED, ClipMeter
from rtspk.audio.files import read
from rtspk.audio.microphone import devices
from rtspk.audio.pacing import in_blocks
from rtspk.errors import MicrophoneFrozenError, RtspkError
from rtspk.evaluation.latency import KEEPS_UP
from rtspk.features.bandwidth import bandwidth_of
from rtspk.features.settings import FrontEnd
from rtspk.features.vad import hops_of
from rtspk.model.model import Model
from rtspk.service.tap import live_audio
from rtspk.stream.engine import Engine

QUIET_DB = -50
MIN_SNR_DB = 15


class Finding(NamedTuple):
    check: str
    result: str
    remedy: str | None = None  # None if all is well


def model_findings(path: Path) -> Iterator[Finding]:
    try:
        model = Model.load(path)
        remedy = None if model.speakers else "run `rtspk enroll NAME`"
        yield Finding("model", f"{path}: {model.kind}, {len(model.speakers)} enrolled", remedy)
        yield _permissions(path)
    except RtspkError as error:
        model = Model.bundled()
        yield Finding("model", str(error), "restore or remove the file" if os.path.exists(path) else "enrol someone")
    yield _speed(model)


def examine(path: Path, device: str | None, seconds: float) -> Iterator[Finding]:
    yield from model_findings(path)
    try:
        for found in devices():
            yield Finding("input", f"'{found.name}', {found.rate} Hz" + (" (default)" if found.default else ""))
        with live_audio(path, device) as (name, blocks):
            yield Finding("microphone", f"{name}: say a sentence now, for {seconds:g} s")
            heard = first_seconds(blocks, seconds)
    except MicrophoneFrozenError:
        raise
    except RtspkError as error:
        remedy = "plug one in, or name it with --input; close what else uses it; join the audio group"
        yield Finding("microphone", str(error), remedy)
        return
    yield from sound_findings(heard)


def first_seconds(blocks: Iterable[Array], seconds: float) -> Array:
    heard: list[Array] = []
    for block in blocks:
        heard.append(block)
        if sum(map(len, heard)) >= seconds * RATE:
            break
    return np.concatenate(heard)


def sound_findings(samples: Array) -> Iterator[Finding]:
    if not samples.any():
        yield Finding("level", "only zeros", "unmute the microphone: in `alsamixer`, press F4, then Space")
        return
    spreads = samples[: len(samples) // 320 * 320].reshape(-1, 320).std(axis=1)
    noise_db, level_db = 20 * np.log10(np.quantile(spreads, [0.05, 0.95]) + 1e-6)
    remedy = "speak during the test, come closer, or raise the capture gain in `alsamixer`"
    yield Finding("level", f"{level_db:.0f} dBFS", remedy if level_db < QUIET_DB else None)
    remedy = "speak during the test, come closer, or move the microphone away from fans and loudspeakers"
    snr_db = level_db - noise_db
    yield Finding("noise", f"{noise_db:.0f} dBFS, {snr_db:.0f} dB below", remedy if snr_db < MIN_SNR_DB else None)
    meter = ClipMeter()
    meter.push(samples)
    remedy = "lower the capture gain in `alsamixer`"
    yield Finding("clipping", f"{meter.share:.2%} of samples", remedy if meter.share > MAX_CLIPPED / 20 else None)
    if (hops := hops_of(samples, FrontEnd())) and snr_db >= MIN_SNR_DB:
        narrow = bandwidth_of(hops) == "narrow"
        remedy = "a full-band microphone (not a Bluetooth headset) makes half the errors"
        yield Finding("bandwidth", "telephone band" if narrow else "full band", remedy if narrow else None)


def _permissions(path: Path) -> Finding:
    mode = path.stat().st_mode & 0o777
    if mode & 0o007:
        return Finding("permissions", f"anyone here can open the model ({mode:o})", f"chmod o= {path}")
    if not os.access(path.resolve().parent, os.W_OK):
        return Finding("permissions", "you cannot enrol or forget", "sudo adduser $USER rtspk, then log in again")
    return Finding("permissions", f"the model is private ({mode:o}), and you can change it")


def _speed(model: Model) -> Finding:
    samples, engine = read(demo.CONVERSATION), Engine(model)
    began = time.perf_counter()
    list(engine.run(in_blocks(samples, RATE)))
    factor = (time.perf_counter() - began) / engine.time
    remedy = "use the model without a network, or check the power supply and cooling with `rtspk bench`"
    return Finding("speed", f"real-time factor {factor:.4f}", remedy if factor > KEEPS_UP else None)
