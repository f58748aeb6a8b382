"""An ergodic HMM for each speaker, whose states are VQ codebooks (Jang et al., section 3.3)."""

import numpy as np

from rtspk.audio import Array
from rtspk.scoring.backend import Backend, Reading, against_background


def split(models: Array, d: int) -> tuple[Array, Array]:
    """A voice is (states, states + centroids * d): log transitions from each state, then its codebook."""
    states = models.shape[-2]
    return models[..., :states], models[..., states:].reshape(*models.shape[:-1], -1, d)


class VqHmmScorer:
    """Streams the Viterbi recursion for all speakers. The state is each path's score less the best one's.

    A state scores exp(-min_k |x - mu_k|^2); the paper's equation 13 misprints the sign.
    """

    def __init__(self, backend: Backend, voices: list[Array]) -> None:
        self._backend = backend
        d = len(backend.arrays["scale"])
        transitions, codebooks = split(np.stack([backend.arrays["background"], *voices]), d)
        centroids = codebooks.reshape(-1, d)
        self.inputs = {
            "weights": np.ascontiguousarray(np.hstack([-np.ones_like(centroids), 2 * centroids]).T),
            "offsets": -np.vecdot(centroids, centroids),
            "transitions": np.ascontiguousarray(transitions),
            "state": np.zeros(transitions.shape[:2], np.float32),
        }

    def accumulate(self, frames: Array, state: Array | None) -> tuple[Array, Array]:
        inputs = {"features": frames, **self.inputs}
        if state is not None:
            inputs["state"] = state
        gains, state = self._backend.graphs["frames"](["statistics", "next_state"], inputs)
        return gains, state

    def read(self, statistics: Array, count: int) -> Reading:
        return against_background(self._backend, statistics, count)
