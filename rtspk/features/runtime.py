"""The one module that imports onnxruntime."""

import os
import weakref
import zlib
from functools import cached_property
from typing import Any

from rtspk.audio import Array
from rtspk.errors import ModelError

# Loading a network takes a Pi seconds and 30 MB, so a model that is read again shares the sessions of the last.
_sessions: weakref.WeakValueDictionary[tuple[int, int], Any] = weakref.WeakValueDictionary()


class Graph:
    """An ONNX graph, loaded on first use, that runs on one thread without spinning."""

    def __init__(self, onnx: bytes) -> None:
        self.onnx = onnx

    def __reduce__(self) -> tuple[type["Graph"], tuple[bytes]]:
        return Graph, (self.onnx,)

    @cached_property
    def digest(self) -> tuple[int, int]:
        return len(self.onnx), zlib.crc32(self.onnx)

    @cached_property
    def session(self) -> Any:
        return _sessions.get(self.digest) or _sessions.setdefault(self.digest, _open(self.onnx))

    def load(self) -> Any:
        return self.session

    def __call__(self, outputs: list[str], inputs: dict[str, Array]) -> list[Array]:
        results: list[Array] = self.session.run(outputs, inputs)
        return results


def _open(onnx: bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # it would keep a plan for every input length
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
    except Exception:  # onnxruntime's errors share no other base
        raise ModelError("not an ONNX graph that this onnxruntime can run") from None
