"""Files that format 1's release wrote. golden/write_format_1.py says what is in them."""

import json
import shutil
import zipfile

import numpy as np
import onnx
import pytest

from rtspk import Engine, Model, Store, demo
from rtspk.access.guard import Guard
from rtspk.access.settings import AccessConfig
from rtspk.audio.channels import telephone
from rtspk.audio.files import read
from rtspk.model.speakers import shown
from tests.support import RATE, ROOT, hush, rtspk, said, speech

GOLDEN = ROOT / "tests/golden/format-1"
ANA, BEN = (read(demo.FOLDER / f"{name}.opus") for name in demo.MEMBERS)
ZOE, DAN = read((BEN, 22400)), read((ANA, 11200))
PEOPLE = {
    "bundled": {"ana": ANA, "ben": BEN, "Zoë": telephone(ZOE, RATE), "nobody": DAN},
    "pca-gmm": {"ana": ANA, "ben": BEN, "Zoë": ZOE, "dan": DAN},
    "ica-vqhmm": {"ana": ANA, "ben": BEN, "Zoë": ZOE, "dan": DAN},
    "network": {"ana": ANA, "ben": BEN},
}


@pytest.fixture
def released(tmp_path):
    shutil.copytree(GOLDEN, tmp_path / "released")
    return Store(tmp_path / "released/bundled.rtspk")


def changed(path, change):
    with zipfile.ZipFile(GOLDEN / "bundled.rtspk") as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    change(index := json.loads(entries["model.json"]), entries)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (entries | {"model.json": json.dumps(index)}).items():
            archive.writestr(name, content)
    return Model.load(path)


@pytest.mark.parametrize("name", PEOPLE)
def test_everyone_is_there_and_recognised_before_and_after_a_save(name, tmp_path):
    (model := Model.load(GOLDEN / f"{name}.rtspk")).save(tmp_path / "new")
    assert [(who, len(speaker.recordings)) for who, speaker in model.speakers.items()] == [(w, 1) for w in PEOPLE[name]]
    for who, audio in PEOPLE[name].items():
        assert model.identify(audio).speaker == who
        assert Model.load(tmp_path / "new").identify(audio) == model.identify(audio)


def test_new_speech_is_followed_and_a_voice_can_be_added_to(released):
    assert released.load().tolerance == 0.02
    assert said(Engine(released.load()).run([read(demo.CONVERSATION)])) == ["ana", "ben", None, "ben", "ana"]
    assert not released.enroll("ana", speech("ana", 20)).lost_access


def test_every_code_and_attempt_is_there_and_opens_the_door(released):
    assert released.allowed() == [("Zoë", True, []), ("ana", True, ["code 1", "code 2"]), ("ben", True, ["code 1"])]
    attempts = [(row["source"], row["person"], row["outcome"]) for row in released.attempts()]
    assert attempts == [("reader", "ana", "granted"), ("reader", "ben", "refused"), ("phone 555", None, "refused")]
    assert {key.name: failures.standing for key, failures in released.record.tally().items()} == {
        "ben": 1,
        "phone 555": 1,
    }
    guard = Guard(released, AccessConfig())
    for code, who in (("80417", "ana"), ("0A1B2C3D", "ana"), ("2222", "ben")):
        pending = guard.begin("reader", code, RATE)
        pending.hearing.push(np.concatenate([speech(who, 6), hush(2)]))
        assert guard.finish(pending)[:3] == (True, "reader", who)


def test_someone_called_nobody_stays_apart_from_the_state_and_can_be_renamed(released):
    assert (shown("nobody"), shown("ana")) == ('"nobody"', "ana")
    assert released.enroll("nobody", DAN).name == "nobody"
    rtspk("rename", "nobody", "dan", "--model", released.path)


def test_thresholds_that_the_user_raised_stay_raised(tmp_path):
    def recalibrate(index, _):
        calibration = index["bands"]["wide"]["calibration"]
        calibration["slopes"][0] += 0.1
        calibration["thresholds"] = np.add(calibration["thresholds"], 12).tolist()

    before, after = (
        m.identify(speech("ana")) for m in (Model.load(GOLDEN / "bundled.rtspk"), changed(tmp_path / "m", recalibrate))
    )
    assert (before.speaker, after.speaker, after.scores) == ("ana", None, before.scores)


def test_a_background_of_the_users_own_keeps_its_graphs_and_still_exports(tmp_path):
    def retrain(_, entries):
        (graph := onnx.load_from_string(entries["wide/frames.onnx"])).doc_string = "another"
        entries["wide/frames.onnx"] = graph.SerializeToString()

    model = changed(tmp_path / "default.rtspk", retrain)
    assert model.identify(speech("ana")) == Model.load(GOLDEN / "bundled.rtspk").identify(speech("ana"))
    assert model.stages["light"]["wide"].scorer.graphs["embedding"].session.get_outputs()[0].name == "scores"
    rtspk("export", tmp_path / "out.onnx")
