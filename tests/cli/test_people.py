import json
import os
import pty
import socket
import subprocess
import sys
import threading
from itertools import count

import numpy as np
import pytest

from rtspk import Model, RtspkError
from rtspk.model.reading import Reading
from tests.support import hush, recording, refusal, rtspk, speech, talk, until, wav


def test_enroll_speakers_and_forget_keep_a_name_as_text():
    name = '[bold]Zoë "$(x)"/#'
    first = rtspk("enroll", name, recording("ana", "enrol")).stdout
    assert first.startswith(f"Enrolled {name}:") and "a new model" in first
    assert rtspk("enroll", name, recording("ana", "same")).stdout.startswith("Added to")
    (person,) = json.loads(rtspk("speakers", "--json").stdout)
    assert (person["name"], person["speech_s"] > 35) == (name, True)
    rtspk("forget", name)
    assert "Nobody" in rtspk("speakers").stdout
    assert "not enrolled" in refusal("forget", name)


def test_recordings_are_listed_and_taken_back_and_a_person_renamed(home_file, tmp_path):
    use = "--model", home_file
    rtspk("enroll", "ana", wav(tmp_path / "command.wav", speech("ana", 1.2)), *use)
    assert "--force insists" in refusal("enroll", "ana", recording("ben", "same"), *use)
    listed = json.loads(rtspk("speakers", "ana", "--json", *use).stdout)
    assert [(row["number"], row["source"]) for row in listed] == [(1, "ana.opus"), (2, "command.wav")]
    rtspk("forget", "ana", "--recording", 2, *use)
    rtspk("rename", "ana", "Ana María", *use)
    assert len(rtspk("speakers", "Ana María", *use).stdout.splitlines()) == 2


def test_a_backup_brings_a_household_to_a_new_device(store, tmp_path):
    rtspk("backup", tmp_path / "copy", "--model", store.path)
    assert "access is on for ana" in rtspk("restore", tmp_path / "copy").stdout
    assert rtspk("allow").stdout == "ana: code 1\n"


def test_a_wrong_path_creates_nothing(tmp_path):
    assert "no such model" in refusal("forget", "ana", "--model", tmp_path / "typo/deep/m.rtspk")
    assert not (tmp_path / "typo").exists()


@pytest.mark.parametrize(("answer", "said"), [("n", "bundled model"), ("", "cannot download")])
def test_a_first_enrolment_at_a_terminal_offers_the_network_and_goes_on_without(tmp_path, answer, said):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        program = (
            "from rtspk.model.networks import URLS; from rtspk.__main__ import main; "
            f"URLS['campplus'] = 'http://127.0.0.1:{unused.getsockname()[1]}/'; main()"
        )
        screen, terminal = pty.openpty()
        os.write(screen, f"{answer}\n".encode())
        line = [sys.executable, "-c", program, "enroll", "ana", recording("ana", "enrol")]
        subprocess.run(line, stdin=terminal, stdout=terminal, stderr=terminal, check=True)
    shown = os.read(screen, 9999).decode()
    assert all(words in shown for words in ("[Y/n]", said, "Enrolled ana"))
    assert list(Model.load(tmp_path / "default.rtspk").speakers) == ["ana"]


def test_enrolment_from_a_microphone_shows_text_to_read(microphone, tmp_path):
    voice = np.concatenate([speech("ben", 30, kind="enrol"), speech("ben", 15)])
    threading.Thread(
        target=lambda: until(microphone.is_recorded) and microphone.play(voice, check=False), daemon=True
    ).start()
    assert "kettle" in rtspk("enroll", "ben", env=microphone.env).stderr
    assert Model.load(tmp_path / "default.rtspk").identify(speech("ben", 10, start=18)).speaker == "ben"


def test_a_reading_counts_speech_and_not_time():
    heard = Reading(
        Model.bundled(), talk(*(speech("ana", 2, start) for start in range(0, 20, 2))).reshape(-1, 1600), speech_s=6
    )
    assert len(list(heard)) == 6
    assert heard.take[-1][-1].start > 12


def test_a_reading_gives_up_on_silence():
    with pytest.raises(RtspkError, match="no speech"):
        list(Reading(Model.bundled(), (hush(1) for _ in count())))
