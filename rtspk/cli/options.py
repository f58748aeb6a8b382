"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, Option

from rtspk.errors import SettingsError

if TYPE_CHECKING:
    from rtspk.model import Model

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
    from rtspk.storage import default_path

    return chosen or default_path()


def load(chosen: Path | None, tolerance: float | None = None) -> "Model":
    """A model with someone in it."""
    from rtspk.model import Model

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
