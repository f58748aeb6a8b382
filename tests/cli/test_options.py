from pathlib import Path

import pytest

from rtspk import RtspkError
from rtspk.cli.options import model_path
from rtspk.model import locations


def test_the_default_model_is_the_one_that_the_installed_service_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(locations, "SERVICE_FOLDER", service := tmp_path / "service")
    monkeypatch.setattr(locations, "SERVICE_SETTINGS", settings := tmp_path / "rtspk.toml")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.delenv("RTSPK_MODEL")
    assert model_path(None) == tmp_path / "rtspk/model.rtspk"
    service.mkdir()
    assert model_path(None) == service / "model.rtspk"
    settings.write_text('model = "door.rtspk"')
    assert model_path(None) == tmp_path / "door.rtspk"
    service.rmdir()
    settings.write_text('model = "door.rtspk"\n[mqtt]\nhots = "a slip"')
    assert model_path(None) == tmp_path / "door.rtspk"
    settings.write_text('model = "~/door.rtspk"')
    with pytest.raises(RtspkError, match="without ~"):
        model_path(None)
    monkeypatch.setenv("RTSPK_MODEL", "mine.rtspk")
    assert (model_path(None), model_path(Path("that.rtspk"))) == (Path("mine.rtspk"), Path("that.rtspk"))
