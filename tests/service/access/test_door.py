import json
import os
import pty
import sys
import time

import numpy as np
import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from rtspk import Model
from rtspk.service.access.door import Door
from rtspk.service.access.guard import Guard
from rtspk.service.config import AccessConfig, DoorConfig
from rtspk.service.status import Status
from rtspk.training.calibrate import calibrate
from rtspk.training.networks import with_network
from tests.rigs import Running
from tests.support import NAMES, hush, recording, rtspk, speech, tiny_network, until

# rtspk itself, with each change of the mock relay pin written to the log.
WATCHED = """
import os
os.environ["GPIOZERO_PIN_FACTORY"] = "mock"
from gpiozero.pins.mock import MockPin
change, log = MockPin._change_state, os.dup(2)
def watch(pin, value):
    if pin.info.name == "GPIO17":
        os.write(log, f"relay {int(value)}\\n".encode())
    return change(pin, value)
MockPin._change_state = watch
from rtspk.__main__ import main
main()
"""


@pytest.fixture
def front_door(home_file, microphone, broker):
    """Starts the service with a serial reader and MQTT claims; ana is allowed, with the code 80417."""
    rtspk("allow", "ana", "--model", home_file, stdin=b"80417\n")
    keypad, port = pty.openpty()

    def start(*words, door="pulse_s = 0.3"):
        (config := home_file.with_name("rtspk.toml")).write_text(
            f'name = "door"\nmodel = "{home_file}"\n[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n'
            f'[access]\nlisten_s = 4\n[door]\nreader = "{os.ttyname(port)}"\nmqtt_claims = true\n{door}'
        )
        service = Running(
            "serve", "--config", config, *words, env=microphone.env, command=[sys.executable, "-c", WATCHED]
        )
        if not words:
            for state in ("reader: reading", "mqtt: connected", "listening to"):
                until(lambda state=state: service.logged(state), about=service.log)
        return service

    return start, lambda code: os.write(keypad, f"{code}\r\n".encode())


def outcome(service, *actions):
    count = len(service.of("granted", "refused"))
    for action in actions:
        action()
    return until(lambda: service.of("granted", "refused")[count:])[0]["reason"]


def test_only_the_owners_claim_and_voice_give_a_pulse(front_door, microphone, home_file):
    start, type_in = front_door
    with start() as service:

        def attempt(voice):
            return outcome(service, lambda: type_in(80417), lambda: microphone.play(voice))

        assert attempt(speech("ana", 4.4)) == "voice verified"
        until(lambda: service.logged("relay 1") and [line for line in service.log if "relay" in line][-1] == "relay 0")
        assert attempt(speech(9, 4.4)) == attempt(speech("ben", 4.4)) == "voice does not match"
        microphone.play(speech("ana", 3))
        assert attempt(hush(4)) == "too little speech"
        rtspk("forget", "cleo", "--model", home_file)
        assert attempt(hush(4)) == attempt(hush(4)) == "too little speech"
        assert service.logged("relay 1") == 1
    with start() as service:
        assert attempt(speech("ana", 3)) == "person locked out"
        assert not service.logged("relay 1")


def test_an_mqtt_claim_must_be_live_and_quote_the_latest_nonce(front_door, microphone, broker):
    def claim(nonce, retain=False):
        payload = json.dumps({"code": "80417", "nonce": nonce})
        return lambda: broker.client.publish("rtspk/door/door/claim", payload, retain=retain)

    with front_door[0]() as service:
        nonce = until(lambda: broker.on("rtspk/door/door/nonce"))[-1]
        assert outcome(service, claim("guess")) == "stale or used nonce"
        assert outcome(service, claim(nonce, retain=True)) == "retained message"
        assert "JSON" in outcome(service, lambda: broker.client.publish("rtspk/door/door/claim", "[80417"))
        assert outcome(service, claim(nonce), lambda: microphone.play(speech("ana", 4.4))) == "voice verified"
        assert outcome(service, claim(nonce), lambda: microphone.play(speech("ana", 2))) == "stale or used nonce"
        assert service.logged("relay 1") == 1
        assert not any("80417" in payload for topic, payload in broker.messages if not topic.endswith("claim"))


def test_an_active_low_relay_is_released_at_start_and_after_a_crash(front_door, microphone):
    start, type_in = front_door
    door = "active_high = false\npulse_s = 30"
    with start(door=door) as service:
        assert [line for line in service.log if "relay" in line] == ["relay 1"]
        outcome(service, lambda: type_in(80417), lambda: microphone.play(speech("ana", 4.4)))
        until(lambda: service.logged("relay 0"))
    with start("--release", door=door) as release:
        assert release.process.wait(20) == 0
        assert until(lambda: release.log) == ["relay 1"]


@pytest.fixture
def pins():
    Device.pin_factory = MockFactory()
    yield Device.pin_factory
    Device.pin_factory.reset()
    Device.pin_factory = None


def hear(door, samples):
    for block in np.array_split(samples, len(samples) // 1600):
        door.step(block)


def test_a_backlog_from_before_the_claim_and_an_unwritable_record_open_nothing(home, home_file, pins):
    guard, told = Guard(home_file, lambda: home, AccessConfig()), []
    guard.record.allow("ana", home.speakers["ana"].enrolment, "80417")
    door = Door(DoorConfig(prompt_pin=27), guard, None, Status(), told.append)
    door.knock("reader", "80417")
    door.step(hush(0.1))
    assert pins.pin(27).state
    door.step(speech("ana", 10))
    hear(door, hush(9))
    assert ([message["reason"] for message in told], pins.pin(27).state) == (["too little speech"], False)

    door.knock("reader", "80417")
    door.step(hush(0.1))
    guard.record.path.write_text("damaged" * 999)
    hear(door, speech("ana", 9))
    assert not any(change.state for change in pins.pin(17).states)


def test_a_button_and_voice_alone_admit_only_the_allowed(tmp_path, pins):
    model = with_network(str(tiny_network(tmp_path / "tiny.onnx")))
    for name in NAMES:
        model.enroll(name, recording(name, "enrol"))
    calibrate(model, {str(who): [speech(who, 30)] for who in (*NAMES, *range(20, 30))})
    model.save(path := tmp_path / "m.rtspk")
    guard, told = (
        Guard(path, lambda: Model.load(path), AccessConfig(tolerance=0.2)),
        [],
    )  # for a poor stand-in
    rtspk("allow", "ben", "--no-code", "--model", path)
    door = Door(DoorConfig(voice_only=True, button_pin=4), guard, None, Status(), told.append)
    for who in ("ana", 9, "ben"):
        time.sleep(0.1)
        pins.pin(4).drive_low()
        pins.pin(4).drive_high()
        hear(door, speech(who, 9))
    assert [message["event"] for message in told] == ["refused", "refused", "granted"]
    assert sum(change.state for change in pins.pin(17).states) == 1
