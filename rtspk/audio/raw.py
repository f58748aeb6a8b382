"""Reads a stream of samples: without a header, or a WAV as `arecord` and `sox` pipe it."""

import struct
from collections.abc import Callable, Iterator
from functools import cache
from typing import BinaryIO, NamedTuple

import numpy as np

from rtspk.audio import Array
from rtspk.audio.convert import as_float, check_format
from rtspk.errors import AudioError, SettingsError

_TYPES = {"s16le": "<i2", "s16be": ">i2", "f32le": "<f4", "f64le": "<f8", "u8": "u1"}
FORMATS = (*_TYPES, "s24le", "s32le", "mulaw", "alaw")
_FILE_MARKS = (b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b".snd", b"caff", b"ID3", b"OggS", b"fLaC", b"#!AMR")
_WEBM = b"\x1aE\xdf\xa3"
_WAV_FORMATS = {(1, 8): "u8", (1, 16): "s16le", (1, 24): "s24le", (1, 32): "s32le", (3, 32): "f32le", (3, 64): "f64le"}
_WAV_FORMATS |= {(6, 8): "alaw", (7, 8): "mulaw"}
_EXTENSIBLE = 0xFFFE
_MAX_CHUNK = 1 << 24  # of a WAV's tags
_S16_STEP = np.array(1 / 32768, np.float32)


@cache
def _g711(law: str) -> Array:
    """The value of each byte (ITU-T G.711, tables 1 and 2)."""
    code = np.arange(256) ^ (0xFF if law == "mulaw" else 0xD5)
    exponent, mantissa = code >> 4 & 7, code & 15
    if law == "mulaw":
        size = ((8 * mantissa + 132) << exponent) - 132
    else:
        size = np.where(exponent, (8 * mantissa + 132) << exponent, 16 * mantissa + 8)
    return np.asarray(np.where(code & 128, -size, size) / 32768, np.float32)


def decode_s16le(data: bytes) -> Array:
    samples = np.frombuffer(data, "<i2").astype(np.float32)
    samples *= _S16_STEP
    return samples


def _decode_s24le(data: bytes) -> Array:
    triples = np.frombuffer(data, np.uint8).reshape(-1, 3)
    return _decode_s32le(np.pad(triples, ((0, 0), (1, 0))).tobytes())


def _decode_s32le(data: bytes) -> Array:
    return np.asarray(np.frombuffer(data, "<i4") * 2.0**-31, np.float32)


def decoder(name: str) -> tuple[int, Callable[[bytes], Array]]:
    """The bytes in a sample, and how to decode them."""
    if name not in FORMATS:
        raise SettingsError(f"unknown sample format '{name}'; choose from {', '.join(FORMATS)}")
    if name == "s16le":
        return 2, decode_s16le
    if name == "s24le":
        return 3, _decode_s24le
    if name == "s32le":
        return 4, _decode_s32le
    if name in _TYPES:
        return np.dtype(_TYPES[name]).itemsize, lambda data: as_float(np.frombuffer(data, _TYPES[name]))
    return 1, lambda data: _g711(name)[np.frombuffer(data, np.uint8)]


def is_file_header(start: bytes) -> bool:
    return start.startswith((*_FILE_MARKS, _WEBM)) or start[4:8] == b"ftyp"


class Layout(NamedTuple):
    rate: int
    channels: int = 1
    sample_format: str = "s16le"


def _wav_layout(stream: BinaryIO) -> Layout:
    """Reads from after the first 12 bytes up to the samples."""
    layout = None
    while len(head := stream.read(8)) == 8:
        kind, size = struct.unpack("<4sI", head)
        if kind == b"data" and layout:
            return layout
        body = stream.read(min(size + size % 2, _MAX_CHUNK))
        if kind == b"fmt " and len(body) >= 16:
            tag, channels, rate, bits = struct.unpack_from("<HHI6xH", body)
            tag = int.from_bytes(body[24:26], "little") if tag == _EXTENSIBLE else tag
            if (tag, bits) not in _WAV_FORMATS:
                raise AudioError("this WAV is compressed; give its path to --input")
            layout = Layout(rate, channels, _WAV_FORMATS[tag, bits])
    raise AudioError("this WAV's header is damaged or cut off")


def read_raw(stream: BinaryIO, layout: Layout) -> tuple[int, Iterator[Array]]:
    """The rate, and blocks of 100 ms: (n,), or (n, channels). A WAV's header overrules `layout`."""
    check_format(layout.rate, layout.channels)
    decoder(layout.sample_format)
    start = stream.read(12)
    if start[:4] in (b"RIFF", b"RF64") and start[8:] == b"WAVE":
        start, layout = b"", _wav_layout(stream)
        check_format(layout.rate, layout.channels)
    elif is_file_header(start):
        raise AudioError("this is an audio file, not raw samples; give its path to --input")
    return layout.rate, _blocks(stream, start, layout)


def _blocks(stream: BinaryIO, start: bytes, layout: Layout) -> Iterator[Array]:
    rate, channels, sample_format = layout
    width, decode = decoder(sample_format)
    size = rate // 10 * channels * width
    data = start + stream.read(size - len(start))
    while data:
        if len(data) < size:
            data = data[: len(data) - len(data) % (channels * width)]
        yield decode(data) if channels == 1 else decode(data).reshape(-1, channels)
        data = stream.read(size)
