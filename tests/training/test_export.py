import json
import subprocess
import sys

import onnx
import pytest

from rtspk.features.chain import Features
from rtspk.scoring.stage import Evidence
from rtspk.training.graphs import OPSET
from tests.support import ROOT, rtspk, speech, wav


def test_an_export_gives_the_models_own_scores_with_and_without_rtspk(model, tmp_path):
    import onnxruntime

    model.save(tmp_path / "default.rtspk")
    rtspk("export", exported := tmp_path / "out.onnx")
    assert [opset.version for opset in onnx.load(exported).opset_import] == [OPSET]
    clip = wav(tmp_path / "ben.wav", speech("ben"))
    evidence, scorer = Evidence(model.recogniser.light), model.stages["light"]["wide"].scorer
    evidence.add(hops := list(model.hops(clip)), last=True)
    expected = dict(zip(model.speakers, evidence.raw()[1][0].scores.tolist(), strict=True))

    frames = Features(scorer.front_end, scorer.arrays["prior"]).push(hops, last=True)
    (scores,) = onnxruntime.InferenceSession(exported).run(None, {"features": frames})
    assert scores.tolist() == pytest.approx(list(expected.values()), abs=0.002)

    example = json.loads(subprocess.check_output([sys.executable, ROOT / "export/run_exported.py", exported, clip]))
    assert max(example, key=example.get) == "ben"
    assert example["ben"] == pytest.approx(expected["ben"], rel=0.25)
