import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support import RTSPK, ffmpeg, hush, json_lines, rtspk, s16, speech, talk, wav


def test_identify_gives_every_file_its_line_and_fails_at_the_end(home_file, tmp_path):
    clips = {"a.wav": speech("ana"), "stranger.wav": speech("sam"), "short.wav": hush(1)}
    paths = [tmp_path / "missing.wav", *(wav(tmp_path / name, samples) for name, samples in clips.items())]
    lines = json_lines(rtspk("identify", *paths, "--model", home_file, "--json", code=2).stdout)
    assert [(line["file"], line["speaker"]) for line in lines] == list(
        zip(map(str, paths), [None, "ana", None, None], strict=True)
    )
    assert "No such file" in lines[0]["error"]
    assert list(lines[1]) == ["file", "speaker", "scores", "speech_s", "nearest", "margin"]
    assert lines[1]["margin"] > 0 > lines[2]["margin"]
    assert lines[2]["reason"] == "unlike anyone who is enrolled"
    assert (lines[3]["scores"], lines[3]["reason"]) == ({}, "too little speech")


def test_a_path_cannot_drive_the_terminal(home_file, tmp_path):
    done = rtspk("identify", wav(tmp_path / "a\x1b[2J\n.wav", hush(1)), "b\x07.wav", "--model", home_file, code=2)
    assert "a\\x1b[2J\\n.wav: unknown" in done.stdout
    assert "b\\x07.wav" in done.stderr


def test_verify_exits_by_its_answer(home_file, tmp_path):
    clip = wav(tmp_path / "clip.wav", speech("ben"))
    assert rtspk("verify", "ben", clip, "--model", home_file, code=0).stdout.startswith("accepted")
    assert rtspk("verify", "ana", clip, "--model", home_file, code=1).stdout.startswith(
        "rejected (unlike this person, score -"
    )
    assert "not enrolled" in rtspk("verify", "zed", clip, "--model", home_file, code=2).stderr


def test_a_file_and_stdin_give_the_same_events(home_file, tmp_path):
    raw = s16(talk(speech("ana"), speech("sam")))
    ffmpeg("-f", "s16le", "-ar", 16000, "-i", "-", path := tmp_path / "talk.wav", stdin=raw)
    piped = rtspk("listen", "--input", "-", "--model", home_file, "--json", stdin=raw).stdout
    assert piped == rtspk("listen", "--input", path, "--model", home_file, "--json").stdout
    usual = ["event", "speaker", "score", "start", "time", "nearest", "margin"]
    assert [list(event) for event in json_lines(piped)] == [
        usual + more for more in ([], ["end"], ["reason"], ["reason", "end"])
    ]


@pytest.mark.parametrize(("name", "rate", "channels"), [("mulaw", 8000, 1), ("alaw", 8000, 1), ("f32le", 44100, 2)])
def test_raw_formats_are_heard(home_file, name, rate, channels):
    layout = ("-ar", rate, "-ac", channels, "-f", name, "-")
    raw = ffmpeg("-f", "s16le", "-ar", 16000, "-i", "-", *layout, stdin=s16(speech("ana")))
    words = ("--format", name, "--rate", rate, "--channels", channels)
    assert " ana " in rtspk("listen", "--input", "-", "--model", home_file, *words, stdin=raw).stdout


def test_an_event_is_flushed_at_once_and_a_closed_pipe_is_quiet(home_file):
    line = [*RTSPK, "listen", "--input", "-", "--model", home_file, "--json"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as listen:
        listen.stdin.write(s16(speech("ana", 4)))
        listen.stdin.flush()
        assert json.loads(listen.stdout.readline())["speaker"] == "ana"
        listen.stdout.close()
        listen.stdin.close()
        assert (listen.wait(20), listen.stderr.read()) == (0, b"")


def test_listening_to_a_raw_stream_imports_nothing_heavy(model, tmp_path):
    model.save(tmp_path / "default.rtspk")
    line = [sys.executable, "-X", "importtime", *RTSPK[1:], "listen", "--input", "-"]
    done = subprocess.run(line, input=s16(speech("ana")), capture_output=True, check=True)
    imported = {row.split("|")[-1].strip().split(".")[0] for row in done.stderr.decode().splitlines()}
    assert b"ana" in done.stdout
    assert imported & {"scipy", "sklearn", "onnx", "av", "aiohttp", "filelock", "onnxruntime"} == {"onnxruntime"}


def test_a_terminal_shows_a_meter_and_a_bar_for_each_speaker(home_file, tmp_path):
    screen, terminal = pty.openpty()
    line = [*RTSPK, "listen", "--input", wav(tmp_path / "a.wav", speech("ana")), "--model", home_file]
    with subprocess.Popen(line, stdout=terminal, env=os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    assert all(word in shown.decode() for word in ("level", "█", "cleo", "ana  score"))
