"""Layers that several tasks share."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from linklearn.core.model import stored


@stored("network")
class Network(eqx.Module):
    """Dense layers with ReLU between them, applied to the last axis of a batch."""

    weights: tuple[Float[Array, "inputs outputs"], ...]
    biases: tuple[Float[Array, " outputs"], ...]

    @classmethod
    def create(cls, widths: Sequence[int], seed: int, *, output_gain: float = 1.0) -> Self:
        """He-initialised layers from `widths[0]` inputs to `widths[-1]` outputs.

        Args:
            output_gain: Scales the last layer. With 0 the network starts as the zero function.
        """
        # NumPy draws the weights, because JAX would compile a program for each shape.
        generator = np.random.default_rng(seed)
        gains = [2**0.5] * (len(widths) - 2) + [output_gain]
        weights = [
            gain / inputs**0.5 * generator.standard_normal((inputs, outputs), np.float32)
            for gain, (inputs, outputs) in zip(gains, pairwise(widths), strict=True)
        ]
        biases = [np.zeros(outputs, np.float32) for outputs in widths[1:]]
        return cls(tuple(map(jnp.asarray, weights)), tuple(map(jnp.asarray, biases)))

    def __call__(self, values: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = (jax.nn.relu(values) if layer else values) @ weight
            values += jnp.broadcast_to(bias, values.shape)
        return values

    @property
    def flops(self) -> int:
        return 2 * sum(weight.size for weight in self.weights)


def network_parameters(widths: Sequence[int]) -> int:
    """The weights and biases of a `Network`, without building it."""
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))


def count_parameters(parameters: Any) -> int:
    """The real numbers in a tree of arrays."""
    arrays = filter(eqx.is_inexact_array, jax.tree.leaves(parameters))
    return sum(array.size * (1 + np.iscomplexobj(array)) for array in arrays)
