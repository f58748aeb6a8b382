import csv
import json

import numpy as np
import pytest
from pyannote.core import Annotation
from pyannote.core import Segment as Span
from pyannote.database.util import load_rttm
from pyannote.metrics.identification import IdentificationErrorRate

from rtspk import Segment
from rtspk.model.exports import TIMELINES
from tests.support import hush, rtspk, speech, wav

TURNS = (("ana", 6), ("ben", 7), ("sam", 6), ("cleo", 6), ("ben", 6))
AWKWARD = "=a <i>b</i> --> c"


@pytest.fixture
def meeting(tmp_path):
    return wav(
        tmp_path / "a meeting.wav", np.concatenate([hush(1), *(speech(w, s, start=1) for w, s in TURNS), hush(2)])
    )


def test_a_segment_starts_where_the_voice_did(home, meeting):
    segments = home.timeline(meeting)
    assert [segment.speaker for segment in segments] == ["ana", "ben", None, "cleo", "ben"]
    edges = np.cumsum([1, *(seconds for _, seconds in TURNS)])
    assert [segment.start for segment in segments] == pytest.approx(edges[:-1], abs=0.45)
    assert [segment.end for segment in segments] == pytest.approx(edges[1:], abs=0.45)


def test_pyannote_reads_the_rttm(home_file, meeting, tmp_path):
    (path := tmp_path / "out.rttm").write_text(
        rtspk("timeline", meeting, "--format", "rttm", "--model", home_file).stdout
    )
    truth, start = Annotation(), 1
    for who, seconds in TURNS:
        truth[Span(start, start := start + seconds)] = "unknown" if who == "sam" else who
    assert IdentificationErrorRate()(truth, load_rttm(path)["a%20meeting"], uem=truth.get_timeline()) < 0.06


def test_the_table_gives_each_persons_talk_time(home_file, meeting):
    rows = [line.split() for line in rtspk("timeline", meeting, "--model", home_file).stdout.splitlines()]
    assert rows[-5][:2] == ["Speaker", "Talk"]
    assert (rows[-4][0], rows[-4][1][:4]) in (("ben", "0:12"), ("ben", "0:13"))


def test_a_name_stays_text_in_every_format():
    segments = [Segment(AWKWARD, 1, 3661.5), Segment("unknown", 4000, 4001), Segment(None, 4002, 4003)]
    rttm, srt, vtt, table, plain = (list(write(segments, "x")) for write in TIMELINES.values())
    assert [len(line.split()) for line in rttm] == [10] * 3
    assert len({line.split()[7] for line in rttm}) == 3
    assert (srt[1], vtt[2]) == ("00:00:01,000 --> 01:01:01,500", "00:00:01.000 --> 01:01:01.500")
    assert not any(sign in line for line in (srt[2], vtt[3]) for sign in ("<", "-->"))
    assert [row[2] for row in csv.reader(table[1:])] == [f"'{AWKWARD}", '"unknown"', "unknown"]
    assert [row["speaker"] for row in json.loads(plain[0])] == [AWKWARD, "unknown", None]
