"""Options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, Option

from rtspk.errors import SettingsError

if TYPE_CHECKING:
    from rtspk.model.model import Model
    from rtspk.model.store import Store

T = TypeVar("T")

ModelFile = Annotated[
    Path | None,
    Option(
        "--model",
        metavar="FILE",
        readable=False,
        help="Default: $RTSPK_MODEL, else the service's, else your own.",
    ),
]
ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE", help="The service's TOML settings.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Name = Annotated[str, Argument(metavar="NAME", help="The person's name.")]
Device = Annotated[str | None, Option("--input", metavar="DEVICE", help="Part of a microphone's name.")]
Tolerance = Annotated[
    float | None, Option(metavar="SHARE", help="The share of strangers that may get a name: 0.01 is 1%.")
]


def model_path(chosen: Path | None) -> Path:
    """By default the installed service's, wherever its settings put it, so that `forget` reaches the door."""
    from rtspk.model.locations import SERVICE_FOLDER, SERVICE_SETTINGS, own_model

    if chosen or os.environ.get("RTSPK_MODEL"):
        return chosen or Path(os.environ["RTSPK_MODEL"])
    if os.path.exists(SERVICE_SETTINGS):
        from rtspk.service.config import load_config

        if configured := load_config(None, only="model").model:  # a slip in another key must not block `forget`
            return configured
    if SERVICE_FOLDER.is_dir():
        return SERVICE_FOLDER / "model.rtspk"
    return own_model()


def store_at(chosen: Path | None) -> "Store":
    from rtspk.model.store import Store

    return Store(model_path(chosen))


def load(chosen: Path | None, tolerance: float | None = None) -> "Model":
    """A model with someone in it."""
    from rtspk.model.model import Model

    model = Model.load(model_path(chosen))
    model.require_speakers()
    if tolerance is not None:
        model.tolerance = tolerance
    return model


def check_output(path: Path | None, *suffixes: str) -> None:
    """Before the work. The suffix keeps a slip from overwriting a model or a recording."""
    if path and not path.parent.is_dir():
        raise SettingsError(f"{path.parent}: no such folder")
    if path and path.suffix.lower() not in suffixes:
        raise SettingsError(f"{path}: the name must end in {' or '.join(suffixes)}")


def listed(text: str, kind: Callable[[str], T], option: str) -> list[T]:
    try:
        return [kind(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise SettingsError(f"{option} takes numbers with commas between them, not '{text}'") from None
