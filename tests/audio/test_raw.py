import io

import numpy as np
import pytest

from rtspk.audio.raw import FORMATS, read_raw
from tests.support import ffmpeg


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_decodes_as_ffmpeg_decodes_it(name):
    ramp = np.linspace(-1, 1, 40000, dtype="<f4").tobytes()
    encoded = ffmpeg("-f", "f32le", "-i", "-", "-f", name, "-", stdin=ramp)
    expected = np.frombuffer(ffmpeg("-f", name, "-i", "-", "-f", "f32le", "-", stdin=encoded), "<f4")
    assert np.allclose(np.concatenate(list(read_raw(io.BytesIO(encoded), 8000, 1, name))), expected, atol=1e-7)


def test_a_stream_that_ends_inside_a_frame_gives_its_whole_frames():
    assert [block.shape for block in read_raw(io.BytesIO(bytes(3200 + 11)), 8000, 2)] == [(800, 2), (2, 2)]
