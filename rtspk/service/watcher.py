"""Follows a model file as people are enrolled and forgotten."""

import os
from dataclasses import replace
from pathlib import Path

from rtspk.errors import ModelError
from rtspk.model import Model
from rtspk.service.status import Status


class ModelWatcher:
    def __init__(self, path: Path, status: Status, tolerance: float | None = None) -> None:
        self._path, self._status, self._tolerance = path, status, tolerance
        self._stamp: object = "unread"
        self._model: Model | None = None

    def current(self) -> Model | None:
        """The model as the file now stands. None if it cannot be loaded: the old one may hold someone forgotten."""
        try:
            found = os.stat(self._path)
            stamp: object = (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        except OSError:
            stamp = None
        if stamp != self._stamp:
            self._stamp, old, self._model = stamp, self._model, None
            try:
                self._model = self._load(old)
                self._status.set("model", f"{len(self._model.speakers)} enrolled in {self._path}")
            except ModelError as error:
                self._status.set("model", f"nobody is named: {error}", well=False)
        return self._model

    def _load(self, old: Model | None) -> Model:
        model = Model.load(self._path)
        model.tolerance = self._tolerance or model.tolerance
        if model.network and old and old.network and old.network.graph.onnx == model.network.graph.onnx:
            model.network = replace(model.network, graph=old.network.graph)  # loading it takes a Pi seconds
        model.judge.prepare()
        return model
