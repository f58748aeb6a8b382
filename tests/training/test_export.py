import json
import subprocess
import sys

import onnx
import pytest

from rtspk.training.calibrate import uncalibrated
from rtspk.training.graphs import OPSET
from tests.support import ROOT, rtspk, speech, wav


def test_an_export_gives_the_models_own_scores_with_and_without_rtspk(model, tmp_path):
    import onnxruntime

    model.save(tmp_path / "default.rtspk")
    rtspk("export", exported := tmp_path / "out.onnx")
    assert [opset.version for opset in onnx.load(exported).opset_import] == [OPSET]
    clip = wav(tmp_path / "ben.wav", speech("ben"))
    expected = uncalibrated(model.judge).identify(model.hops(clip), 0.01).scores

    frames = model.bands["wide"].frames(list(model.hops(clip)))
    (scores,) = onnxruntime.InferenceSession(exported).run(None, {"features": frames})
    assert scores.tolist() == pytest.approx(list(expected.values()), abs=0.02)

    example = json.loads(subprocess.check_output([sys.executable, ROOT / "export/run_exported.py", exported, clip]))
    assert max(example, key=example.get) == "ben"
    assert example["ben"] == pytest.approx(expected["ben"], rel=0.25)
