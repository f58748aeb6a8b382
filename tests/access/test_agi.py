import os
import shlex
import signal
import subprocess
import threading
from contextlib import suppress

import pytest

from rtspk import Model, Store
from tests.support import RTSPK, ffmpeg, hush, json_lines, rtspk, s16, speech

NAME = 'Ben "B\\" ${O}'


def through(codec, samples):
    coded = ffmpeg("-f", "s16le", "-ar", 16000, "-i", "-", "-ar", 8000, "-f", codec, "-", stdin=s16(samples))
    return ffmpeg("-f", codec, "-ar", 8000, "-i", "-", "-f", "s16le", "-", stdin=coded)


def call(model, audio, *words, pin="4711", early=b"", hang_up=False, caller="5550100", fails=None):
    """Plays Asterisk's part on real descriptors, and returns the channel variables."""
    heard, line = os.pipe()
    command = ["bash", "-c", f'exec "$@" 3<&{heard}', "-", *RTSPK, "agi", "--model", model, *words]
    if "--config" not in words:
        (config := model.with_name("agi.toml")).write_text("[access]\ntolerance = 0.01")
        command += ["--config", config]
    variables = {"RTSPK_RESULT": "accepted"}  # as an earlier run may have left it

    def speak():
        with suppress(OSError):
            for start in range(0, len(audio), 321):  # splits samples, as a pipe may
                os.write(line, audio[start : start + 321])

    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1, pass_fds=[heard]
    ) as agi:
        os.close(heard)
        agi.stdin.write(f"agi_request: rtspk\nagi_enhanced: 1.0\nagi_callerid: {caller}\n\n")
        speaker = threading.Timer(0.5, agi.send_signal, [signal.SIGHUP]) if hang_up else threading.Timer(0.5, speak)
        for request in agi.stdout:
            match shlex.split(request):
                case ["SET", "VARIABLE", key, value]:
                    variables[key], answer = value, "1"
                case [verb, *_] if verb == fails:
                    answer = "-1 endpos=0"
                    if hang_up:
                        agi.send_signal(signal.SIGHUP)
                case ["GET", "DATA", _, _, _]:
                    os.write(line, early)  # it would never return, if the pipe were not read meanwhile
                    answer = pin or " (timeout)"
                case ["STREAM", "FILE", "beep", ""]:
                    answer = "0 endpos=3404"
                    speaker.start()
                case other:
                    assert other == ["ANSWER"]
                    answer = "0"
            agi.stdin.write(f"200 result={answer}\n")
    os.close(line)
    return variables["RTSPK_RESULT"], variables["RTSPK_NAME"]


@pytest.fixture
def exchange(home_file):
    with Model.edit(home_file) as model:
        model.speakers[NAME] = model.speakers.pop("ben")
    rtspk("allow", NAME, "--model", home_file, stdin=b"4711")
    return home_file


@pytest.mark.parametrize("codec", ["mulaw", "alaw", "gsm"])
def test_the_pins_owner_is_accepted_and_nobody_else(exchange, codec):
    before = exchange.read_bytes()
    assert call(exchange, through(codec, speech("ben", 9))) == ("accepted", NAME)
    assert call(exchange, through(codec, speech("ana", 9))) == ("rejected", "")
    assert exchange.read_bytes() == before


def test_silence_early_speech_hang_ups_and_missing_pins_grant_nothing(exchange):
    (config := exchange.with_name("short.toml")).write_text("[access]\nlisten_s = 2")
    assert call(exchange, through("mulaw", hush(9)), early=through("mulaw", speech("ben", 12)))[0] == "silence"
    assert call(exchange, b"", "--config", config)[0] == "silence"
    assert call(exchange, b"", hang_up=True)[0] == "hangup"
    assert call(exchange, b"", pin="")[0] == "timeout"
    reasons = [row["reason"] for row in json_lines(rtspk("log", "--model", exchange, "--json").stdout)]
    assert reasons == ["too little speech", "too little speech", "hung up", "no PIN was entered"]
    assert call(exchange.with_name("missing"), b"")[0] == "error"


@pytest.mark.parametrize("verb", ["GET", "STREAM"])
def test_a_missing_prompt_is_an_error_and_no_failure_but_a_hang_up_in_it_is_one(exchange, verb):
    assert call(exchange, b"", fails=verb)[0] == "error"
    assert Store(exchange).record.tally() == {}
    assert call(exchange, b"", fails=verb, hang_up=True)[0] == "hangup"
    assert len(Store(exchange).record.tally()) == (verb == "STREAM")


def test_a_guesser_locks_out_only_their_own_number(exchange):
    assert [call(exchange, b"", pin=f"000{n}")[0] for n in range(6)] == ["rejected"] * 5 + ["locked"]
    assert call(exchange, through("mulaw", speech("ben", 9)), caller="5550199")[0] == "accepted"


def test_identifying_a_caller_accepts_nothing(exchange):
    assert call(exchange, through("alaw", speech("ana", 9)), "--identify") == ("identified", "ana")
