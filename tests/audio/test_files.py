import array
import io
import socket
import subprocess

import numpy as np
import pytest

from rtspk import Model
from rtspk.audio.files import read
from rtspk.errors import AudioError
from tests.support import RATE, TOLERANCE, data, ffmpeg, program, recording, s16, speech, wav

FULL_BAND = {
    "memo.m4a": "-c:a aac -b:a 64k -ar 44100",
    "song.MP3": "-ar 44100 -ac 2",
    "note.ogg": "-c:a libopus",
    "vorbis.ogg": "-c:a libvorbis -ar 44100",
    "browser.webm": "-c:a libopus",
    "José está aquí.flac": "-ar 96000",
    "eight bits.wav": "-c:a pcm_u8",
    "24 bits.WAV": "-c:a pcm_s24le -ar 48000",
    "float.wav": "-c:a pcm_f32le -ar 22050",
    "dead left.wav": "-af pan=stereo|c1=c0",
    "inverted.wav": "-af pan=stereo|c0=c0|c1=-1*c0",
    "quiet.wav": "-af volume=-30dB",
    "offset.wav": "-af volume=0.5,dcshift=0.3",
    "file:colon.wav": "",
}


@pytest.fixture
def clean(tmp_path):
    return wav(tmp_path / "clean.wav", speech("ana", 6))


@pytest.mark.parametrize("name", FULL_BAND)
def test_a_file_as_people_bring_it_gives_the_same_speaker(models, clean, name):
    ffmpeg("-i", clean, *FULL_BAND[name].split(), path := clean.with_name(name))
    results = {recipe: model.identify(path) for recipe, model in models.items()}
    assert [max(result.scores, key=result.scores.get) for result in results.values()] == ["ana"] * 3
    assert results["gmm-ubm"].speaker == "ana"


@pytest.mark.parametrize(("name", "rate"), [("call.amr-nb", 8000), ("call.wav", 8000), ("upsampled.wav", 48000)])
def test_narrow_band_audio_is_judged_only_by_a_model_that_can(models, tmp_path, name, rate):
    clean = wav(tmp_path / "clean.wav", speech("eve", 6))
    subprocess.run(
        [program("sox"), clean, path := clean.with_name(name), "rate", "8000", "rate", str(rate)], check=True
    )
    bundled = Model.bundled()
    bundled.tolerance = TOLERANCE
    bundled.enroll("dee", recording("eve", "enrol"))
    assert bundled.identify(path).speaker == "dee"
    result = models["pca-gmm"].identify(path)
    assert (result.speaker, result.scores) == (None, {})
    assert "narrow-band" in result.reason


FORMS = {
    "int64": lambda pcm: np.array(pcm.tolist()),
    "list": lambda pcm: pcm.tolist(),
    "tuple": lambda pcm: tuple(pcm.tolist()),
    "rows": lambda pcm: np.c_[pcm, pcm].tolist(),
    "array": lambda pcm: array.array("h", pcm),
    "bytes": lambda pcm: pcm.tobytes(),
    "bytearray": lambda pcm: bytearray(pcm.tobytes()),
    "memoryview": lambda pcm: memoryview(pcm.tobytes()),
    "int32 at full scale": lambda pcm: pcm.astype(np.int32) << 16,
    "int64 at full scale": lambda pcm: pcm.astype(np.int64) << 48,
    "floats at int16 scale": lambda pcm: pcm.astype(float),
    "tiny floats": lambda pcm: pcm * 2.0**-100,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_sequence_of_samples_at_any_scale_gives_the_int16_answer(network_home, form):
    pcm = np.frombuffer(s16(read(speech("ben", 4), 22050)), "<i2")
    expected, found = (network_home.identify(samples, 22050) for samples in (pcm, FORMS[form](pcm)))
    assert (found.nearest, found.scores) == ("ben", pytest.approx(expected.scores, abs=0.01))


def test_a_rate_may_follow_a_list_in_an_enrolment():
    pcm = np.frombuffer(s16(read(speech("ben", 8), 22050)), "<i2")
    assert Model.bundled().enroll("a", pcm.tolist(), 22050) == Model.bundled().enroll("a", pcm, 22050) < 8


def test_an_open_file_or_its_bytes_are_read_like_its_path(home, clean):
    with clean.open("rb") as file:
        assert home.identify(file) == home.identify(clean) == home.identify(clean.read_bytes())
    assert home.verify("ana", io.BytesIO(clean.read_bytes())).speaker == "ana"
    with clean.open() as text, pytest.raises(AudioError, match="binary mode"):
        home.identify(text)


@pytest.mark.parametrize(("first", "flags"), [("ben", ("0", "default")), (None, ("default", "0"))])
def test_of_several_tracks_the_default_is_read_unless_it_is_silent(home, clean, first, flags):
    other = wav(clean.with_name("other.wav"), speech(first) if first else np.zeros(5 * RATE))
    words = "-map", 0, "-map", 1, "-c:a", "flac", "-disposition:a:0", flags[0], "-disposition:a:1", flags[1]
    ffmpeg("-i", other, "-i", clean, *words, path := clean.with_name("film.mkv"))
    assert home.identify(path).speaker == "ana"


def test_a_big_endian_wav_is_refused_and_not_misread(clean):
    subprocess.run([program("sox"), clean, "-B", path := clean.with_name("big.wav")], check=True)
    with pytest.raises(AudioError, match="big-endian"):
        read(path)


def test_opus_that_libsndfile_refuses_is_read():
    assert read(data("odd/ffmpeg-made.opus")).std() > 0.001


@pytest.mark.parametrize("length", [b"\0\0\0\0", b"\xff\xff\xff\xff"])
def test_a_wav_whose_header_has_no_length_is_read_whole(clean, length):
    whole, content = read(clean), bytearray(clean.read_bytes())
    content[4:8] = content[40:44] = length
    clean.write_bytes(content)
    assert np.array_equal(read(clean), whole)


def test_a_tag_that_is_not_utf_8_does_no_harm(clean):
    ffmpeg("-i", clean, "-metadata", "title=Jose", path := clean.with_name("tagged.wav"))
    path.write_bytes(path.read_bytes().replace(b"Jose", "José".encode("cp1252"), 1))
    assert np.array_equal(read(path), read(clean))


@pytest.mark.parametrize("suffix", ["wav", "mp3", "flac", "ogg", "webm"])
def test_a_cut_off_file_gives_what_is_there(clean, suffix):
    ffmpeg("-i", clean, path := clean.with_name(f"cut.{suffix}"))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 | 1])
    assert 2.5 < len(read(path)) / RATE < 4.5


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"Dear diary,\n" * 99, "not an audio file")])
def test_a_file_without_audio_is_refused_with_the_cause(tmp_path, content, cause):
    (path := tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(AudioError, match=f"bad.wav.*{cause}"):
        read(path)


def test_nan_is_refused(tmp_path):
    with pytest.raises(AudioError, match=r"nan\.wav.*NaN"):
        read(wav(tmp_path / "nan.wav", np.r_[np.zeros(RATE), np.nan], subtype="FLOAT"))


def test_a_playlist_opens_neither_a_file_nor_a_url(tmp_path):
    wav(tmp_path / "secret.wav", np.ones(RATE) / 2)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.wav"
        (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile secret.wav\n")
        (tmp_path / "list.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n")
        for source in (tmp_path / "list.wav", tmp_path / "list.m3u8", url):
            with pytest.raises(AudioError):
                read(source)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
