import json
import logging
import subprocess

import pytest

from rtspk.service.config import MqttConfig
from rtspk.service.mqtt import Mqtt
from rtspk.service.status import Status
from tests.rigs import Broker
from tests.support import program, until


@pytest.mark.parametrize(
    ("password", "trusted", "report"),
    [
        ("sesame\r\n", True, "connected to"),
        ("wrong", True, "refused"),
        ("sesame", False, "certificate is not trusted: self"),
    ],
)
def test_the_password_comes_from_a_file_and_tls_is_verified(tmp_path, caplog, password, trusted, report):
    caplog.set_level(logging.INFO)
    key, certificate, users = tmp_path / "key.pem", tmp_path / "certificate.pem", tmp_path / "users"
    request = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=broker",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    subprocess.run([program("openssl"), *request, "-keyout", key, "-out", certificate], check=True)
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", users, "pi", "sesame"], check=True)
    (tmp_path / "password").write_text(password)
    with Broker(tmp_path, f"certfile {certificate}\nkeyfile {key}\npassword_file {users}") as broker:
        broker.start(watch=False)
        config = MqttConfig(
            "127.0.0.1", broker.port, "pi", tmp_path / "password", True, certificate if trusted else None
        )
        client = Mqtt(config, "hall", Status())
        client.start()
        until(lambda: caplog.text)
        assert report in caplog.text
        client.stop()


def test_a_home_made_authority_is_accepted(tmp_path, caplog):
    """It has no key usage extension, which Python 3.13 asks for by default."""
    caplog.set_level(logging.INFO)
    request = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    subprocess.run([*request, "-subj", "/CN=home", "-keyout", "ca.key", "-out", "ca.pem"], cwd=tmp_path, check=True)
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem"]
    subprocess.run([*request, "-subj", "/CN=broker", *signed, "-out", "own.pem"], cwd=tmp_path, check=True)
    with Broker(tmp_path, f"certfile {tmp_path}/own.pem\nkeyfile {tmp_path}/key.pem\nallow_anonymous true") as broker:
        broker.start(watch=False)
        client = Mqtt(MqttConfig("127.0.0.1", broker.port, tls=True, ca_file=tmp_path / "ca.pem"), "hall", Status())
        client.start()
        assert "connected to" in until(lambda: caplog.text)
        client.stop()


def test_online_comes_after_the_fresh_states_and_a_stranger_replaces_the_last_name(broker):
    client = Mqtt(MqttConfig("127.0.0.1", broker.port), "hall", Status())
    client.retain("availability", "online")
    for kind, speaker in (("identified", "nobody"), ("ended", "nobody")):
        client.put({"event": kind, "speaker": speaker, "nearest": speaker, "margin": 1.5})
    client.start()
    until(lambda: broker.on("rtspk/hall/availability"))
    assert broker.messages[-1] == ("rtspk/hall/availability", "online")
    client.put({"event": "unknown", "speaker": None})
    until(lambda: broker.on("rtspk/hall/event"))
    last = list(map(json.loads, broker.on("rtspk/hall/last_speaker")))
    assert [(state["state"], state["margin"]) for state in last] == [('"nobody"', 1.5), ("stranger", None)]
    client.stop()
