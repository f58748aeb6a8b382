import threading

from rtspk.service.outputs import BACKLOG, Outlet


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
