import json
import os
import pty
import sys
import time

import numpy as np
import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from rtspk import Store
from rtspk.access.door import Door
from rtspk.access.guard import Guard
from rtspk.access.settings import AccessConfig, DoorConfig
from rtspk.service.status import Status
from tests.rigs import Running
from tests.support import hush, rtspk, speech, until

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
            f"[access]\nlisten_s = 4\ntolerance = 0.01\n"
            f'[door]\nreader = "{os.ttyname(port)}"\nmqtt_claims = true\n{door}'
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
        assert attempt(speech("sam", 4.4)) == attempt(speech("ben", 4.4)) == "voice does not match"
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
    with start("--release", door=f"{door}\npulse = 3") as release:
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


def test_a_microphone_that_is_gone_or_dead_locks_nobody_out_and_tries_no_code(store, pins):
    told = []
    door = Door(DoorConfig(), Guard(store, AccessConfig(listen_s=2)), None, Status(), told.append)
    for code in ("80417", "0000") * 6:
        door.knock("reader", code)
        door.step(hush(0), deaf=True)
    for lost in (True, False) * 3:
        door.knock("reader", "80417")
        door.step(hush(0))
        door.step(hush(0), deaf=True) if lost else hear(door, 0 * hush(3))
    assert [message["reason"] for message in told] == ["no microphone"] * 12 + ["the microphone gave no signal"] * 6
    assert store.record.tally() == {}


def test_a_backlog_from_before_the_claim_and_an_unwritable_record_open_nothing(store, pins):
    guard, told = Guard(store, AccessConfig()), []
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


def test_a_button_and_voice_alone_admit_only_the_allowed(network_home, tmp_path, pins):
    network_home.save(path := tmp_path / "m.rtspk")
    guard, told = Guard(Store(path), AccessConfig(tolerance=network_home.tolerance)), []
    rtspk("allow", "ben", "--no-code", "--model", path)
    door = Door(DoorConfig(voice_only=True, button_pin=4), guard, None, Status(), told.append)
    for who in ("ana", "sam", "ben"):
        time.sleep(0.1)
        pins.pin(4).drive_low()
        pins.pin(4).drive_high()
        hear(door, speech(who, 9))
    assert [message["event"] for message in told] == ["refused", "refused", "granted"]
    assert sum(change.state for change in pins.pin(17).states) == 1
