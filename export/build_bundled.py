"""Rebuilds the model that ships in the package. MODEL_CARD.md describes the data and the method.

usage: python export/build_bundled.py DATA [--calibration-only]        (DATA holds speakers/, noise/ and rooms/)

New weights make voices that cannot be exchanged with today's. --calibration-only keeps them, and refits the normaliser.
"""

import sys
from pathlib import Path

from rtspk import Model
from rtspk.cli.output import progress
from rtspk.model.locations import DATA
from rtspk.scoring.recogniser import LIGHT
from rtspk.training.background import calibrated
from rtspk.training.corpus import find_corpus, scene_from
from rtspk.training.trainer import train

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--calibration-only"]):
        sys.exit(__doc__)
    data = Path(sys.argv[1])
    corpus, noise, rooms = find_corpus(data / "speakers"), data / "noise", data / "rooms"
    if sys.argv[2:]:
        model = Model.bundled()
        scorers = {name: band.scorer for name, band in model.stages[LIGHT].items()}
        model.stages = {LIGHT: calibrated(scorers, corpus, scene_from(noise, rooms, model.rate), progress)}
    else:
        model = train(corpus, background_only=True, noise=noise, rooms=rooms, progress=progress)
    model.save(DATA / "bundled.rtspk")
    (DATA / "bundled.rtspk").chmod(0o644)
    (DATA / ".bundled.rtspk.lock").unlink(missing_ok=True)
