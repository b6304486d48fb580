"""A modem's receiver for ONNX."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from linklearn.learning.pairs import to_pairs
from linklearn.learning.portable import NUM_EXAMPLES, Portable
from linklearn.modulation.codebooks import num_bits
from linklearn.modulation.modem import Modem
from linklearn.modulation.soft import bit_llrs

_EXAMPLE_VARIANCE = 0.05


def portable(model: Modem) -> Portable:
    """From `received` and a scalar `noise_variance` to `label`, and `llrs` if there are bits."""
    count, uses, axes = model.codebook.shape

    def receive(received: Array, noise_variance: Array) -> dict[str, Array]:
        signal = received.T.reshape(uses, axes, -1)
        scores = model.receiver.log_likelihoods(signal, jnp.reshape(noise_variance, (1, 1)))
        soft = {"llrs": bit_llrs(scores).T} if num_bits(count) else {}
        return {"label": scores.argmax(axis=0), **soft}

    generator = np.random.default_rng(0)
    sent = model.modulate(generator.integers(count, size=NUM_EXAMPLES))
    noise = generator.normal(size=(*sent.shape, axes)) @ [1, 1j][:axes]
    received, variance = sent + (_EXAMPLE_VARIANCE / 2) ** 0.5 * noise, _EXAMPLE_VARIANCE
    examples = {
        "received": to_pairs(received) if axes == 2 else received.astype(np.float32),
        "noise_variance": np.array(variance, np.float32),
    }
    soft = {"llrs": model.llrs(received, variance)} if num_bits(count) else {}
    return Portable(receive, examples, {"label": model(received, variance), **soft})
