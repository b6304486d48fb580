"""Filters: the arithmetic of an estimator, on real pairs, for channels of unit mean power."""

from abc import abstractmethod
from collections.abc import Sequence
from math import prod
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from linklearn.learning import pairs
from linklearn.learning.pairs import Pairs

Observed = Float[Array, "sample antenna pilot_symbol pilot_subcarrier 2"]
Variances = Float[Array, " sample"]
Estimates = Float[Array, "sample antenna symbol subcarrier 2"]
Matrix = Float[Array | np.ndarray, "inputs outputs 2"]


class AbstractFilter(eqx.Module):
    """A pure function from noisy pilots and their noise variances to whole grids."""

    @abstractmethod
    def __call__(self, observed: Observed, variances: Variances) -> Estimates: ...

    @property
    @abstractmethod
    def num_parameters(self) -> int: ...

    @property
    @abstractmethod
    def flops(self) -> int: ...

    def apply(self, observed: Observed | np.ndarray, variances: Variances | np.ndarray) -> Array:
        """The same as calling it, but compiled."""
        return _apply(self, observed, variances)


@eqx.filter_jit
def _apply(filter: AbstractFilter, observed: Any, variances: Any) -> Estimates:
    return filter(observed, variances)


def per_sample(values: Variances, like: Array) -> Array:
    """Lines one value for each sample up with the first axis of `like`."""
    return values.reshape(-1, *[1] * (like.ndim - 1))


def along(values: Pairs, matrix: Matrix, axis: int) -> Pairs:
    """Multiplies one axis by a complex matrix, without moving any axis."""
    before, length, after = values.shape[:axis], values.shape[axis], values.shape[axis + 1 :]
    shape = (*before, matrix.shape[1], *after)
    if prod(after) == 2:
        return pairs.matmul(values.reshape(-1, length, 2), matrix).reshape(shape)
    both = jnp.concatenate([values, pairs.turned(values)], axis).reshape(
        -1, 2 * length, prod(after)
    )
    wide = jnp.concatenate([matrix[..., 0], matrix[..., 1]]).T
    return pairs.exact_matmul(jnp.broadcast_to(wide, (len(both), *wide.shape)), both).reshape(shape)


def transform(values: Pairs, matrices: Sequence[Matrix]) -> Pairs:
    """Multiplies each axis after the first by its matrix."""
    for axis in _cheapest_order(matrices):
        values = along(values, matrices[axis], axis + 1)
    return values


def transform_flops(matrices: Sequence[Matrix]) -> int:
    shape, flops = [matrix.shape[0] for matrix in matrices], 0
    for axis in _cheapest_order(matrices):
        flops += 8 * prod(shape) * matrices[axis].shape[1]
        shape[axis] = matrices[axis].shape[1]
    return flops


def _cheapest_order(matrices: Sequence[Matrix]) -> list[int]:
    """By an exchange argument, products go in order of 1/inputs − 1/outputs."""
    growths = [1 / matrix.shape[0] - 1 / matrix.shape[1] for matrix in matrices]
    return sorted(range(len(matrices)), key=growths.__getitem__)
