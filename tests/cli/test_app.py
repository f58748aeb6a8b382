import subprocess
import sys

import pytest

from rtspk.cli.app import COMMANDS
from rtspk.demo import FOLDER
from tests.support import ROOT, json_lines, refusal, rtspk

TRAIN_AND_DEVICE = (
    "scipy",
    "sklearn",
    "onnx",
    "skl2onnx",
    "matplotlib",
    "joblib",
    "paho",
    "gpiozero",
    "aiohttp",
    "soundfile",
)


def without(modules, *words, prelude=""):
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({modules!r})); {prelude}import rtspk.__main__ as m; m.main()"
    )
    return subprocess.run([sys.executable, "-c", program, *map(str, words)], capture_output=True, text=True)


def test_help_and_the_manual_cover_every_command():
    listed, manual = rtspk().stdout, (ROOT / "docs/commands.md").read_text()
    assert [c.__name__ for c in COMMANDS if f"  {c.__name__} " not in listed or f"`{c.__name__}" not in manual] == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("lisen", "listen"),
        ("identify", "AUDIO"),
        ("listen --rate fast", "--rate"),
        ("listen --rate 8000", "--input -"),
        ("listen", "rtspk enroll NAME"),
        ("speakers --model /", "directory"),
        (f"speakers --model {__file__}", "not an rtspk model"),
        ("export other.rtspk", "must end in .onnx"),
        ("enroll clip.wav", "the name comes first"),
        ("agi", "Asterisk"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(words, cause):
    assert cause in refusal(*words.split())


def test_the_base_install_enrols_and_identifies():
    assert without(TRAIN_AND_DEVICE, "enroll", "ana", FOLDER / "ana.opus").returncode == 0
    assert "ana (score" in without(TRAIN_AND_DEVICE, "identify", FOLDER / "ana.opus").stdout


def test_a_missing_extra_or_portaudio_is_one_line(tmp_path):
    rtspk("enroll", "ana", FOLDER / "ana.opus")
    no_library = "import ctypes.util; ctypes.util.find_library = lambda _: None; "
    for done, cause in (
        (without(TRAIN_AND_DEVICE, "export", tmp_path / "m.onnx"), "'train' extra"),
        (without((), "listen", prelude=no_library), "libportaudio2"),
    ):
        assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
        assert cause in done.stderr


def test_the_demo_names_its_two_voices_and_not_the_stranger():
    events = json_lines(rtspk("demo", "--json").stdout)
    assert [e["speaker"] for e in events if e["event"] != "ended"] == ["ana", "ben", None, "ben", "ana"]
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 500_000


def test_version_is_the_changelog_s_latest():
    assert f"## {rtspk('--version').stdout.split()[1]}\n" in (ROOT / "CHANGELOG.md").read_text()
