import os
import shutil

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

from rtspk import Model, Store
from rtspk.model.enrolment import cut
from rtspk.training.calibrate import calibrate
from rtspk.training.recipes import RECIPES
from rtspk.training.trainer import train
from tests.rigs import Broker, VirtualMicrophone
from tests.support import NAMES, OTHERS, TOLERANCE, recording, speech, tiny_network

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
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def home():
    """The bundled model with NAMES enrolled. Not to be changed: `home_file` is a copy that may be."""
    model = Model.bundled()
    for name in NAMES:
        model.enroll(name, recording(name, "enrol"))
    model.tolerance = TOLERANCE
    return model


@pytest.fixture(scope="session")
def real_home():
    """The first six of the panel's speakers, under their numbers, at the default tolerance."""
    model = Model.bundled()
    for number in range(6):
        model.enroll(str(number), recording(number, "enrol"))
    return model


@pytest.fixture(scope="session")
def network_home(tmp_path_factory):
    """NAMES in a model with a stand-in network, which is a poor judge."""
    model = Model.with_network(tiny_network(tmp_path_factory.mktemp("network") / "tiny.onnx"))
    for name in NAMES:
        model.learn(name, [cut(model.hops(recording(name, "enrol")))], "")
    calibrate(model, {who: [speech(who, 30)] for who in (*NAMES, *OTHERS)})
    model.tolerance = 0.2
    return model


@pytest.fixture
def home_file(home, tmp_path):
    home.save(path := tmp_path / "home.rtspk")
    return path


@pytest.fixture
def store(home_file):
    """NAMES, of whom ana is allowed in, with the code 80417."""
    store = Store(home_file)
    store.allow("ana", "80417")
    return store


@pytest.fixture(scope="session")
def corpus():
    """NAMES, and three more."""
    return {who: [recording(who, "enrol")] for who in (*NAMES, "eve", "joe", "kim")}


@pytest.fixture
def corpus_folder(corpus, tmp_path):
    for name, (path,) in corpus.items():
        (tmp_path / "corpus" / name).mkdir(parents=True)
        shutil.copyfile(path, tmp_path / "corpus" / name / path.name)
    return tmp_path / "corpus"


@pytest.fixture(scope="session")
def models(home, corpus):
    """One for each recipe."""
    trained = {name: train(corpus, RECIPES[name]) for name in ("pca-gmm", "ica-vqhmm")}
    for model in trained.values():
        model.tolerance = TOLERANCE
    return {"gmm-ubm": home, **trained}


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
