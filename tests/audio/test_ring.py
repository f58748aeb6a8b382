import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rtspk.audio.ring import Ring


@given(st.lists(st.lists(st.integers(0, 25), max_size=4), max_size=12))
def test_a_read_gives_everything_in_order_or_counts_it_all_as_lost(bursts):
    ring, written = Ring(20), 0
    for sizes in bursts:
        first = written
        for size in sizes:
            ring.write(np.arange(written, written + size, dtype=np.float32)[:, None])
            written += size
        samples, lost = ring.read(0)
        expected = ([], written - first) if written - first > 20 else (list(range(first, written)), 0)
        assert (samples[:, 0].tolist(), lost) == expected
