"""A backup is a model file with a copy of the door record inside it."""

import os
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from rtspk.audio import files
from rtspk.errors import ModelError
from rtspk.model import storage
from rtspk.model.model import Model
from rtspk.model.networks import are_alike, fingerprints
from rtspk.model.sameness import twin_of
from rtspk.model.speakers import Speaker, clean_name
from rtspk.scoring.network import Network
from rtspk.scoring.scorer import Scorer

DOOR, MARK = "door.sqlite", "backup"


class Restored(NamedTuple):
    names: list[str]
    door: bool | None  # whether the backup's door record was taken; None if it was not in question
    with_access: list[str]

    def sentences(self) -> list[str]:
        said = [f"Restored {', '.join(self.names) or 'nobody'}."]
        if self.door is not None:
            kept = "This device has its own door record, which stays as it is, so nothing revoked comes back."
            said.append(
                "The door record is back as it was then: revoke again what you have since." if self.door else kept
            )
        if self.with_access:
            said.append(f"Door and phone access is on for {', '.join(self.with_access)}.")
        return said


def write(file: files.Path | BinaryIO, model: Model, door: bytes | None) -> None:
    extras = [(MARK, b""), *([(DOOR, door)] if door else [])]
    if not isinstance(file, str | os.PathLike):
        storage.pack(file, model.contents, extras)
        return
    if not (path := Path(file)).parent.is_dir():
        raise ModelError(f"{path.parent}: no such folder")
    if path.is_file() and path.stat().st_size and not _is_backup(path):
        raise ModelError(f"{path}: this file is not a backup, so it was not replaced")
    storage.write(path, model.contents, extras, private=True)


def _is_backup(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return MARK in archive.namelist()
    return False


def read(file: files.Path | BinaryIO) -> tuple[Model, bytes | None]:
    """A plain model file will do too."""
    source = Path(file) if isinstance(file, str | os.PathLike) else file
    name = source if isinstance(source, Path) else "the backup"
    if isinstance(source, Path) and not source.exists():
        raise ModelError(f"{source}: no such file")
    with storage.opened(source, name) as archive:
        return Model(*storage.unpack(archive, name)), archive.read(DOOR) if DOOR in archive.namelist() else None


def merged(model: Model | None, saved: Model, names: Sequence[str], force: bool) -> tuple[Model, list[str]]:
    """The model with the backup's people in it, and their names. A model with nobody in it gives way."""
    if missing := [name for name in map(clean_name, names) if name not in saved.speakers]:
        raise ModelError(f"'{missing[0]}' is not in the backup, which holds {', '.join(saved.speakers) or 'nobody'}")
    wanted = {name: saved.speakers[name] for name in map(clean_name, names or saved.speakers)}
    if model is None or not (model.speakers or (names and _fits(saved, model))):
        model = saved.emptied()
    elif not _fits(saved, model):
        raise ModelError(
            f"the backup's voices are for another model ({saved.kind}) than this device's ({model.kind}), and no "
            "audio is kept to convert them; enrol these people again, or restore into another --model"
        )
    for name, speaker in wanted.items():
        renamed = [other for other, there in model.speakers.items() if there.enrolment == speaker.enrolment]
        if renamed and name not in renamed:
            raise ModelError(f"'{name}' is already here, as '{renamed[0]}'; name the others to restore only them")
        if name in model.speakers and not force and _summary(model.speakers[name]) != _summary(speaker):
            raise ModelError(f"'{name}' is already enrolled here, from other recordings; --force replaces them")
        if (
            name not in model.speakers
            and not force
            and (twin := twin_of(model.recogniser, speaker)) not in (None, *wanted)
        ):
            raise ModelError(
                f"'{name}' sounds like '{twin}', who is already enrolled here; --force restores them all the same"
            )
    model.speakers |= wanted
    return model, list(wanted)


def _summary(speaker: Speaker) -> object:
    return speaker.enrolment, [(r.number, r.at, r.marks) for r in speaker.recordings]


def _fits(saved: Model, model: Model) -> bool:
    theirs, ours = (
        {(role, name): band.scorer for role, bands in m.stages.items() for name, band in bands.items()}
        for m in (saved, model)
    )
    return theirs.keys() == ours.keys() and all(_same(theirs[key], ours[key]) for key in ours)


def _same(a: Scorer, b: Scorer) -> bool:
    graphs = [{key: graph.digest for key, graph in scorer.graphs.items()} for scorer in (a, b)]
    if graphs[0] != graphs[1] and isinstance(a, Network) and isinstance(b, Network):  # two exports of one network
        return are_alike(fingerprints(a), fingerprints(b))
    return graphs[0] == graphs[1] and all(np.array_equal(array, b.arrays[key]) for key, array in a.arrays.items())
