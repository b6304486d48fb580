"""Bit log-likelihood ratios, ln P(1)/P(0), from the log-likelihoods of the messages."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from linklearn.learning.pairs import exact_matmul
from linklearn.modulation.codebooks import label_bits

# Single precision spans e^-87 to e^88. Likelihoods start near the top, to use all of that.
_HEADROOM = 78.0
_LEAST_TRUSTED = 1e-28


def bit_llrs(log_likelihoods: Float[Array, "message sample"]) -> Float[Array, "bit sample"]:
    """Exact and finite at any SNR: neither clipped nor approximated by maxima."""
    shift = log_likelihoods.max(axis=0, keepdims=True) - _HEADROOM
    sums = sum_by_bit(jnp.exp(log_likelihoods - shift))
    return jax.lax.cond(
        sums.min() > _LEAST_TRUSTED,
        lambda: jnp.log(sums[1]) - jnp.log(sums[0]),
        lambda: jnp.stack(_by_halving(log_likelihoods)),
    )


def sum_by_bit(values: Float[Array, "message sample"]) -> Float[Array, "2 bit sample"]:
    """For each bit, the sums over the messages in which it is 0 and in which it is 1."""
    ones = label_bits(len(values)).T.astype(np.float32)
    return exact_matmul(np.vstack([1 - ones, ones]), values).reshape(2, len(ones), -1)


def _by_halving(log_likelihoods: Float[Array, "message sample"]) -> list[Float[Array, " sample"]]:
    """Sums out each half of the label in turn, in the log domain, where nothing underflows."""
    count, num_samples = log_likelihoods.shape
    if count == 2:
        return [log_likelihoods[1] - log_likelihoods[0]]
    table = log_likelihoods.reshape(2 ** (count.bit_length() // 2), -1, num_samples)
    return [llr for axis in (1, 0) for llr in _by_halving(jax.nn.logsumexp(table, axis))]
