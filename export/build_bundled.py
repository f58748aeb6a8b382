"""Rebuilds the model that ships in the package. MODEL_CARD.md describes the data and the method.

usage: python export/build_bundled.py DATA        (DATA holds speakers/, noise/ and rooms/)
"""

import sys
from pathlib import Path

from rtspk.cli.output import progress
from rtspk.model.locations import DATA
from rtspk.training.corpus import find_corpus
from rtspk.training.trainer import train

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    data = Path(sys.argv[1])
    corpus = find_corpus(data / "speakers")
    model = train(corpus, background_only=True, noise=data / "noise", rooms=data / "rooms", progress=progress)
    model.save(DATA / "bundled.rtspk")
    (DATA / "bundled.rtspk").chmod(0o644)
