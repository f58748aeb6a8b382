import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import time
import urllib.request
from contextlib import ExitStack

import pytest

from rtspk.service.web.server import IDLE_S, MAX_FROM_ONE
from tests.rigs import Site
from tests.support import NAMES, ROOT, program, recording, refusal, rtspk, speech, wav

AFAR = {"X_Forwarded_For": "192.0.2.7"}  # as a proxy without TLS marks a request from the network


@pytest.fixture
def site(store):
    with Site(store.path) as site:
        yield site
        assert not site.logged("failed")


def test_identify_answers_as_the_command_does(site, store, tmp_path):
    for who in ("ben", "sam"):
        clip = wav(tmp_path / "clip.wav", speech(who))
        expected = json.loads(rtspk("identify", clip, "--json", "--model", store.path).stdout)
        assert {"file": str(clip)} | site.call("POST", "identify", clip.read_bytes()) == expected
    assert "not an audio file" in site.call("POST", "identify", b"Dear diary" * 99, 400)["error"]


def test_the_manuals_curl_examples_work(site, tmp_path):
    examples = re.findall(r"^    (curl .*)$", (ROOT / "docs/web.md").read_text(), re.MULTILINE)
    wav(tmp_path / "clip.wav", speech("ana"))
    shutil.copy(recording("dee", "enrol"), tmp_path / "memo.m4a")
    env = os.environ | {"AUTH": f"Authorization: Bearer {site.PASSWORD}", "API": f"{site.url}/api"}
    assert program("curl") and len(examples) >= 6
    for example in examples:
        done = subprocess.run(f"{example} --fail --max-time 4", shell=True, cwd=tmp_path, env=env, capture_output=True)
        assert done.returncode == (28 if "events" in example else 0), example
    assert [person["name"] for person in site.call("GET", "people")] == [*NAMES, "Dee"]


def test_it_never_runs_without_a_password(home_file):
    home_file.with_name("empty").write_text("\n")
    (config := home_file.with_name("a.toml")).write_text('microphone = false\n[web]\npassword_file = "empty"')
    assert "a password of 6" in refusal("serve", "--config", config, "--model", home_file)


def test_wrong_passwords_are_slowed_and_a_session_is_not(site):
    token = site.call("POST", "login", {"password": site.PASSWORD})["token"]
    site.call("GET", "people", status=401, Authorization="")
    for wrong in ("guess", "é", "99999999999.00", token[:-1], f"9{token}"):
        site.call("GET", "people", status=401, Authorization=f"Bearer {wrong}")
    assert "try again" in site.call("POST", "login", {"password": site.PASSWORD}, 429)["error"]
    assert site.call("GET", "people", Authorization=f"Bearer {token}")


def test_other_sites_and_rebound_names_are_refused(site):
    site.call("DELETE", "people?name=ben", status=403, Origin="http://127.0.0.1:1")
    site.call("GET", "people", status=403, Host=f"rebound.example:{site.port}")
    assert len(site.call("GET", "people", Host="kitchen.local:8350", Origin="http://kitchen.local:8350")) == 3


def test_whatever_changes_who_opens_the_door_needs_a_private_connection(site, store):
    before, audio = store.path.read_bytes(), recording("ana", "same").read_bytes()
    for request in (
        ("POST", "door/allowed", {"name": "ben", "code": "2222"}),
        ("DELETE", "door/allowed?name=ana", None),
        ("DELETE", "door/lockouts", None),
        ("POST", "restore", b""),
        ("GET", "backup", None),
        ("POST", "people?name=%20ana", audio[:999]),
        ("POST", "reading", {"name": "ana"}),
        ("POST", "turns/0/speaker", {"name": "ana"}),
        ("DELETE", "people?name=ana&recording=1", None),
        ("POST", "rename", {"old": "ana", "new": "zed"}),
    ):
        assert "HTTPS" in site.call(*request, status=403, **AFAR)["error"]
    assert store.path.read_bytes() == before
    assert b"door.sqlite" not in site.call("GET", "backup?voices_only=1", **AFAR)
    assert (
        site.call("POST", "people?name=ben", recording("ben", "same").read_bytes(), **AFAR)["recording"]["number"] == 2
    )
    assert site.call("GET", "door", **AFAR)["allowed"] == [{"name": "ana", "active": True, "labels": ["code 1"]}]


def test_tls_counts_as_private(store, tmp_path):
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=pi -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
    subprocess.run([program("openssl"), *request.split()], cwd=tmp_path, check=True)
    with Site(store.path, web='cert_file = "cert"\nkey_file = "key"') as site:
        headers = {"Authorization": f"Bearer {site.PASSWORD}", "X-Forwarded-For": "192.0.2.7"}
        asked = urllib.request.Request(f"https://127.0.0.1:{site.port}/api/health", headers=headers)
        assert json.load(urllib.request.urlopen(asked, context=ssl.create_default_context(cafile=tmp_path / "cert")))[
            "private"
        ]


@pytest.mark.parametrize(
    ("method", "path", "body", "cause"),
    [
        ("POST", "people?name=dee", b"", "has agreed"),
        ("POST", "people?name=nobody&consent=1", b"", "cannot be a name"),
        ("POST", "rename", b"[1]", "JSON object"),
        ("POST", "rename", {"old": 1}, "'old' must be given"),
        ("DELETE", "people?name=ana&recording=", None, "whole number"),
        ("PUT", "tolerance", {"tolerance": 5.0}, "0.01 is 1%"),
        ("POST", "network", None, "would be lost"),
        ("POST", "restore", b"junk", "damaged"),
        ("GET", "door/log?since=yesterday", None, "not a date"),
    ],
)
def test_a_mistake_gets_a_sentence(site, method, path, body, cause):
    assert cause in site.call(method, path, body, 400)["error"]


def test_uploads_and_connections_are_limited(site):
    assert "64 MiB" in site.call("POST", "identify", status=413, Content_Length=str(10**9))["error"]
    with ExitStack() as stack:
        clients = [
            stack.enter_context(socket.create_connection(("127.0.0.1", site.port), 2 * IDLE_S))
            for _ in range(MAX_FROM_ONE)
        ]
        time.sleep(0.3)
        assert stack.enter_context(socket.create_connection(("127.0.0.1", site.port), IDLE_S / 2)).recv(1) == b""
        clients[0].sendall(b"GET / HTTP/1.1\r\nHo")
        assert [client.recv(1) for client in clients] == [b""] * MAX_FROM_ONE
    assert site.call("GET", "health")["well"]
