import json
import re

from rtspk.evaluation.accuracy import evaluate
from tests.support import NAMES, recording, rtspk, speech, wav


def test_a_model_is_measured_on_members_and_strangers(home_file, tmp_path):
    for who in (*NAMES, "sam", "dee"):
        wav(tmp_path / "tests" / f"{'<b>$x^' if who == 'sam' else who}" / "a.wav", speech(who, 21))
    words = ("evaluate", tmp_path / "tests", "--model", home_file)
    found = json.loads(rtspk(*words, "--json", "--report", page := tmp_path / "report.html").stdout)
    assert [row["length_s"] for row in found["lengths"]] == [1.5, 3, 10]
    row = found["lengths"][1]
    assert [row[key]["trials"] for key in ("top1_accuracy", "false_accepts", "eer")] == [21, 14, 105]
    assert row["top1_accuracy"]["low"] < row["top1_accuracy"]["value"] > 0.8
    assert row["false_accepts"]["value"] <= 0.05 < row["false_accepts"]["high"]
    assert 0.8 <= found["time_to_decision"]["median_s"] < 3

    html = page.read_text()
    assert len(re.findall('src="data:', html)) == html.count("src=") == 3
    assert "<b>" not in html
    assert "&lt;b&gt;$x^ (stranger)" in html
    assert "False accepts" in rtspk(*words, "--lengths", "3").stdout


def test_audio_from_another_day_gets_no_warning(real_home):
    assert evaluate(real_home, {str(n): [speech(n, 30, kind="other")] for n in range(3)}, [10]).warnings == []


def test_an_excerpt_of_the_enrolment_is_noticed(home):
    (warning,) = evaluate(home, {"ana": [speech("ana", 6, start=3.217, kind="enrol")]}, [3]).warnings
    assert "audio of ana shares a recording" in warning


def test_a_continuation_of_the_enrolment_recordings_is_noticed(model):
    (warning,) = evaluate(model, {name: [recording(name, "same")] for name in NAMES}, [10]).warnings
    assert "shares a recording" in warning


def test_one_corpus_is_split_and_supplies_strangers(corpus_folder):
    done = rtspk("evaluate", corpus_folder, "--recipe", "pca-gmm", "--lengths", "3", "--json")
    assert "cut in two" in done.stderr
    (row,) = json.loads(done.stdout)["lengths"]
    assert (row["top1_accuracy"]["trials"], row["false_accepts"]["trials"]) == (14, 10)
