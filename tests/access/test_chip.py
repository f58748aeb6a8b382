"""Real gpiozero, on a fake lgpio that notes each call."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys, types
from pathlib import Path
folder, labels = Path(sys.argv[1]), eval(sys.argv[2])

def open_chip(number):
    if labels[number] is None:
        raise OSError("can not open gpiochip")
    return number

class Lgpio(types.ModuleType):
    error, gpiochip_open = OSError, staticmethod(open_chip)
    gpio_get_chip_info = staticmethod(lambda chip: [0, 54, f"gpiochip{chip}", labels[chip]])
    def __getattr__(self, name):
        if name.isupper():
            return 0
        if name.startswith("gpio"):
            return lambda *arguments: print(name, *arguments) or 2
        raise AttributeError(name)

sys.modules["lgpio"] = Lgpio("lgpio")
from gpiozero.pins.local import LocalPiFactory
LocalPiFactory._get_revision = lambda _: 0xD04170  # a Pi 5
from rtspk.access import chip, pins
chip.CHIPS = folder
for number in labels:
    (folder / f"gpiochip{number}").touch()
relay = pins.release(17, active_high=sys.argv[3] == "True")
sys.stdout.flush()
__import__("os")._exit(0)
"""


def run(folder, labels, active_high=True):
    return subprocess.run(
        [sys.executable, "-c", PROGRAM, folder, repr(labels), str(active_high)], capture_output=True, text=True
    )


@pytest.mark.parametrize(("active_high", "idle"), [(True, 0), (False, 1)])
def test_the_relay_is_claimed_at_its_idle_level_on_the_chip_with_the_headers_label(tmp_path, active_high, idle):
    done = run(tmp_path, {0: "gpio-brcmstb@107d508500", 15: "pinctrl-rp1"}, active_high)
    driving = [line for line in done.stdout.splitlines() if line.startswith(("gpio_claim_output", "gpio_write"))]
    assert driving == [f"gpio_claim_output 15 17 {idle}"], done.stderr


def test_a_failure_shows_its_cause(tmp_path):
    assert "gpiochip0: can not open gpiochip" in run(tmp_path, {0: None}).stderr.splitlines()[-1]
