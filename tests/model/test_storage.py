import json
import resource
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rtspk import Model, RtspkError, Store
from tests.support import NAMES, RTSPK, recording, speech

KILLED_WHILE_WRITING = """
import os, sys, rtspk
os.fsync = lambda _: os.kill(os.getpid(), 9)
with rtspk.Model.edit(sys.argv[1]) as model:
    model.forget("ana")
"""


def test_a_saved_model_gives_the_same_result(model, tmp_path):
    model.save(tmp_path / "m.rtspk")
    assert Model.load(tmp_path / "m.rtspk").identify(speech("ana")) == model.identify(speech("ana"))


def test_a_new_file_is_private_and_an_old_one_keeps_its_mode_and_links(home, home_file):
    assert home_file.stat().st_mode & 0o777 == 0o600
    home_file.chmod(0o640)
    (link := home_file.with_name("link")).symlink_to(home_file)
    home.emptied().save(link)
    assert (home_file.stat().st_mode & 0o777, link.is_symlink(), Model.load(home_file).speakers) == (
        0o640,
        True,
        {},
    )


def test_forgetting_leaves_the_very_file_from_before_the_enrolment(home_file):
    before = home_file.read_bytes()
    with Model.edit(home_file) as model:
        model.enroll("dee", recording("dee", "enrol"))
    with Model.edit(home_file) as model:
        model.forget("dee")
    assert home_file.read_bytes() == before


def test_enrolments_at_once_lose_nothing(tmp_path):
    lines = [[*RTSPK, "enroll", who, recording(who, "enrol"), "--model", tmp_path / "new/m.rtspk"] for who in NAMES]
    assert [process.wait() for process in list(map(subprocess.Popen, lines))] == [0] * 3
    assert sorted(Model.load(tmp_path / "new/m.rtspk").speakers) == list(NAMES)


def test_a_kill_loses_nothing_and_its_draft_goes_with_the_next_write(home, home_file):
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, home_file]).returncode == -9
    assert tuple(Model.load(home_file).speakers) == NAMES
    home.save(home_file)
    assert not list(home_file.parent.glob("*draft"))


def test_a_full_disk_loses_nothing(home_file):
    done = subprocess.run(
        [*RTSPK, "forget", "ana", "--model", home_file],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert tuple(Model.load(home_file).speakers) == NAMES
    assert not list(home_file.parent.glob("*draft"))


def test_a_cut_off_model_can_be_replaced_and_another_file_cannot(home, home_file, tmp_path):
    home_file.write_bytes(home_file.read_bytes()[:5000])
    home.save(home_file)
    assert tuple(Model.load(home_file).speakers) == NAMES
    with zipfile.ZipFile(path := tmp_path / "thesis.docx", "w") as archive:
        archive.writestr("text", "years of work")
    with pytest.raises(RtspkError, match="not replaced"):
        home.save(path)
    assert zipfile.ZipFile(path).read("text") == b"years of work"


def test_a_model_can_be_saved_while_it_is_edited(home_file):
    with Model.edit(home_file) as model:
        model.save(home_file)
        model.save(copy := home_file.with_name("copy"))
    assert tuple(Model.load(copy).speakers) == NAMES


def rewritten(path, change):
    """With right checksums, so that only the reader's own care stands in the way."""
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    change(entries)
    with zipfile.ZipFile(copy := path.with_name("changed"), "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return copy


def test_an_array_that_claims_to_be_huge_is_damage(home_file):
    def enlarge(entries):
        entries["light-wide/prior.npy"] = entries["light-wide/prior.npy"].replace(
            b"(40,), }" + b" " * 12, b"(40000000000000,), }"
        )

    with pytest.raises(RtspkError, match="damaged"):
        Model.load(rewritten(home_file, enlarge))


@given(
    st.sampled_from(["model.json", "light-wide/prior.npy", "voices/light-wide.npy"]),
    st.floats(0, 1, exclude_max=True),
    st.integers(0, 7),
)
@settings(max_examples=150)
def test_a_flipped_bit_in_a_header_or_the_index_is_no_crash(home_file, name, where, bit):
    def flip(entries):
        entries[name] = content = bytearray(entries[name])
        content[int(where * (len(content) if name == "model.json" else 80))] ^= 1 << bit

    try:
        assert len(Store(path := rewritten(home_file, flip)).current().speakers) == 3
    except RtspkError as error:
        assert str(path) in str(error) or "tolerance" in str(error)


def test_a_newer_format_is_named_as_such(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.rtspk", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": 99}))
    with pytest.raises(RtspkError, match="newer rtspk"):
        Model.load(tmp_path / "m.rtspk")


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_damage_is_refused_or_harmless(models, tmp_path, where, cut):
    model, path = models["pca-gmm"], tmp_path / "damaged.rtspk"
    path.unlink(missing_ok=True)
    model.save(path)
    content = bytearray(path.read_bytes())
    content[place := int(where * len(content))] ^= 0x55
    path.write_bytes(content[:place] if cut else content)
    try:
        loaded = Model.load(path)
    except RtspkError as error:
        assert str(path) in str(error)
    else:
        assert loaded.identify(speech("ana")) == model.identify(speech("ana"))
