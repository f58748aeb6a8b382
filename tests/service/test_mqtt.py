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
        ("sesame", False, "certificate is not trusted"),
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
