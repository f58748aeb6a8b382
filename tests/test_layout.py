import ast
import subprocess
import sys

from tests.support import ROOT

LAYERS = ("audio", "features", "scoring", "stream", "model", "training", "evaluation", "access", "service", "cli")


def test_imports_point_up_the_layout():
    for place, layer in enumerate(LAYERS):
        for path in (ROOT / "rtspk" / layer).rglob("*.py"):
            modules = [node.module for node in ast.parse(path.read_text()).body if isinstance(node, ast.ImportFrom)]
            assert not {m.split(".")[1] for m in modules if m.startswith("rtspk.")} & set(LAYERS[place + 1 :]), path
    assert len(list((ROOT / "rtspk").glob("*.py"))) <= 5


def test_the_core_commands_import_without_unix_modules():
    program = "import sys; sys.modules.update(fcntl=None, termios=None); "
    program += "import rtspk.cli.app; from rtspk import Store, Engine"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
