"""What the benchmarks share. Import it first: it keeps BLAS to one thread, as the command line does."""

import os
import sys
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from rtspk import Model


def arguments(usage, least, most=None):
    if not least <= len(sys.argv) - 1 <= (most or least):
        sys.exit(usage)
    return [Path(word) for word in sys.argv[1:]]


def speakers(clips):
    return sorted(path.stem for path in (clips / "enrol").iterdir())


def households(clips, size=6):
    """As run.py forms them."""
    names = speakers(clips)
    return [names[n :: len(names) // size] for n in range(len(names) // size)]


def clips_of(clips, condition, name):
    return sorted((clips / condition).glob(f"{name}_*"))


def enrolled(clips, names, base=None):
    model = Model.load(base) if base else Model.bundled()
    for name in names:
        model.enroll(name, clips / "enrol" / f"{name}.wav")
    return model


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
