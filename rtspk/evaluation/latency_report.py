"""Lays out the figures of `latency.measure` as tables."""

from collections.abc import Iterator, Sequence

from rtspk.evaluation.latency import Figures

Table = tuple[Sequence[str], list[Sequence[object]]]
BAR = 40


def _times(spread: Figures) -> str:
    return "p50 {p50_ms:g} ms, p99 {p99_ms:g} ms, worst {worst_ms:g} ms".format(**spread)


def sections(figures: Figures) -> Iterator[Table]:
    blocks, process, delay = figures["blocks"], figures["process"], figures["delay_s"]
    sum_of_delays = (
        "{total:.2f} s = audio needed {audio_needed:.2f} + buffering {buffering:.2f} + computing {computing:.4f}"
    )
    yield (
        ("Board", figures["board"]),
        [
            ("Throttled", figures["throttled"]),
            ("Model", figures["model"]),
            ("Start-up", f"{process['start_s']} s"),
            ("Peak memory", f"{process['peak_mib'] or '?'} MiB"),
            (
                "Real-time factor",
                "{speech:.5f} on speech, {silence:.5f} on silence".format(**figures["real_time_factor"]),
            ),
            ("Keeps up", "yes" if figures["keeps_up"] else "no: use the model without a network, or a faster board"),
            ("Block time, paced", _times(blocks)),
            ("Deadlines missed", "{missed} of {count}, at {deadline_ms:g} ms".format(**blocks)),
            ("Speech to name", sum_of_delays.format(**delay) if delay else "no decision"),
        ],
    )
    stages = figures["stages_ms_per_s"].items()
    yield (
        ("Stage", "ms for each second of 48 kHz talk"),
        [(name.replace("_", " "), f"{ms:.3f}") for name, ms in stages],
    )
    most = max(row["blocks"] for row in blocks["histogram"])
    yield (
        ("Block time from", "Blocks", ""),
        [
            (f"{row['from_ms']:g} ms", row["blocks"], "#" * -(-BAR * row["blocks"] // most))
            for row in blocks["histogram"]
        ],
    )
    for title, key in (("Block, ms", "by_block_ms"), ("Speakers", "by_speakers")):
        rows = [(size, *(f"{value:g}" for value in summary.values())) for size, summary in figures[key].items()]
        yield (title, "p50, ms", "p99, ms", "Worst, ms", "Real-time factor"), list(rows)
    if live := figures.get("live"):
        yield (
            ("Microphone", live["device"]),
            [
                ("Input latency", f"{live['input_latency_ms']} ms"),
                ("Callback jitter", _times(live["callback_jitter"])),
                ("Overflows", live["overflows"]),
                ("Block time", _times(live["blocks"])),
                ("Whole process", f"{live['process_cpu_ms_per_s']} ms of CPU a second"),
            ],
        )
