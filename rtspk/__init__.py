"""Tells who is speaking, live and offline."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rtspk.audio.microphone import Microphone
    from rtspk.errors import RtspkError
    from rtspk.events import Event, Identification, Segment
    from rtspk.model.model import Model
    from rtspk.model.store import Store
    from rtspk.stream.engine import Engine

__all__ = ["Engine", "Event", "Identification", "Microphone", "Model", "RtspkError", "Segment", "Store"]

_HOMES = {
    "Engine": "stream.engine",
    "Event": "events",
    "Identification": "events",
    "Microphone": "audio.microphone",
    "Model": "model.model",
    "RtspkError": "errors",
    "Segment": "events",
    "Store": "model.store",
}


def __getattr__(name: str) -> Any:
    # Late, so that the command line can limit BLAS threads before NumPy loads.
    if name not in _HOMES:
        raise AttributeError(f"module 'rtspk' has no attribute {name!r}")
    return getattr(importlib.import_module(f"rtspk.{_HOMES[name]}"), name)
