import threading
from pathlib import Path

from rtspk.service import outputs
from rtspk.service.outputs import BACKLOG, Outlet
from rtspk.service.status import Status
from tests.support import until


def test_a_command_that_times_out_is_stopped_with_its_children(tmp_path, monkeypatch):
    def is_running(stat):
        return stat.exists() and stat.read_text().split()[2] != "Z"

    monkeypatch.setattr(outputs, "COMMAND_S", 0.5)
    outlet = outputs.command_outlet(["sh", "-c", f"sleep 60 & echo $! > {tmp_path}/child; wait"], status := Status())
    outlet.put({})
    outlet.drain(10)
    assert "timed out" in status.parts()["command"][0]
    until(lambda: not is_running(Path("/proc", (tmp_path / "child").read_text().strip(), "stat")), 5)


def test_a_stuck_output_holds_nobody_up_and_keeps_only_the_newest():
    free, delivered, drops = threading.Event(), [], []
    outlet = Outlet(lambda item: (free.wait(), delivered.append(item)), lambda: drops.append(1))
    for item in range(10_000):
        outlet.put(item)
    free.set()
    outlet.drain(10)
    assert delivered[-BACKLOG:] == list(range(10_000 - BACKLOG, 10_000))
    assert len(delivered) + len(drops) == 10_000
    assert len(delivered) <= BACKLOG + 1
