"""An ergodic HMM for each speaker, whose states are VQ codebooks (Jang et al., section 3.3)."""

from collections.abc import Sequence

import numpy as np

from rtspk.audio import Array
from rtspk.scoring.likelihood import Likelihood
from rtspk.scoring.scorer import Gallery


def split(models: Array, d: int) -> tuple[Array, Array]:
    """A voice is (states, states + centroids * d): log transitions from each state, then its codebook."""
    states = models.shape[-2]
    return models[..., :states], models[..., states:].reshape(*models.shape[:-1], -1, d)


class VqHmm(Likelihood):
    """Streams the Viterbi recursion for all speakers. The state is each path's score less the best one's.

    A state scores exp(-min_k |x - mu_k|^2); the paper's equation 13 misprints the sign.
    """

    kind = "vqhmm"

    def inputs(self, models: Sequence[Array]) -> Gallery:
        d = len(self.arrays["scale"])
        transitions, codebooks = split(np.stack(models), d)
        centroids = codebooks.reshape(-1, d)
        return {
            "weights": np.ascontiguousarray(np.hstack([-np.ones_like(centroids), 2 * centroids]).T),
            "offsets": -np.vecdot(centroids, centroids),
            "transitions": np.ascontiguousarray(transitions),
            "state": np.zeros(transitions.shape[:2], np.float32),
        }

    def accumulate(self, frames: Array, inputs: Gallery) -> Array:
        gains, inputs["state"] = self.graphs["frames"](["statistics", "next_state"], {"features": frames, **inputs})
        return gains
