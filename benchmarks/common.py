"""What the benchmarks share. Import it first: it keeps BLAS to one thread, as the command line does."""

import hashlib
import os
import sys
from pathlib import Path
from typing import ClassVar

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from rtspk import Model
from rtspk.scoring.network import Network


class Remembering(Network):
    """Embeds a clip once, however many households hear it. Not for timing."""

    known: ClassVar = {}

    def embed_frames(self, log_mel):
        if (key := hashlib.sha256(log_mel).digest()) not in self.known:
            self.known[key] = super().embed_frames(log_mel)
        return self.known[key]


def empty(path=None):
    """The bundled model, or the one at `path`, for trials of accuracy."""
    model = Model.load(path) if path else Model.bundled()
    if model.network:
        bands = model.stages["network"].items()
        remembering = {n: b._replace(scorer=Remembering(b.scorer.front_end, b.scorer.graphs, {})) for n, b in bands}
        model.stages = {**model.stages, "network": remembering}
    return model


def with_only(model, names):
    return Model(model.recipe, model.stages, {name: model.speakers[name] for name in names})


def arguments(usage, least, most=None):
    if not least <= len(sys.argv) - 1 <= (most or least):
        sys.exit(usage)
    return [Path(word) for word in sys.argv[1:]]


def speakers(clips):
    return sorted(path.stem for path in (clips / "enrol").iterdir())


def households(clips, size=6):
    """As run.py forms them."""
    names = speakers(clips)
    return [names[n :: len(names) // size][:size] for n in range(len(names) // size)]


def clips_of(clips, condition, name):
    return sorted((clips / condition).glob(f"{name}_*"))


def enrolled(clips, names, base=None):
    """`base` is a model, or a model's path. People who sound alike are enrolled all the same."""
    model = base.emptied() if isinstance(base, Model) else empty(base)
    for name in names:
        model.enroll(name, clips / "enrol" / f"{name}.wav", force=True)
    return model


def percent(flags):
    return f"{100 * sum(flags) / len(flags):.1f}"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
