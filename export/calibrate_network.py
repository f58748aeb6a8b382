"""Measures the fingerprints, weights and thresholds that rtspk ships for 3D-Speaker's CAM++.

usage: python export/calibrate_network.py CAMPPLUS.onnx DATA        (DATA as for build_bundled.py)
"""

import json
import sys
from pathlib import Path

from rtspk import Model
from rtspk.audio import RATE
from rtspk.cli.output import progress
from rtspk.features.runtime import Graph
from rtspk.model.networks import KNOWN, fingerprints, network_stage, quickened
from rtspk.model.schema import calibration_json
from rtspk.scoring.recogniser import LIGHT
from rtspk.training.corpus import find_corpus, scene_from
from rtspk.training.normalisation import fit_normaliser
from rtspk.training.rehearsal import corpora, rehearse

SPEAKERS = 60  # from each corpus, at most

if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    data, light, graph = Path(sys.argv[2]), Model.bundled().stages[LIGHT], Graph(Path(sys.argv[1]).read_bytes())
    original, stage = (network_stage(own, light, {}) for own in (graph, quickened(graph, light)))
    everyone = find_corpus(data / "speakers")
    chosen = [name for names in corpora(list(everyone)).values() for name in names[:: 1 + len(names) // (SPEAKERS + 1)]]
    scorers, scene = (
        {name: band.scorer for name, band in stage.items()},
        scene_from(data / "noise", data / "rooms", RATE),
    )
    tables = rehearse(scorers, {name: everyone[name] for name in chosen}, scene, progress)
    known = {
        "fingerprints": fingerprints(original["wide"].scorer).astype(float).round(4).tolist(),
        "calibrations": {name: calibration_json(fit_normaliser(own)) for name, own in tables.items()},
    }
    KNOWN.write_text(json.dumps(known) + "\n")
