import json
import signal
import subprocess
import sys

import pytest

from tests.rigs import Running, VirtualMicrophone
from tests.support import refusal, speech, talk, until

SLOW_READER = """
import json, sys, time, rtspk
engine, events = rtspk.Engine(rtspk.Model.load(sys.argv[1])), []
with rtspk.Microphone(buffer_s=1) as microphone:
    for samples in microphone:
        for event in engine.push(samples):
            events.append(event.speaker if event.event == "identified" else event.event)
            if len(events) == 1:
                time.sleep(1.6)
        if len(events) >= 3:
            break
print(json.dumps([microphone.overflows, events]))
"""


@pytest.mark.parametrize(
    ("rate", "channels", "recipe", "first"), [(16000, 1, "pca-gmm", "ben"), (48000, 2, "gmm-ubm", "cleo")]
)
def test_listen_names_people_while_they_speak_into_a_microphone(models, tmp_path, rate, channels, recipe, first):
    models[recipe].save(path := tmp_path / "model.rtspk")
    with VirtualMicrophone(rate, channels) as microphone:
        microphone.start()
        with Running("listen", "--input", "defa", "--model", path, "--json", env=microphone.env) as listen:
            until(microphone.is_recorded)
            microphone.play(talk(speech(first, 4), speech("sam", 4), speech("ben", 4, start=16)))
            until(lambda: len(listen.of("ended")) == 3)
            assert listen.names() == [first, None, "ben"]
            assert all(event["time"] - event["start"] < 3 for event in listen.of("identified"))
            listen.process.send_signal(signal.SIGINT)
            assert listen.process.wait(10) == 130
            assert listen.log == []


def test_an_overflow_is_reported_and_ends_the_turn(microphone, home_file):
    line = [sys.executable, "-c", SLOW_READER, home_file]
    with subprocess.Popen(line, env=microphone.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        until(microphone.is_recorded)
        microphone.play(speech("cleo", 9))
        out, log = reader.communicate(timeout=20)
    assert json.loads(out) == [1, ["cleo", "ended", "cleo"]]
    assert b"overflow" in log


def test_a_wrong_name_is_refused_with_the_right_ones(microphone, home_file):
    assert "choose from 'default'" in refusal("listen", "--input", "Yeti", "--model", home_file, env=microphone.env)


def test_a_lost_microphone_ends_listen_with_one_line(microphone, home_file):
    with Running("listen", "--model", home_file, env=microphone.env) as listen:
        until(microphone.is_recorded)
        microphone.kill()
        assert listen.process.wait(15) == 2
        until(lambda: listen.logged("rtspk: error:") == 1)
        assert not listen.logged("Traceback")
