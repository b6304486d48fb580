"""Mutual information and GMI of a constellation, by Gauss-Hermite quadrature round each point."""

from functools import cache, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from linklearn.core.units import from_db
from linklearn.learning.compilation import cache_compilations
from linklearn.modulation.channels import AbstractChannel
from linklearn.modulation.codebooks import Codebook, label_bits, num_bits
from linklearn.modulation.receivers import GaussianReceiver
from linklearn.modulation.soft import sum_by_bit


class Information(NamedTuple):
    """Bits a symbol, with the best receiver. There is no GMI without a power of two of points."""

    mi_bits: float
    gmi_bits: float | None


def information(channel: AbstractChannel, arriving: Codebook, snr_db: float) -> Information:
    cache_compilations()
    count = len(arriving)
    steady, variances, chances = channel.fades(float(from_db(-snr_db)))
    # Errors of the quadrature average out over many points or fades, where it also costs most.
    fine = count <= 256 and len(variances) == 1 and not steady.extra_normals
    nodes, weights = _nodes(32 if fine else 16 if count <= 256 else 10, 2 + steady.extra_normals)
    receiver = steady.receiver(arriving)
    doubts = [_doubt(steady, receiver, np.float32(each), nodes) for each in variances]
    symbol, bits = np.log2(count) - np.tensordot(chances, doubts, 1) @ weights / np.log(2)
    return Information(max(symbol, 0.0), max(bits, 0.0) if num_bits(count) else None)


@cache
def _nodes(order: int, dimensions: int) -> tuple[Float[np.ndarray, "1 normal node"], np.ndarray]:
    """The product rule for standard normals, without its weightless corners."""
    line, masses = np.polynomial.hermite_e.hermegauss(order)
    index = np.indices([order] * dimensions).reshape(dimensions, -1)
    weights = np.prod(masses[index] / masses.sum(), axis=0)
    kept = weights > 1e-9
    return line[None, index[:, kept]].astype(np.float32), weights[kept] / weights[kept].sum()


@partial(jax.jit, static_argnums=0)
def _doubt(
    channel: AbstractChannel, receiver: GaussianReceiver, variance: Array, nodes: Array
) -> Float[Array, "2 node"]:
    """−ln P(sent | received) for the whole symbol, and summed over its bits taken alone."""
    count = receiver.num_messages
    is_one = jnp.asarray(label_bits(count), bool)

    def of_message(label: Array) -> Array:
        signal = receiver.codewords[label][..., None]
        scores = receiver.log_likelihoods(*channel.disturb(signal, variance[None, None], nodes))
        scores -= scores.max(axis=0, keepdims=True)
        zeros, ones = sum_by_bit(jnp.exp(scores))
        right = jnp.where(is_one[label][:, None], ones, zeros)
        bits = jnp.log((zeros + ones) / right).sum(axis=0)
        return jnp.stack([jnp.log(zeros[0] + ones[0]) - scores[label], bits])

    return jax.lax.map(of_message, jnp.arange(count)).mean(axis=0)
