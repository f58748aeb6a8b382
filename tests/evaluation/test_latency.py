import json
import os

import pytest

from rtspk.evaluation import board, latency, latency_report
from tests.support import rtspk


def test_bench_needs_no_data_measures_the_microphone_and_fails_over_budget(microphone):
    done = rtspk("bench", "--json", "--live", "--max-rtf", "1e-9", env=microphone.env, code=1)
    assert "over budget: real-time factor" in done.stderr
    figures = json.loads(done.stdout)
    assert latency.overruns(figures, 1e9, 1e9) == []
    assert {stage for stage, ms in figures["stages_ms_per_s"].items() if ms <= 0} == {"network", "network_features"}
    assert figures["keeps_up"]
    assert sum(row["blocks"] for row in figures["blocks"]["histogram"]) == figures["blocks"]["count"] == 80
    delay = figures["delay_s"]
    assert delay["total"] == pytest.approx(delay["audio_needed"] + delay["buffering"] + delay["computing"], abs=1e-3)
    assert list(figures["by_speakers"]) == ["2", "10", "100", "1000"]
    assert figures["live"]["overflows"] == 0
    assert [title[0] for title, _ in latency_report.sections(figures)][-1] == "Microphone"


def test_a_pis_throttling_flags_are_put_in_words(tmp_path, monkeypatch):
    (tmp_path / "vcgencmd").write_text("#!/bin/sh\necho throttled=0x40001\n")
    (tmp_path / "vcgencmd").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert board.throttling() == "under-voltage now, throttled since boot"
