"""Reads and writes model files: whole or not at all, and one writer at a time."""

import json
import os
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from rtspk.errors import ModelError, RtspkError
from rtspk.features.runtime import Graph
from rtspk.model import locations, schema
from rtspk.model.schema import FORMAT, INDEX, Contents
from rtspk.scoring.recogniser import LIGHT

MAX_BYTES = 2**30


@contextmanager
def opened(source: Path | BinaryIO, name: object) -> Iterator[zipfile.ZipFile]:
    """Whatever goes wrong in reading it becomes a ModelError."""
    try:
        with zipfile.ZipFile(source) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ModelError(f"{name}: a model file holds at most {MAX_BYTES >> 20} MiB")
            yield archive
    except RtspkError:
        raise
    except FileNotFoundError:
        raise _missing(name) from None
    except (PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise _refused(Path(str(name)), error) from None
    except Exception:  # damage can surface as almost anything, from a TokenError to a MemoryError
        raise ModelError(f"{name}: not an rtspk model file, or a damaged one") from None


def read(path: Path) -> Contents:
    with opened(path, path) as archive:
        return unpack(archive, path)


def unpack(archive: zipfile.ZipFile, name: object) -> Contents:
    index = json.loads(archive.read(INDEX))
    if index["format"] > FORMAT:
        raise ModelError(f"{name}: written by a newer rtspk (format {index['format']}); upgrade rtspk")
    if index["format"] < FORMAT:
        from rtspk.model.migration import from_format_1

        contents = from_format_1(archive, index, read(locations.DATA / "bundled.rtspk").stages[LIGHT])
    else:
        contents = schema.contents_from(archive, index, cache(lambda entry: Graph(archive.read(entry))))
    if not (contents.stages[LIGHT] and all(speaker.voices(LIGHT) for speaker in contents.speakers.values())):
        raise ValueError("something is missing")
    return contents


@contextmanager
def locked(path: Path, create: bool = False) -> Iterator[None]:
    """Re-entrant. The lock is a file beside the model, since that is replaced, and open to all who may write there."""
    from filelock import FileLock  # slow to import, and listening never locks

    target = Path(os.path.realpath(path))
    with ExitStack() as held:
        try:
            if not create:
                target.stat()
            target.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(target.with_name(f".{target.name}.lock"), mode=0o666, is_singleton=True))
        except FileNotFoundError:
            raise _missing(path) from None
        except OSError as error:
            raise _refused(path, error) from None
        yield


def write(
    path: Path,
    contents: Contents,
    extras: Iterable[tuple[str, bytes]] = (),
    private: bool = False,
    ready: Callable[[], None] = lambda: None,
) -> None:
    """A `private` file has no other writer. `ready` is called once nothing is left but to put the draft in place.

    A draft that a killed writer left is replaced, so no voice lingers in one.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.draft")
    with nullcontext() if private else locked(path, create=True):
        try:
            if target.is_file() and not _may_replace(target):
                raise ModelError(f"{path}: this file is not a model, so it was not replaced")
            if target.exists() and not target.is_file():
                raise ModelError(f"{path}: not a regular file")
            draft.unlink(missing_ok=True)
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                pack(file, contents, extras)
                file.flush()
                if not private:
                    _inherit(draft, target)
                os.fsync(file.fileno())
            ready()
            draft.replace(target)
            _sync(target.parent)
        except OSError as error:
            raise _refused(path, error) from None
        finally:
            with suppress(OSError):
                draft.unlink()


def pack(file: BinaryIO, contents: Contents, extras: Iterable[tuple[str, bytes]] = ()) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for entries in (schema.entries(contents), extras):
            for name, content in entries:
                archive.writestr(zipfile.ZipInfo(name), content)  # with a fixed date, equal models give equal files


def _may_replace(path: Path) -> bool:
    """Empty, or a model, however damaged: the name of a zip's first entry is at byte 30."""
    with path.open("rb") as file:
        start = file.read(40)
    return not start or start[30:] == INDEX.encode()


def _missing(name: object) -> ModelError:
    return ModelError(f"{name}: no such model file; `rtspk enroll NAME` makes one")


def _refused(path: Path, error: OSError) -> ModelError:
    shared = isinstance(error, PermissionError) and path.parent == locations.SERVICE_FOLDER
    advice = "; join the rtspk group (sudo adduser $USER rtspk) and log in again" if shared else ""
    return ModelError(f"{path}: {error.strerror}{advice}")


def _inherit(draft: Path, target: Path) -> None:
    if not target.exists():
        if target.parent == locations.SERVICE_FOLDER:  # the service reads it through the folder's group
            draft.chmod(0o660)
        return
    old = target.stat()
    for owner in ({"group": old.st_gid}, {"user": old.st_uid}) if os.name == "posix" else ():
        with suppress(PermissionError):  # only root can give a file away
            shutil.chown(draft, **owner)
    draft.chmod(old.st_mode & 0o777)


def _sync(folder: Path) -> None:
    """So that the new name outlasts a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
