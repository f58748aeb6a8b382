"""Times the engine that `listen` runs, on this device. The engine holds no timers: a profiler watches its stages."""

import cProfile
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from rtspk import demo
from rtspk.audio import RATE, Array
from rtspk.audio.convert import Converter
from rtspk.audio.files import read
from rtspk.audio.microphone import BLOCK_S, Microphone
from rtspk.audio.pacing import in_blocks
from rtspk.evaluation import board
from rtspk.events import Event
from rtspk.features import silero
from rtspk.features.chain import Features, all_frames
from rtspk.features.vad import Vad
from rtspk.model.model import Model
from rtspk.model.progress import Progress, silently
from rtspk.scoring.likelihood import LikelihoodAccumulator
from rtspk.scoring.network import Network
from rtspk.scoring.recogniser import LIGHT
from rtspk.scoring.ubm import Ubm, UbmAccumulator
from rtspk.stream.engine import Engine

DEVICE_RATE = 48000
PACED_S, LIVE_S = 8, 8
BLOCKS_MS = (10, 20, 50, 100, 200, 500)
CROWDS = (2, 10, 100, 1000)
EDGES_MS = (0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, np.inf)
KEEPS_UP = 0.5  # the real-time factor, which leaves half a core for capture and for bursts
STAGES: dict[str, list[Callable[..., object]]] = {
    "resample": [Converter.push],
    "vad": [Vad.push],
    "speech_detector": [silero.SpeechTest.__init__, silero.SpeechTest.passes],
    "features": [Features.push],
    "projection_and_scoring": [
        *(Ubm.statistics, UbmAccumulator.read),
        *(LikelihoodAccumulator.push_frames, LikelihoodAccumulator.read),
    ],
    "network_features": [Network.log_mel],
    "network": [Network.embed_frames],
}

Figures = dict[str, Any]


def measure(path: Path | None, live: bool = False, device: str | None = None, progress: Progress = silently) -> Figures:
    """On the demo's synthetic conversation, with its voices enrolled in a copy of the model where that is possible."""
    model = Model.load(path) if path else Model.bundled()
    if isinstance(next(iter(model.stages[LIGHT].values())).scorer, Ubm):
        model = demo.enrolled(model)
    model.require_speakers()
    talk = read(demo.CONVERSATION)
    parts: dict[str, Callable[[], Any]] = {
        **({"live": lambda: _live(model, device)} if live else {}),
        "real_time_factor": lambda: _factors(model, talk),
        "stages_ms_per_s": lambda: _stages(model),
        "blocks": lambda: _paced(model, talk),
        "delay_s": lambda: _delay(model, talk),
        "process": lambda: _process(model, talk),
        "by_block_ms": lambda: {size: _summary(model, talk, size / 1000) for size in BLOCKS_MS},
        "by_speakers": lambda: {count: _summary(_crowded(model, count), talk) for count in CROWDS},
    }
    figures = {name: part() for name, part in progress(parts.items(), "Measuring", len(parts))}
    keeps_up = figures["real_time_factor"]["speech"] <= KEEPS_UP
    return {
        "board": board.board(),
        "throttled": board.throttling(),
        "model": model.kind,
        "keeps_up": keeps_up,
        **figures,
    }


def overruns(figures: Figures, max_p99_ms: float | None, max_rtf: float | None) -> list[str]:
    checks = (
        ("p99 block time, ms", figures["blocks"]["p99_ms"], max_p99_ms),
        ("real-time factor", figures["real_time_factor"]["speech"], max_rtf),
    )
    return [
        f"{name}: {value:g} > {limit:g}" for name, value, limit in checks if limit is not None and not value <= limit
    ]


def _timed(engine: Engine, blocks: Iterable[Array]) -> Iterator[tuple[float, list[Event]]]:
    for block in blocks:
        began = time.perf_counter()
        events = engine.push(block)
        yield time.perf_counter() - began, events


def _spread(seconds: Iterable[float]) -> Figures:
    p50, p99, worst = (1000 * np.quantile(list(seconds), [0.5, 0.99, 1])).round(3).tolist()
    return {"p50_ms": p50, "p99_ms": p99, "worst_ms": worst}


def _summary(model: Model, samples: Array, block_s: float = BLOCK_S) -> Figures:
    times = [took for took, _ in _timed(Engine(model), in_blocks(samples, RATE, block_s))]
    return {**_spread(times), "real_time_factor": round(sum(times) * RATE / len(samples), 6)}


def _factors(model: Model, talk: Array) -> Figures:
    hush = np.random.default_rng(0).normal(0, 1e-3, 60 * RATE).astype(np.float32)
    _summary(model, talk)  # warms the caches
    return {name: _summary(model, audio)["real_time_factor"] for name, audio in (("speech", talk), ("silence", hush))}


def _stages(model: Model) -> Figures:
    """From a 48 kHz microphone. The decision is what the other stages leave; the profiler's own cost is scaled out."""
    talk = read(demo.CONVERSATION, DEVICE_RATE)

    def whole_s() -> float:
        return sum(took for took, _ in _timed(Engine(model, DEVICE_RATE), in_blocks(talk, DEVICE_RATE)))

    with cProfile.Profile(builtins=False) as profile:
        watched_s = whole_s()
    spent = {entry.code: entry.totaltime for entry in profile.getstats()}
    totals = {stage: sum(spent.get(f.__code__, 0) for f in functions) for stage, functions in STAGES.items()}
    totals["features"] -= spent.get(all_frames.__code__, 0)  # those are the network's
    totals["decision"] = watched_s - sum(totals.values())
    scale = 1000 * whole_s() / watched_s * DEVICE_RATE / len(talk)
    return {stage: round(scale * seconds, 4) for stage, seconds in totals.items()}


def _paced(model: Model, talk: Array) -> Figures:
    """In real time, so with the cold caches and slow clocks of a core that sleeps between blocks."""
    engine, times, missed = Engine(model), [], 0
    began = time.monotonic()
    for n, (took, _) in enumerate(_timed(engine, in_blocks(talk[: PACED_S * RATE], RATE, paced=True))):
        times.append(took)
        missed += time.monotonic() > began + (n + 2) * BLOCK_S
    counts = np.histogram(1000 * np.array(times), EDGES_MS)[0].tolist()
    histogram = [{"from_ms": low, "blocks": count} for low, count in zip(EDGES_MS, counts, strict=False)]
    return {
        **_spread(times),
        "deadline_ms": 1000 * BLOCK_S,
        "count": len(times),
        "missed": missed,
        "histogram": histogram,
    }


def _delay(model: Model, talk: Array) -> Figures | None:
    """Medians, from the start of a turn to its name (or, if nobody is named, its first decision)."""
    decisions = [(e, took) for took, events in _timed(Engine(model), in_blocks(talk, RATE)) for e in events]
    chosen = [d for d in decisions if d[0].event == "identified"] or [d for d in decisions if d[0].event == "unknown"]
    if not chosen:
        return None
    audio, computing = np.median([(event.time - event.start, took) for event, took in chosen], axis=0).tolist()
    converter = Converter(DEVICE_RATE, RATE)
    held = [n * BLOCK_S for n in range(1, 21)] - np.cumsum(
        [len(converter.push(block)) / RATE for block in in_blocks(np.zeros(2 * DEVICE_RATE, np.float32), DEVICE_RATE)]
    )
    buffering = float(np.mean(np.ceil(held / BLOCK_S - 1e-6))) * BLOCK_S  # a hop waits for the block that completes it
    parts = {"audio_needed": audio, "buffering": buffering, "computing": computing}
    return {name: round(value, 4) for name, value in {**parts, "total": sum(parts.values())}.items()}


def _process(model: Model, talk: Array) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "bench.rtspk")
        start_s, _ = board.listen_cost(path, b"")
        _, peak_mib = board.listen_cost(path, (talk * 32767).astype("<i2").tobytes())
    return {"start_s": round(start_s, 2), "peak_mib": peak_mib and round(peak_mib)}


def _crowded(model: Model, count: int) -> Model:
    """The first speaker, and copies of the last."""
    crowd, speakers = model.emptied(), list(model.speakers.values())
    crowd.speakers = {str(n): speakers[-1 if n else 0] for n in range(count)}
    return crowd


def _live(model: Model, device: str | None) -> Figures:
    engine, began, cpu = Engine(model), time.monotonic(), time.process_time()
    with Microphone(device) as microphone:
        times = [took for took, _ in _timed(engine, islice(microphone, round(LIVE_S / BLOCK_S)))]
        latency_s, gaps = microphone.latency_s, np.diff(list(microphone.callback_times))
    return {
        "device": f"{microphone.device.name}, {microphone.device.rate} Hz",
        "input_latency_ms": round(1000 * latency_s, 1),
        "callback_jitter": _spread(np.abs(gaps - BLOCK_S)),
        "overflows": microphone.overflows,
        "blocks": _spread(times),
        "process_cpu_ms_per_s": round(1000 * (time.process_time() - cpu) / (time.monotonic() - began), 2),
    }
