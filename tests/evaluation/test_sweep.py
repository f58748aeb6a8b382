import json

import numpy as np

from rtspk.evaluation.sweep import Point, grid, smallest_d
from rtspk.training.recipes import RECIPES
from tests.support import rtspk, speech, wav


def test_the_smallest_d_is_the_first_without_a_significant_loss():
    wrong = {2: 40, 4: 5, 8: 4, 16: 0}  # 5 discordant clips to none has p = 0.031; 4 has 0.062
    curve = [
        Point(RECIPES["pca-gmm"].but(dimensions=d), np.arange(100) >= n, np.arange(100), 0) for d, n in wrong.items()
    ]
    assert smallest_d(curve) == 8


def test_the_interval_allows_for_errors_that_are_all_one_speakers():
    apart, together = (
        Point(None, np.arange(200) >= 20, who, 0).accuracy for who in (np.arange(200) % 10, np.arange(200) // 20)
    )
    assert together.low < 0.75 < 0.84 < apart.low


def test_settings_that_change_nothing_are_tried_once():
    assert len(grid(RECIPES["ica-vqhmm"], projection=["pca", "ica"], contrast=["exp", "cube"], dimensions=[4, 8])) == 6


def test_a_sweep_finds_that_one_dimension_is_too_few(tmp_path):
    for n in range(6):
        wav(tmp_path / f"corpus/{n}/a.wav", speech(n, 30, kind="enrol"))
    corpus_folder = tmp_path / "corpus"
    found = json.loads(rtspk("sweep", corpus_folder, "-d", "1,14,39", "--plot", tmp_path / "d.png", "--json").stdout)
    assert found["smallest_d"] == {"pca, gmm": 14}
    assert all(point["cpu_ms_per_s"] > 0 for point in found["points"])
    assert (tmp_path / "d.png").read_bytes().startswith(b"\x89PNG")
