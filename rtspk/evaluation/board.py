"""What this device is, and what a process costs on it."""

import os
import platform
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

# The low bits of `vcgencmd get_throttled` hold for now; the same bits, 16 higher, since boot.
THROTTLES = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")
# Peak memory is read in the child: its rusage would start from the parent's.
_LISTEN = """
import atexit, re, sys
from rtspk.__main__ import main
def peak():
    with open("/proc/self/status") as status:
        print(re.search(r"VmHWM:\\s*(\\d+)", status.read())[1])
if sys.platform == "linux":
    atexit.register(peak)
main()
"""


def board() -> str:
    name = platform.machine()
    with suppress(OSError):
        names = re.findall(r"^(?:Model|model name)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
        name = f"{names[-1]} ({name})" if names else name
    return f"{name}, {os.cpu_count()} cores, Python {platform.python_version()}"


def throttling() -> str:
    if shutil.which("vcgencmd"):
        answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True).stdout
        if found := re.search("0x[0-9a-f]+", answer):
            bits = int(found[0], 16)
            times = ((0, "now"), (16, "since boot"))
            flags = [
                f"{name} {when}" for n, name in enumerate(THROTTLES) for shift, when in times if bits >> n + shift & 1
            ]
            return ", ".join(flags) or "no"
    return "unknown (only a Raspberry Pi tells)"


def listen_cost(model: Path, raw: bytes) -> tuple[float, float | None]:
    """The seconds and peak MiB that a fresh `rtspk listen` takes for this audio."""
    command = [sys.executable, "-c", _LISTEN, "listen", "--input", "-", "--json", "--model", str(model)]
    began = time.perf_counter()
    last = subprocess.run(command, input=raw, capture_output=True, check=True).stdout.splitlines()[-1:]
    return time.perf_counter() - began, int(last[0]) / 1024 if last and last[0].isdigit() else None
