"""Where rtspk's files are."""

import os
from pathlib import Path

DATA = Path(__file__).parents[1] / "data"
SERVICE_FOLDER = Path("/var/lib/rtspk")
SERVICE_SETTINGS = Path("/etc/rtspk/rtspk.toml")


def own_model() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "rtspk/model.rtspk"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rtspk"
