import numpy as np
import pytest
import soxr

from rtspk import Engine, Model
from rtspk.training.corpus import find_corpus
from rtspk.training.recipes import RECIPES
from rtspk.training.trainer import train
from tests.support import (
    NAMES,
    OTHERS,
    RATE,
    TOLERANCE,
    data,
    hush,
    json_lines,
    recording,
    refusal,
    rtspk,
    said,
    speech,
    talk,
    wav,
)

PCA_GMM = RECIPES["pca-gmm"]


def best(model, audio):
    scores = model.identify(audio).scores
    return max(scores, key=scores.get)


def test_a_corpus_with_clutter_trains_the_same_file_twice(corpus_folder, tmp_path):
    (corpus_folder / "ana").rename(corpus_folder / "Ana María")
    for clutter in (".DS_Store", "notes.txt", "ben/.DS_Store", "ben/._enrol.opus", "ben/notes.txt"):
        (corpus_folder / clutter).write_text("not audio")
    for name in ("a", "b"):
        done = rtspk("train", corpus_folder, "--recipe", "pca-gmm", "--model", tmp_path / name)
    assert "Fitting speakers" in done.stderr
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    (line,) = json_lines(
        rtspk(
            "identify", recording("ana", "same"), "--tolerance", TOLERANCE, "--model", tmp_path / "a", "--json"
        ).stdout
    )
    assert line["speaker"] == "Ana María"


@pytest.mark.parametrize(
    "settings",
    [
        {"rate": 8000},
        {"rate": 22050, "cms": True},
        {"projection": "none", "components": 16},
        {"projection": "ica", "contrast": "exp", "dimensions": 20},
        {"projection": "lda", "dimensions": 5, "backend": "vqhmm", "states": 4},
        {"projection": "whitened-pca", "backend": "vqhmm", "components": 32, "states": 8},
    ],
    ids=str,
)
def test_settings_combine(corpus, settings):
    model = train(corpus, PCA_GMM.but(**settings))
    model.tolerance = TOLERANCE
    assert [best(model, speech(name, 10)) for name in NAMES] == list(NAMES)
    assert model.identify(speech("ben", 10)).speaker == "ben"


def test_a_telephone_corpus_gives_a_model_that_judges_telephone_audio():
    def call(samples):
        return soxr.resample(samples, RATE, 8000), 8000

    model = train({who: [call(speech(who, 30, kind="enrol"))] for who in (*NAMES, "dee", "sam")}, PCA_GMM)
    model.tolerance = TOLERANCE
    assert model.identify(call(speech("ben", 10))).speaker == "ben"


@pytest.mark.parametrize("recipe", ["pca-gmm", "ica-vqhmm"])
def test_little_audio_is_enough_and_none_is_left_out(corpus, recipe, caplog):
    model = train(corpus | {"brief": [speech("dee", 2, start=1)], "mute": [hush(5)]}, RECIPES[recipe])
    assert list(model.speakers) == [*corpus, "brief"]
    assert "'mute'" in caplog.text
    model.tolerance = TOLERANCE
    result = model.identify(speech("ben", 20))
    assert result.speaker == "ben"
    assert np.isfinite(result.scores["brief"])


@pytest.mark.parametrize("count", [1, 2])
def test_too_few_speakers_for_a_threshold_are_reported_and_name_no_stranger(corpus, count, caplog):
    model = train(dict(list(corpus.items())[:count]), PCA_GMM)
    assert "too few speakers" in caplog.text
    assert best(model, speech("ana")) == "ana"
    assert not any(model.identify(speech(who)).speaker for who in OTHERS)


@pytest.mark.parametrize("recipe", ["pca-gmm", "ica-vqhmm"])
def test_lookalikes_whom_six_speakers_cannot_show_stay_unnamed_in_a_stream(recipe, tmp_path):
    train({str(n): [recording(n, "enrol")] for n in range(6)}, RECIPES[recipe]).save(tmp_path / "m.rtspk")
    assert Model.load(tmp_path / "m.rtspk").identify(speech(1, 20)).speaker == "1"
    strangers = talk(*(speech(n, 3, start) for n in range(6, 42) for start in (0, 7.03, 14.06)))
    assert len(list(filter(None, said(Engine(Model.load(tmp_path / "m.rtspk")).run([strangers]))))) <= 1


def test_a_small_corpus_is_enrolled_into_the_bundled_background(corpus_folder, tmp_path):
    assert "bundled background" in rtspk("train", corpus_folder).stderr
    assert Model.load(tmp_path / "default.rtspk").identify(speech("ben", 20)).speaker == "ben"


def test_users_can_train_a_background_of_their_own():
    corpus = {name: paths for name, paths in find_corpus(data("train/speakers")).items() if "libri" in name}
    model = train(dict(list(corpus.items())[:16]), RECIPES["gmm-ubm"].but(components=16), background_only=True)
    assert model.speakers == {}
    for name in NAMES:
        model.enroll(name, recording(name, "enrol"))
    assert [best(model, speech(name, 10)) for name in NAMES] == list(NAMES)
    assert all(band.calibration.speech_s for band in model.stages["light"].values())


def test_training_does_not_replace_people_unasked(corpus_folder, home_file):
    (corpus_folder / "ana").rename(corpus_folder / "anna")
    assert "would be lost (ana)" in refusal("train", corpus_folder, "--model", home_file)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--recipe pca", "choose from gmm-ubm"),
        ("--recipe pca-gmm -d 40", "from 1 to 39"),
        ("--recipe ica-vqhmm --states 5", "cannot be shared"),
        ("--recipe pca-gmm --noise .", "--noise and --rooms"),
    ],
)
def test_wrong_settings_are_refused(tmp_path, words, cause):
    wav(tmp_path / "corpus/ana/a.wav", hush(1))
    assert cause in refusal("train", tmp_path / "corpus", *words.split())
