"""The graph network for ONNX, at the number of links that the model records."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from linklearn.allocation.graph_net import GraphAllocator, best_candidate
from linklearn.allocation.rates import relative_weights
from linklearn.learning.portable import NUM_EXAMPLES, Portable

_EXAMPLE_SNR = 10


def portable(model: GraphAllocator) -> Portable:
    """From `gains` to `powers`, with the link weights of the study."""
    weights = relative_weights(model.weights, 1, model.links)

    def allocate(gains: Array) -> dict[str, Array]:
        return {"powers": best_candidate(model.network, gains, jnp.asarray(weights))}

    shape = (NUM_EXAMPLES, model.links, model.links)
    gains = _EXAMPLE_SNR * np.random.default_rng(0).standard_exponential(shape, np.float32)
    return Portable(allocate, {"gains": gains}, {"powers": model(gains)})
