import io

import numpy as np
import pytest

from rtspk.audio.raw import FORMATS, Layout, read_raw
from rtspk.errors import AudioError
from tests.support import ffmpeg


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_decodes_as_ffmpeg_decodes_it(name):
    ramp = np.linspace(-1, 1, 40000, dtype="<f4").tobytes()
    encoded = ffmpeg("-f", "f32le", "-i", "-", "-f", name, "-", stdin=ramp)
    expected = np.frombuffer(ffmpeg("-f", name, "-i", "-", "-f", "f32le", "-", stdin=encoded), "<f4")
    assert np.allclose(
        np.concatenate(list(read_raw(io.BytesIO(encoded), Layout(8000, 1, name))[1])), expected, atol=1e-7
    )


def test_a_stream_that_ends_inside_a_frame_gives_its_whole_frames():
    assert [block.shape for block in read_raw(io.BytesIO(bytes(3200 + 11)), Layout(8000, 2))[1]] == [(800, 2), (2, 2)]


RAMP = np.linspace(-1, 1, 16000, dtype="<f4")


def piped(container, *words):
    return io.BytesIO(
        ffmpeg("-f", "f32le", "-ar", 48000, "-i", "-", *words, "-f", container, "-", stdin=RAMP.tobytes())
    )


@pytest.mark.parametrize("container", ["mp3", "ogg", "flac", "webm", "ismv", "aiff", "au", "w64"])
def test_a_file_piped_in_by_mistake_is_refused(container):
    with pytest.raises(AudioError, match="not raw samples"):
        read_raw(piped(container), Layout(16000))


@pytest.mark.parametrize("codec", ["u8", "s16le", "s24le", "s32le", "f32le", "f64le", "mulaw", "alaw"])
def test_a_piped_wav_is_read_as_its_header_says(codec):
    rate, blocks = read_raw(piped("wav", "-c:a", f"pcm_{codec}"), Layout(16000))
    assert rate == 48000
    np.testing.assert_allclose(np.concatenate(list(blocks)), RAMP, atol=0.03)


def test_a_piped_wav_that_cannot_be_streamed_is_refused():
    with pytest.raises(AudioError, match="compressed"):
        read_raw(piped("wav", "-c:a", "adpcm_ms"), Layout(16000))
    with pytest.raises(AudioError, match="cut off"):
        read_raw(io.BytesIO(piped("wav").read(30)), Layout(16000))
