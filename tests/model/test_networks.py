import http.server
import json
import threading

import numpy as np
import pytest

from rtspk import Engine, Model, RtspkError
from rtspk.features.vad import joined
from rtspk.model import networks
from rtspk.model.schema import calibration_json
from rtspk.scoring.network import Network
from tests.support import hush, recording, refusal, rtspk, said, speech, talk, tiny_network


@pytest.fixture
def known(network_home, tmp_path, monkeypatch):
    """Makes the stand-in the network that rtspk has thresholds for, as another export of it would be."""
    scorer, calibration = network_home.stages["network"]["wide"]
    prints = networks.fingerprints(scorer)
    prints += np.random.default_rng(0).normal(0, 0.2 / prints.shape[1] ** 0.5, prints.shape)
    prints /= np.linalg.norm(prints, axis=1, keepdims=True)
    (path := tmp_path / "known.json").write_text(
        json.dumps({"fingerprints": prints.tolist(), "calibrations": {"wide": calibration_json(calibration)}})
    )
    monkeypatch.setattr(networks, "KNOWN", path)


@pytest.fixture
def runs(monkeypatch):
    """The frames given to the network, for each run."""
    counts, embed = [], Network.embed_frames
    monkeypatch.setattr(Network, "embed_frames", lambda self, x: (counts.append(len(x)), embed(self, x))[1])
    return counts


def test_another_network_names_nobody_at_first(tmp_path):
    model = Model.with_network(tiny_network(tmp_path / "tiny.onnx"))
    model.enroll("ben", recording("ben", "enrol"))
    result = model.identify(speech("ben"))
    assert (result.speaker, result.nearest, result.margin) == (None, "ben", None)
    assert "rtspk calibrate" in result.reason


def test_three_seconds_start_a_person(network_home):
    assert network_home.emptied().enroll("ben", speech("ben", 4)) < 3.5


def test_another_network_names_people_once_calibrated(network_home, tmp_path):
    network_home.save(tmp_path / "m.rtspk")
    model = Model.load(tmp_path / "m.rtspk")
    assert model.identify(speech("ben", 8)).speaker == "ben"
    assert model.identify(speech("sam", 8)).speaker is None


def test_the_network_names_a_voice_and_the_engine_follows_it(network_home, runs):
    assert set(said(Engine(network_home).run([speech("ana", 25)]))) - {None} == {"ana"}
    assert 0 < sum(runs) < 1500  # of 2500 frames


def test_a_name_is_not_kept_for_long_without_asking_the_network_again(network_home, runs):
    engine, unbroken = Engine(network_home), joined(list(network_home.hops(speech("ana", 28))))
    assert said(engine.push(unbroken[: 8 * 16000]))[-1] == "ana"
    runs.clear()
    assert engine.push(np.tile(unbroken, 2)[8 * 16000 : 30 * 16000]) == []
    assert runs


def test_the_network_never_runs_on_silence_or_bursts_of_noise(network_home, runs):
    assert list(Engine(network_home).run([talk(hush(20), 100 * hush(12) * (np.arange(192000) // 4000 % 2))])) == []
    assert runs == []


def test_a_known_network_is_recognised_by_its_embeddings(known, tmp_path):
    model = Model.with_network(tiny_network(tmp_path / "republished.onnx", comment="another hash"))
    assert model.stages["network"]["wide"].calibration.speech_s


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"framework": "nemo"}, "framework is 'nemo'"),
        ({"sample_rate": "8000"}, "sample_rate"),
        ({"bands": 64}, "80"),
    ],
)
def test_any_other_kind_of_network_is_refused(tmp_path, changes, cause):
    assert cause in refusal("init", "--network", tiny_network(tmp_path / "other.onnx", **changes))
    assert not (tmp_path / "default.rtspk").exists()


def test_init_refuses_what_is_not_onnx_and_spares_enrolled_people(tmp_path, home_file):
    assert "not an ONNX graph" in refusal("init", "--network", __file__)
    tiny = tiny_network(tmp_path / "tiny.onnx")
    assert "would be lost" in refusal("init", "--network", tiny, "--model", home_file)
    assert "names nobody until" in rtspk("init", "--network", tiny, "--model", home_file, "--force").stderr


@pytest.mark.parametrize(
    ("fault", "cause"), [(None, None), ("cut", "broke off"), ("missing", "Not Found"), ("other", "not the network")]
)
def test_a_download_is_whole_and_known_or_refused(request, tmp_path, monkeypatch, fault, cause):
    if fault != "other":
        request.getfixturevalue("known")
    content = tiny_network(tmp_path / "tiny.onnx").read_bytes()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404 if fault == "missing" else 302 if self.path == "/moved" else 200)
            self.send_header("Location", "/file")
            self.send_header("Content-Length", str(0 if self.path == "/moved" else len(content)))
            self.end_headers()
            self.wfile.write(b"" if self.path == "/moved" else content[: 1000 if fault == "cut" else None])

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setitem(networks.URLS, "campplus", f"http://127.0.0.1:{server.server_port}/moved")
        if fault:
            with pytest.raises(RtspkError, match=cause):
                Model.with_network()
        else:
            assert Model.with_network().network
        server.shutdown()
    kept = [path.read_bytes() for path in tmp_path.glob("cache/rtspk/*")]
    assert kept == ([] if fault else [content])
    assert fault or Model.with_network().network  # with the server gone
