import os
import shutil

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

from rtspk import Model
from rtspk.training.recipes import RECIPES
from rtspk.training.trainer import train
from tests.rigs import Broker, VirtualMicrophone
from tests.support import NAMES, recording

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_default_model(tmp_path, monkeypatch):
    monkeypatch.setenv("RTSPK_MODEL", str(tmp_path / "default.rtspk"))


@pytest.fixture(scope="session")
def home():
    """The bundled model with NAMES enrolled. Not to be changed: `home_file` is a copy that may be."""
    model = Model.bundled()
    for name in NAMES:
        model.enroll(name, recording(name, "enrol"))
    return model


@pytest.fixture
def home_file(home, tmp_path):
    home.save(path := tmp_path / "home.rtspk")
    return path


@pytest.fixture(scope="session")
def corpus():
    """NAMES, and three more."""
    return {str(who): [recording(who, "enrol")] for who in (*NAMES, 3, 4, 5)}


@pytest.fixture
def corpus_folder(corpus, tmp_path):
    for name, (path,) in corpus.items():
        (tmp_path / "corpus" / name).mkdir(parents=True)
        shutil.copyfile(path, tmp_path / "corpus" / name / path.name)
    return tmp_path / "corpus"


@pytest.fixture(scope="session")
def models(home, corpus):
    """One for each recipe."""
    return {"gmm-ubm": home, **{name: train(corpus, RECIPES[name]) for name in ("pca-gmm", "ica-vqhmm")}}


@pytest.fixture(params=RECIPES)
def model(request, models):
    return models[request.param]


@pytest.fixture(params=["gmm-ubm", "pca-gmm"])
def keen_model(request, models):
    """Those that can tell a member from a stranger in a few seconds. ica-vqhmm, like its paper, takes ten."""
    return models[request.param]


@pytest.fixture
def microphone():
    with VirtualMicrophone() as rig:
        yield rig.start()


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as rig:
        yield rig.start()
