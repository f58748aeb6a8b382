"""Finds the recordings in a folder of speakers."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from rtspk.audio import Array
from rtspk.audio.channels import Scene
from rtspk.audio.files import Audio, has_audio_suffix, read
from rtspk.errors import AudioError
from rtspk.model.speakers import clean_name

log = logging.getLogger(__name__)

Corpus = dict[str, list[Audio]]


def _visible(path: Path) -> bool:
    return not path.name.startswith((".", "__MACOSX", "@eaDir"))


def audio_files(folder: Path) -> list[Path]:
    """At any depth. Hidden files and anything without an audio suffix are passed over."""
    if not folder.is_dir():
        raise AudioError(f"{folder}: no such folder")
    found = (path for path in folder.rglob("*") if has_audio_suffix(path) and path.is_file())
    return sorted(path for path in found if all(_visible(Path(p)) for p in path.relative_to(folder).parts))


def find_corpus(*roots: Path) -> Corpus:
    corpus: Corpus = {}
    for root in roots:
        if not root.is_dir():
            raise AudioError(f"{root}: no such folder")
        found = {f: audio_files(f) for f in sorted(root.iterdir()) if f.is_dir() and _visible(f)}
        if not any(found.values()):
            raise AudioError(f"{root}: no audio in its subfolders; a corpus has a folder for each speaker")
        for folder, paths in found.items():
            if paths:
                corpus.setdefault(clean_name(folder.name), []).extend(paths)
            else:
                log.warning("%s holds no audio and is left out", folder)
    return corpus


def scene_from(noise: Path | None, rooms: Path | None, rate: int) -> Scene:
    noises, responses = (list(recordings(audio_files(folder), rate)) if folder else [] for folder in (noise, rooms))
    return Scene(rate, noises, responses)


def recordings(paths: Iterable[Audio], rate: int) -> Iterator[Array]:
    return (read(path, rate) for path in paths)
