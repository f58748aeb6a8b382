import numpy as np
import pytest
import soxr

from rtspk import Model, RtspkError
from rtspk.audio.channels import reverberate
from rtspk.audio.files import read
from rtspk.model.locations import DATA
from rtspk.model.speakers import MAX_RECORDINGS, Speaker
from tests.support import NAMES, RATE, data, hush, recording, speech


def copy_of(model):
    return Model(model.recipe, model.stages, model.speakers, model.tolerance)


def test_the_bundled_model_is_small_and_holds_nobody():
    assert (DATA / "bundled.rtspk").stat().st_size <= 2_000_000
    assert Model.bundled().speakers == {}


def test_members_are_named_and_strangers_are_not(model):
    assert [model.identify(speech(name, 30)).speaker for name in NAMES] == list(NAMES)
    assert [model.identify(speech(who, 10)).speaker for who in ("sam", "dee", "max")] == [None] * 3


def test_real_members_are_named_and_real_strangers_are_not(real_home):
    assert [real_home.identify(speech(n, 10)).speaker for n in range(6)] == list("012345")
    assert not any(real_home.identify(speech(n, 3, start)).speaker for n in range(6, 42) for start in (0, 9))


def test_half_a_second_of_speech_gets_a_score(model):
    assert model.identify(speech("ben", 0.7, start=0.5)).nearest == "ben"


def test_the_score_that_is_shown_is_the_one_that_met_the_threshold(home):
    results = [home.verify("ana", speech(who, 3, start)) for who in ("ana", "kim") for start in range(0, 18, 3)]
    assert {result.speaker for result in results} == {"ana", None}
    assert all((r.speaker is None) == (r.margin < 0) == bool(r.reason) for r in results)
    assert np.ptp([result.scores["ana"] - result.margin for result in results]) < 0.01


def test_deleting_from_speakers_takes_effect(home):
    model = copy_of(home)
    assert model.identify(speech("ana")).speaker == "ana"
    del model.speakers["ana"]
    assert list(model.identify(speech("ana")).scores) == ["ben", "cleo"]


def test_too_little_speech_has_no_scores_and_a_reason(model):
    result = model.identify(hush(3))
    assert (result.speaker, result.scores, result.reason) == (None, {}, "too little speech")


def test_a_person_can_be_enrolled_and_forgotten(model):
    model = copy_of(model)
    model.enroll("dee", recording("dee", "enrol"))
    assert model.identify(speech("dee", 10)).speaker == "dee"
    model.forget("ana")
    assert model.identify(speech("ana")).speaker is None


def test_a_recording_adds_to_a_voice_and_is_taken_back_exactly(model):
    model, later = copy_of(model), speech("ana", 12)
    before, speech_s = model.identify(later), model.speakers["ana"].speech_s
    added_s = model.enroll("ana", later, RATE)
    assert model.speakers["ana"].speech_s == pytest.approx(speech_s + added_s)
    assert model.identify(later).scores["ana"] > before.scores["ana"]
    model.forget("ana", 2)
    assert model.identify(later) == before


def test_a_command_counts_for_more_than_its_length(home):
    model, command = copy_of(home), speech("ana", 1.2, start=0.5)
    model.enroll("ana", command)
    first, second = (recording.voices["light-wide"][0].astype(float) for recording in model.speakers["ana"].recordings)
    voice = model.recogniser.light.groups("wide")[0].gallery["voices"][0]
    shares = np.linalg.lstsq(np.c_[first, second], voice)[0]
    assert 0.2 < shares[1] / shares[0] < 0.3  # by length it would be 0.06


def test_the_list_of_recordings_is_bounded_and_never_empty(home):
    model = copy_of(home)
    with pytest.raises(RtspkError, match="only recording"):
        model.forget("ana", 1)
    model.speakers["ana"] = Speaker("", model.speakers["ana"].recordings * MAX_RECORDINGS)
    with pytest.raises(RtspkError, match="the most"):
        model.enroll("ana", speech("ana"))


def test_someone_enrolled_by_telephone_is_known_on_a_full_band_microphone(home):
    model = copy_of(home)
    model.enroll("dee", soxr.resample(speech("dee", 30, kind="enrol"), RATE, 8000), 8000)
    assert [model.identify(speech(who, 20)).speaker for who in ("dee", "ana", "sam")] == ["dee", "ana", None]


@pytest.mark.parametrize(("room", "noise_db"), [("bathroom", -60), ("living-room-mid", -25), (None, -15)])
def test_strangers_who_share_the_members_room_and_fan_stay_unnamed(room, noise_db):
    rng, model = np.random.default_rng(0), Model.bundled()

    def at_home(samples):
        if room:
            samples = reverberate(samples, read(next(data("panel/rooms").glob(f"*{room}*"))))
        return samples + rng.normal(0, samples.std() * 10 ** (noise_db / 20), len(samples))

    for n in range(6):
        model.enroll(str(n), at_home(speech(n, 30, kind="enrol")))
    named = [model.identify(at_home(speech(n, 3, start))).speaker for n in range(6, 42) for start in (0, 9, 18)]
    assert len(list(filter(None, named))) <= 2
    assert any(model.identify(at_home(speech(n, 8))).speaker == str(n) for n in range(6))


@pytest.mark.parametrize("members", [1, 2, 6])
def test_real_strangers_at_the_members_own_microphone_stay_unnamed(members):
    people, model = sorted(data("panel/corpora/office").iterdir()), Model.bundled()
    for folder in people[:members]:
        model.enroll(folder.name, folder / "enrol.opus")
    said = [model.identify(read(folder / "other.opus")[: 4 * RATE]).speaker for folder in people]
    assert said[0] == people[0].name
    assert len(list(filter(None, said[members:]))) <= 1


@pytest.mark.parametrize(
    ("audio", "reason"),
    [
        (lambda: speech("dee", 3), "too short"),
        (lambda: hush(30), "too short"),
        (lambda: np.clip(speech("dee", 20) * 25, -1, 1), "clipped"),
        (lambda: np.clip(speech("dee", 20) * 25, -1, 1) / 10, "clipped"),
        (lambda: data("panel/noise/dog-bark.opus"), "not speech"),
        (lambda: data("panel/noise/baby-cry.opus"), "not speech"),
        (lambda: data("panel/noise/person-sneeze.opus"), "not speech"),
    ],
)
def test_unfit_audio_is_refused_with_the_reason(audio, reason):
    model = Model.bundled()
    with pytest.raises(RtspkError, match=reason):
        model.enroll("dee", audio())
    assert model.speakers == {}


@pytest.mark.parametrize(
    "name", ["", "  ", "a\nb", "\x1b[31m", "x" * 65, "nobody", "None", "(unknown)", "\u200b", "Stranger\u200d"]
)
def test_a_name_that_is_not_plain_text_or_reads_as_a_state_is_refused(home, name):
    with pytest.raises(RtspkError, match="cannot be a name"):
        Model.bundled().enroll(name, hush(1))
    with pytest.raises(RtspkError, match="cannot be a name"):
        copy_of(home).rename("ana", name)


def test_accents_are_one_name_however_they_were_composed():
    model = Model.bundled()
    model.enroll("Jose\u0301", DATA / "demo/ben.opus")
    model.forget("Jos\u00e9")
    assert model.speakers == {}


def test_a_claim_is_accepted_only_for_its_own_voice(home):
    assert [home.verify(name, speech("ben")).speaker for name in NAMES] == [None, "ben", None]
