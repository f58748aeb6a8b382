import numpy as np
import pytest

from rtspk.service.doctor import sound_findings
from tests.rigs import VirtualMicrophone
from tests.support import hush, rtspk, speech


@pytest.mark.parametrize(
    ("change", "problems"),
    [
        (lambda x: x, []),
        (lambda x: 0 * x, ["level"]),
        (lambda x: x / 300, ["level"]),
        (lambda x: x + 150 * hush(5), ["noise"]),
        (lambda x: np.clip(20 * x, -1, 1), ["clipping"]),
    ],
)
def test_each_fault_of_the_sound_gets_its_remedy(change, problems):
    assert [finding.check for finding in sound_findings(change(speech("ana"))) if finding.remedy] == problems


def test_a_missing_microphone_and_an_open_model_get_remedies(home_file):
    home_file.chmod(0o644)
    with VirtualMicrophone() as absent:
        shown = rtspk("doctor", "--model", home_file, env=absent.env, code=1).stdout
    assert "plug one in" in shown
    assert "chmod o=" in shown
