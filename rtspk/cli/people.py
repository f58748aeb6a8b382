"""enroll, speakers, forget, rename, backup and restore."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, confirm

from rtspk.cli.options import Device, Json, ModelFile, Name, store_at
from rtspk.cli.output import progress, say, say_json, table
from rtspk.errors import AudioError, ModelError

if TYPE_CHECKING:
    from rtspk.model.store import Added, Store

log = logging.getLogger(__name__)

Names = Annotated[list[str] | None, Argument(metavar="[NAME...]", help="Default: everyone, and the door record.")]


def enroll(
    name: Name,
    audio: Annotated[
        list[str] | None,
        Argument(metavar="[AUDIO...]", help="Files or folders. Without any, the microphone."),
    ] = None,
    model: ModelFile = None,
    device: Device = None,
    force: Annotated[bool, Option("--force", help="Insist, even if it sounds like someone else.")] = False,
) -> None:
    """Teach a voice, or add to one."""
    from rtspk.audio.files import Audio, has_audio_suffix
    from rtspk.model.speakers import new_name
    from rtspk.training.corpus import audio_files

    store = store_at(model)
    is_first = not store.path.exists()
    name = new_name(name) if is_first else store.load().known_or_new(name)  # before anyone reads aloud
    sources: list[Audio] = []
    for item in audio or []:
        sources += audio_files(Path(item)) if Path(item).is_dir() else [item]
    if audio and not sources:
        raise AudioError(f"{audio[0]}: the folder holds no audio files")
    if not audio and has_audio_suffix(name):
        raise AudioError(f"'{name}' looks like a file; the name comes first: rtspk enroll NAME {name}")
    if is_first and sys.stdin.isatty() and sys.stderr.isatty():
        _offer_network(store)
    added = store.enroll(name, sources, force=force) if audio else _read_aloud(store, name, device, force)
    where = f"a new model, {store.path}" if is_first else store.path
    say(f"{'Enrolled' if added.is_new else 'Added to'} {name}: {added.recording.speech_s:.1f} s of speech, in {where}")
    for note in added.notes():
        log.warning("%s", note)


def _offer_network(store: "Store") -> None:
    from rtspk.model.model import Model
    from rtspk.model.networks import WITHOUT

    try:
        if confirm("Download the speaker network (28 MB)? It is far better in a room", default=True, err=True):
            store.replace(Model.with_network(progress=progress))
        else:
            log.warning("%s", WITHOUT)
    except ModelError as error:
        log.warning("%s; %s", error, WITHOUT)


def _read_aloud(store: "Store", name: str, device: str | None, force: bool) -> "Added":
    from rtspk.model.reading import PASSAGE, SPEECH_S, Reading
    from rtspk.service.tap import live_audio

    with live_audio(store.path, device) as (_, blocks):
        print(f"Read this aloud in your usual voice, from where you usually speak:\n\n{PASSAGE}\n", file=sys.stderr)
        reading = Reading(store.load_or_bundled(), blocks)
        for _ in progress(reading, "Listening for speech", SPEECH_S):
            pass
    return store.learn(name, [reading.take], "the microphone", force)


def speakers(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="With one, lists that person's recordings.")] = None,
    model: ModelFile = None,
    as_json: Json = False,
) -> None:
    """List who is enrolled, or one person's recordings."""
    from datetime import datetime

    loaded = store_at(model).load()
    if name is not None:
        recordings = loaded.speakers[loaded.enrolled(name)].recordings
        if as_json:
            say_json([recording.summary() for recording in recordings])
            return
        times = (f"{datetime.fromisoformat(r.at).astimezone():%Y-%m-%d %H:%M}" if r.at else "-" for r in recordings)
        rows = ((r.number, when, f"{r.speech_s:.1f} s", r.source) for r, when in zip(recordings, times, strict=True))
        table(("Recording", "When", "Speech", "From"), rows)
    elif as_json:
        say_json([{"name": name, "speech_s": speaker.speech_s} for name, speaker in loaded.speakers.items()])
    elif loaded.speakers:
        people = ((name, f"{s.speech_s:.0f} s", len(s.recordings)) for name, s in loaded.speakers.items())
        table(("Name", "Speech", "Recordings"), people)
    else:
        say("Nobody is enrolled.")


def forget(
    name: Name,
    recording: Annotated[
        int | None, Option(metavar="N", help="Only this one, as `speakers NAME` numbers them.")
    ] = None,
    model: ModelFile = None,
) -> None:
    """Remove a voice and any access that it had, or one recording."""
    name = store_at(model).forget(name, recording)
    say(f"Forgot {name}." if recording is None else f"Forgot recording {recording} of {name}.")


def rename(
    old: Annotated[str, Argument(metavar="OLD")], new: Annotated[str, Argument(metavar="NEW")], model: ModelFile = None
) -> None:
    """Change a name, and keep the voice, codes and attempts."""
    say(f"Renamed {old} to {store_at(model).rename(old, new)}.")


def backup(file: Annotated[Path, Argument(metavar="FILE")], names: Names = None, model: ModelFile = None) -> None:
    """Write voices and the door record to one private file."""
    saved = store_at(model).backup(file, names or ())
    say(f"Backed up {', '.join(saved) or 'a model with nobody in it'} to {file}.")


def restore(
    file: Annotated[Path, Argument(metavar="FILE")],
    names: Names = None,
    model: ModelFile = None,
    force: Annotated[bool, Option("--force", help="Replace people who are already enrolled.")] = False,
) -> None:
    """Bring people back from a backup, or over from another device."""
    for sentence in store_at(model).restore(file, names or (), force).sentences():
        say(sentence)
