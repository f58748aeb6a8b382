"""Reads audio files, and samples in memory, as blocks."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import groupby
from numbers import Number, Real
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from rtspk.audio import RATE, Array
from rtspk.audio.convert import MAX_CHANNELS, NOT_FINITE, Samples, as_float, check_format, converted, is_bytes
from rtspk.audio.raw import is_file_header
from rtspk.errors import AudioError, SettingsError

if TYPE_CHECKING:
    from av import AudioFrame

Path = str | os.PathLike[str]
Audio = Path | BinaryIO | Samples | tuple[Samples, int]
"""A file, by its path or open; samples at 16 kHz; or samples and their rate."""

SILENT = 1e-3  # -60 dB: a track that never passes this is an unused one
BLOCK = 32768
# Playlists and other formats that point at files or URLs are left out.
CONTAINERS = (
    "aac,ac3,aiff,amr,amrnb,amrwb,ape,asf,au,avi,caf,flac,flv,g722,gsm,matroska,mov,mp3,mpeg,mpegts,"
    "nistsphere,ogg,w64,wav,wv"
)
# By default FFmpeg searches a WAV for other codecs, which takes longer than all that follows.
OPTIONS = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none", "max_probe_packets": "1"}
SUFFIXES = (
    "3gp,3gpp,aac,aif,aifc,aiff,amr,au,awb,caf,flac,gsm,m4a,m4b,mka,mkv,mov,mp2,mp3,mp4,oga,ogg,opus,sph,w64,wav,wave,"
    "webm,wma,wv"
)


def has_audio_suffix(path: Path) -> bool:
    return os.path.splitext(path)[1][1:].lower() in SUFFIXES.split(",")


def read_blocks(audio: Audio, rate: int, tap: Callable[[Array], None] | None = None) -> Iterator[Array]:
    """Mono blocks at `rate`, in constant memory. `tap` sees each block before it is converted."""

    def checked(block: Array, _: int) -> Array:
        if not np.isfinite(block).all():
            raise AudioError(f"{describe(audio)}: {NOT_FINITE}")
        if tap:
            tap(block)
        return block

    source, given_rate = _with_rate(audio)
    if is_bytes(source) and is_file_header(bytes(source[:12])):
        source = io.BytesIO(source)
    native = _decode(source) if _is_file(source) else _cut(source, given_rate)
    for (own_rate, _), run in groupby(native, lambda item: (item[1], item[0].shape[1:])):
        yield from converted((checked(*item) for item in run), own_rate, rate)


def read(audio: Audio, rate: int = RATE) -> Array:
    return np.concatenate(list(read_blocks(audio, rate)))


def duration_of(path: Path) -> float | None:
    """In seconds, if the file's header tells."""
    import av

    if not os.path.isfile(path):
        return None
    with (
        suppress(av.FFmpegError, OSError),
        open(path, "rb") as file,
        av.open(file, "r", container_options=OPTIONS) as container,
    ):
        return container.duration and container.duration / av.time_base
    return None


def describe(audio: Audio) -> str:
    source = _with_rate(audio)[0]
    if isinstance(source, str | os.PathLike):
        return str(os.fspath(source))
    return name if isinstance(name := getattr(source, "name", None), str) else "audio"


def sources_of(items: Iterable[Any], rate: int | None = None) -> list[Audio]:
    """Files and samples as a caller lists them: perhaps in lists, and samples perhaps followed by their rate."""
    sources: list[Audio] = []
    for item in items:
        if isinstance(item, list) and not _is_samples(item):
            sources += sources_of(item)
        elif not isinstance(item, Real):
            sources.append(item)
        elif sources and _is_samples(sources[-1]):
            sources.append((sources.pop(), round(item)))
        else:
            raise SettingsError("a sample rate must follow the samples that it belongs to")
    return [at_rate(source, rate) for source in sources]


def at_rate(audio: Any, rate: int | None) -> Audio:
    return (audio, rate) if rate is not None and _is_samples(audio) else audio


def _is_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike) or hasattr(source, "read")


def _is_samples(audio: Any) -> bool:
    if not isinstance(audio, list | tuple) or not audio:
        return not _is_file(audio)
    first = audio[0]
    is_row = isinstance(first, list | tuple) and 0 < len(first) <= MAX_CHANNELS and isinstance(first[0], Number)
    return isinstance(first, Number) or (is_row and not isinstance(audio[-1], Number))


def _with_rate(audio: Any) -> tuple[Any, int]:
    is_pair = isinstance(audio, tuple) and len(audio) == 2 and isinstance(audio[1], Real) and not _is_samples(audio)
    return (audio[0], round(audio[1])) if is_pair else (audio, RATE)


def _cut(source: Samples, rate: int) -> Iterator[tuple[Array, int]]:
    samples = as_float(source)
    peak = max(samples.max(initial=0), -samples.min(initial=0))
    if 0 < peak < np.inf and abs(exponent := np.frexp(peak)[1]) > 20:  # its squares would leave float32's range
        samples = np.ldexp(samples, -exponent)
    for start in range(0, max(len(samples), 1), BLOCK):
        yield samples[start : start + BLOCK], rate


def _decode(source: Path | BinaryIO) -> Iterator[tuple[Array, int]]:
    import av

    heard, path = False, describe(source)
    try:
        for (rate, *_), frames in groupby(_frames(source), lambda f: (f.rate, f.layout.name, f.format.name)):
            packer = av.AudioResampler("flt", frame_size=BLOCK)
            for frame in _then_none(frames):
                for block in packer.resample(frame):
                    check_format(rate, block.layout.nb_channels)
                    heard = True
                    yield block.to_ndarray().reshape(block.samples, -1), rate
    except av.FFmpegError:
        raise AudioError(f"{path}: not an audio file, or a damaged one") from None
    except OSError as error:
        raise AudioError(f"{path}: {error.strerror or error}") from None
    except AudioError as error:
        raise AudioError(f"{path}: {error}") from None
    if not heard:
        raise AudioError(f"{path}: the file holds no audio")


def _then_none(frames: Iterator["AudioFrame"]) -> Iterator["AudioFrame | None"]:
    yield from frames
    yield None


def _frames(source: Path | BinaryIO) -> Iterator["AudioFrame"]:
    """Of the default track or, if that is silent, of the first that is not."""
    with ExitStack() as stack:
        file = stack.enter_context(open(source, "rb")) if isinstance(source, str | os.PathLike) else source
        if isinstance(file, io.TextIOBase):
            raise AudioError("open the file in binary mode")
        start, tracks = file.tell() if file.seekable() else None, list[int]()
        header = file.read(4) if start is not None else getattr(file, "peek", lambda _: b"?")(4)[:4]
        if not header:
            raise AudioError("the file is empty")
        if header == b"RIFX":  # FFmpeg takes its samples for little-endian ones
            raise AudioError("this WAV is big-endian; save it as an ordinary one")
        if start is None:
            yield from _track(file, 0, tracks)
            return

        def track(rank: int) -> Iterator["AudioFrame"]:
            file.seek(start)
            return _track(file, rank, tracks)

        frames = track(0)
        if (first := next(frames, None)) is None:
            return
        if len(tracks) == 1:
            yield first
            yield from frames
        else:
            yield from track(next((rank for rank in range(len(tracks)) if any(map(_sounds, track(rank)))), 0))


def _sounds(frame: "AudioFrame") -> bool:
    return bool(as_float(frame.to_ndarray().ravel()).std() > SILENT)


def _track(file: BinaryIO, rank: int, tracks: list[int]) -> Iterator["AudioFrame"]:
    """Rank 0 is the track flagged as the default. `tracks` is filled with the index of each."""
    import av

    with av.open(file, "r", container_options=OPTIONS) as container:
        streams = sorted(container.streams.audio, key=lambda s: not s.disposition & av.stream.Disposition.default)
        tracks[:] = [stream.index for stream in streams]
        try:
            for packet in container.demux(streams[rank]) if streams else ():
                try:
                    yield from packet.decode()
                except av.FFmpegError:  # a damaged packet, or AMR's comfort noise
                    continue
        except (av.InvalidDataError, av.EOFError):  # a cut-off file gives what is there
            return
