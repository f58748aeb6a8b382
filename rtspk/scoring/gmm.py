"""A mixture of diagonal Gaussians for each speaker (Jokic et al., equations 1 and 2)."""

from collections.abc import Sequence

import numpy as np

from rtspk.audio import Array
from rtspk.scoring.likelihood import Likelihood
from rtspk.scoring.scorer import Gallery

NEVER = -1e30  # the log of no weight


def split(mixtures: Array) -> tuple[Array, Array, Array]:
    """A voice is (components, 1 + 2d): weight, means, variances. Unused components come last."""
    d = mixtures.shape[-1] // 2
    return mixtures[..., 0], mixtures[..., 1 : 1 + d], mixtures[..., 1 + d :]


def as_product(components: Array) -> dict[str, Array]:
    """`weights` and `offsets` such that [x * x, x] @ weights + offsets is each weighted log-density."""
    shares, means, variances = split(components.astype(np.float64))
    offsets = np.log(shares, where=shares > 0, out=np.full_like(shares, NEVER))
    offsets -= 0.5 * (means**2 / variances + np.log(2 * np.pi * variances)).sum(axis=1)
    weights = np.hstack([-0.5 / variances, means / variances]).T
    return {"weights": np.ascontiguousarray(weights, np.float32), "offsets": offsets.astype(np.float32)}


class Gmm(Likelihood):
    """Scores the background and all speakers in one matrix product."""

    kind = "gmm"

    def inputs(self, models: Sequence[Array]) -> Gallery:
        return as_product(np.concatenate(models))

    def accumulate(self, frames: Array, inputs: Gallery) -> Array:
        return self.graphs["frames"](["statistics"], {"features": frames, **inputs})[0]
