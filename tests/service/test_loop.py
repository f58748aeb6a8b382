import json
import signal
import socket
import sys
import threading
import time

import numpy as np
import pytest

from rtspk import Model
from tests.rigs import Running, VirtualMicrophone
from tests.support import hush, refusal, rtspk, speech, until


def turn(who):
    return np.concatenate([speech(who, 3.5), hush(1.4)])


def serve(model, microphone, settings="", **env):
    (config := model.with_name("rtspk.toml")).write_text(f'name = "hall"\nmodel = "{model.name}"\n{settings}')
    return Running("serve", "--config", config, env=microphone.env | env)


def test_it_waits_for_a_late_microphone_and_reopens_an_unplugged_one(home_file):
    with VirtualMicrophone() as microphone, serve(home_file, microphone) as service:
        until(lambda: service.logged("microphone: waiting"))
        time.sleep(2.5)
        assert service.logged("microphone: waiting") == 1
        for count, name in enumerate(["ana", "ben"], 1):
            microphone.start()
            until(lambda count=count: service.logged("listening to") == count, 5)
            microphone.play(turn(name))
            until(lambda count=count: len(service.of("ended")) == count)
            microphone.kill()
            until(lambda: "waiting" in service.log[-1], 5)
        assert service.names() == ["ana", "ben"]
        assert service.events[2]["start"] > service.events[1]["time"]


def test_it_tells_systemd_and_exits_when_the_sound_server_freezes(home_file, microphone, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" + (address := f"rtspk-test-{time.time_ns()}"))
        told = []
        threading.Thread(
            target=lambda: told.extend(iter(lambda: systemd.recv(999), b"STOPPING=1")), daemon=True
        ).start()
        with serve(home_file, microphone, NOTIFY_SOCKET=f"@{address}", WATCHDOG_USEC="4000000") as service:
            until(lambda: service.logged("listening to"))
            microphone.process.send_signal(signal.SIGSTOP)
            until(lambda: service.logged("frozen"), 5)
            assert service.process.wait(5) == 2
        until(lambda: b"frozen" in told[-1])
        assert {b"READY=1", b"WATCHDOG=1"} <= set(told)


def test_forgetting_and_a_broken_model_take_effect_without_a_restart(home, home_file, microphone):
    with serve(home_file, microphone) as service:
        until(lambda: service.logged("listening to"))
        rtspk("forget", "ana", "--model", home_file)
        until(lambda: service.logged("2 enrolled"), 2)
        microphone.play(turn("ana"))
        until(lambda: service.of("ended"))
        home_file.write_bytes(b"")
        until(lambda: service.logged("nobody is named"), 2)
        microphone.play(turn("ben"))
        home.save(home_file)
        until(lambda: service.logged("3 enrolled") == 2, 2)
        microphone.play(turn("ana"))
        assert until(lambda: service.of("identified")) and service.names() == [None, "ana"]


def test_enroll_and_doctor_go_through_the_service(home_file, microphone):
    with VirtualMicrophone() as absent, serve(home_file, microphone) as service:
        until(lambda: service.logged("listening to"))
        assert home_file.with_name("home.rtspk.sock").stat().st_mode & 0o777 == 0o660
        assert "already running" in refusal("serve", "--model", home_file, env=absent.env)
        voice = np.concatenate([speech("dee", 30, kind="enrol"), speech("dee", 30)])
        threading.Thread(target=microphone.play, args=(voice, False), daemon=True).start()
        rtspk("enroll", "dee", "--model", home_file, env=absent.env)
        findings = json.loads(rtspk("doctor", "--model", home_file, "--json", env=absent.env).stdout)
        assert {"speed", "level", "noise", "clipping", "permissions"} <= {finding["check"] for finding in findings}
        until(lambda: "dee" in service.names())


def test_a_muted_microphone_is_reported_and_left_open(home_file, microphone):
    with serve(home_file, microphone) as service:
        until(lambda: service.logged("only zeros"))
        microphone.play(turn("ana"))
        assert until(service.names) == ["ana"]
        assert not service.logged("waiting")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_events_reach_home_assistant_and_a_command_across_a_broker_restart(home_file, microphone, broker, ending):
    name, out = 'a/#"$(x) é', home_file.with_name("out.txt")
    with Model.edit(home_file) as model:
        model.speakers[name] = model.speakers.pop("ana")
    script = "import os, sys; print(os.environ['RTSPK_SPEAKER'], file=open(sys.argv[1], 'a'))"
    command = json.dumps([sys.executable, "-c", script, str(out)])
    with serve(
        home_file, microphone, f'command = {command}\n[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}'
    ) as service:
        until(lambda: "online" in broker.on("rtspk/hall/availability"))
        broker.kill()
        broker.messages.clear()
        broker.start()
        until(lambda: "online" in broker.on("rtspk/hall/availability"))
        sensor, event = (
            json.loads(broker.on(f"homeassistant/{kind}/rtspk_hall/{key}/config")[-1])
            for kind, key in (("sensor", "speaker"), ("event", "voice"))
        )
        assert sensor["device"] == event["device"]
        assert sensor["unique_id"] != event["unique_id"]
        microphone.play(turn("ana"))
        until(lambda: len(broker.on(sensor["state_topic"])) == 3)
        assert [json.loads(state)["state"] for state in broker.on(sensor["state_topic"])] == [
            "nobody",
            name,
            "nobody",
        ]
        assert json.loads(broker.on(event["state_topic"])[0])["event_type"] in event["event_types"]
        until(lambda: out.exists() and out.read_text().splitlines() == [name] * 2)
        service.process.send_signal(ending)
        assert service.process.wait(3) == (0 if ending == signal.SIGTERM else -ending)
        until(lambda: broker.on(sensor["availability_topic"])[-1] == "offline")
