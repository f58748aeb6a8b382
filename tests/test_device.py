import os
import subprocess

from tests.support import ROOT, program


def test_the_unit_is_valid_and_hardened(tmp_path):
    text = (ROOT / "systemd/rtspk.service").read_text()
    (unit := tmp_path / "rtspk.service").write_text(text.replace("/opt/rtspk/bin/rtspk", "/bin/true"))
    for words in (["verify", "--recursive-errors=no"], ["security", "--offline=true", "--threshold=25"]):
        done = subprocess.run([program("systemd-analyze"), *words, unit], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_unit_loads_the_drivers_of_devices_that_may_come_later():
    lines = (ROOT / "systemd/rtspk.service").read_text().splitlines()
    for key in ("Wants=", "After="):
        units = {unit for line in lines if line.startswith(key) for unit in line.removeprefix(key).split()}
        assert {"modprobe@usbserial.service", "modprobe@cdc_acm.service"} <= units


def test_the_installer_explains_a_32_bit_system(tmp_path):
    for name, body in (("getconf", "echo 32"), ("apt-get", "exit 9")):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run([ROOT / "device/install.sh"], env=env, capture_output=True, text=True)
    assert (done.returncode, "64-bit Raspberry Pi OS" in done.stderr) == (1, True)
