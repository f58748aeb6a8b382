import re

import pytest

from rtspk import RtspkError
from rtspk.service.config import Config, load_config
from rtspk.service.salvage import relay_in
from tests.support import ROOT, refusal, rtspk


def loaded(tmp_path, text, encoding="utf-8"):
    (tmp_path / "rtspk.toml").write_bytes(text.encode(encoding))
    return load_config(tmp_path / "rtspk.toml")


def test_the_example_changes_nothing_and_all_its_lines_are_valid(tmp_path):
    example = (ROOT / "device/rtspk.toml").read_text()
    assert loaded(tmp_path, example) == Config()
    config = loaded(tmp_path, re.sub(r"^#(?=\S)", "", example, flags=re.MULTILINE))
    assert (config.web.port, config.wyoming.prefix) == (8350, False)
    assert (config.name, config.mqtt.username, config.door.prompt_pin) == ("kitchen", "rtspk", 27)


def test_a_file_from_windows_is_read_and_paths_are_relative_to_it(tmp_path):
    assert loaded(tmp_path, 'model = "é.rtspk"\r\n', "utf-8-sig").model == tmp_path / "é.rtspk"
    with pytest.raises(RtspkError, match="UTF-8"):
        loaded(tmp_path, 'name = "a"', "utf-16")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('microfone = "USB"', "'microfone'; did you mean 'microphone'"),
        ('host = "x"', "did you mean 'mqtt.host'"),
        ('[mqtt]\npassword = "x"', "did you mean 'mqtt.password_file'"),
        ('[mqtt]\nname = "x"', "'name' .above the first section"),
        ('[mqtt]\nport = "1883"', "'mqtt.port' must be a whole number"),
        ('[mqtt]\nhost = "mqtt://broker:1883"', "no scheme or port"),
        ('[mqtt]\nca_file = "ca.pem"', "mqtt.tls = true"),
        ('name = "a/#"', "'name' must be letters"),
        ("tolerance = nan", "'tolerance' must be from"),
        ('command = "ls -l"', "list of words"),
        ("mqtt = true", r"a section, \[mqtt\]"),
        ('[door]\nreader = "x"\nactive_high = "false"', "true or false"),
        ("[door]\nbutton_pin = 4", "voice_only"),
        ("[web]", "never runs without a password"),
        ('[web]\npassword_file = "x"\ncert_file = "y"', "go together"),
        ('[wyoming]\nupstream = "localhost:10300"', "tcp://host:10300"),
        ('[wyoming]\nupstream = "tcp://localhost:10350"', "not 'wyoming.uri' itself"),
        ('[wyoming]\nstrangers = "drop"', '"pass" or "block"'),
        ("microphone = false", "nothing to hear"),
        ("[door]", "source of claims"),
        ("name = kitchen", "line 1.*quotes"),
    ],
)
def test_a_wrong_key_or_value_is_named(tmp_path, text, message):
    with pytest.raises(RtspkError, match=message):
        loaded(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "relay"),
    [
        ('[door]\nreader = "x"\nrelay_pin = 22\nactive_high = false', (22, False)),
        ("[door]\nrelay_pin = 22\nactive_high = false\npulse = 3", (22, False)),
        ("name = kitchen\n[door]\n#relay_pin = 4\nprompt_pin = 27", (17, None)),
        ("[door]\nrelay_pin 22\nactive high = false", (22, None)),
        ("[door]\nrelay_pin = 22\ninvert = true", (22, None)),
        ("[door]\nactive_high = true\npulse = 3", (17, True)),
        ("[dor]\nrelay_pn = 22\nactive_hihg = false", (22, None)),
        ("[door]\nactive_low = true", (17, None)),
        ("name = kitchen", None),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_relay_is_found_whatever_else_is_wrong_and_its_polarity_is_never_guessed(tmp_path, text, relay, encoding):
    (tmp_path / "rtspk.toml").write_text(text, encoding)
    assert relay_in(tmp_path / "rtspk.toml") == relay


def test_check_prints_settings_that_read_back_the_same(tmp_path):
    (tmp_path / "m.rtspk").touch()
    config = loaded(tmp_path, 'model = "m.rtspk"\ncommand = ["true", "é \\"x\\""]\n[mqtt]\ntls = true')
    assert loaded(tmp_path, rtspk("serve", "--check", "--config", tmp_path / "rtspk.toml").stdout) == config


@pytest.mark.parametrize(
    "text", ['model = "gone"', 'command = ["gone"]', 'mqtt = {username="a", password_file="gone"}']
)
def test_check_finds_a_file_that_is_missing(tmp_path, text):
    loaded(tmp_path, text)
    assert "gone: no such" in refusal("serve", "--check", "--config", tmp_path / "rtspk.toml")
