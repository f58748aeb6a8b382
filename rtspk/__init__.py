"""Tells who is speaking, live and offline."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rtspk.audio.microphone import Microphone
    from rtspk.engine import Engine
    from rtspk.errors import RtspkError
    from rtspk.events import Event, Identification
    from rtspk.model import Model

__all__ = ["Engine", "Event", "Identification", "Microphone", "Model", "RtspkError"]

_HOMES = {
    "Engine": "engine",
    "Event": "events",
    "Identification": "events",
    "Microphone": "audio.microphone",
    "Model": "model",
    "RtspkError": "errors",
}


def __getattr__(name: str) -> Any:
    # Late, so that the command line can limit BLAS threads before NumPy loads.
    if name not in _HOMES:
        raise AttributeError(f"module 'rtspk' has no attribute {name!r}")
    return getattr(importlib.import_module(f"rtspk.{_HOMES[name]}"), name)
