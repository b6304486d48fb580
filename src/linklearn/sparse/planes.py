"""Real and complex arrays in one real form, so that each solver is written once.

Outside the solvers, the last axis holds the *parts* of a value: one if it is real, and the pair
(real, imaginary) if it is complex. Inside them that axis comes first and holds *planes*, because a
CPU vectorises along the last axis.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Inexact

from linklearn.learning.pairs import exact_matmul, from_pairs, to_pairs

Planes = Float[Array, "part sample entry"]
Operator = Float[Array | np.ndarray, "part inputs outputs"]
"""A matrix that multiplies rows from the right."""


def to_parts(values: np.ndarray) -> Float[np.ndarray, "*shape part"]:
    return (
        to_pairs(values) if np.iscomplexobj(values) else np.asarray(values, np.float32)[..., None]
    )


def from_parts(parts: Float[Array | np.ndarray, "*shape part"]) -> Inexact[np.ndarray, "*shape"]:
    return from_pairs(parts) if parts.shape[-1] == 2 else np.asarray(parts)[..., 0]


def to_planes(values: np.ndarray) -> Float[Array, "part *shape"]:
    return jnp.asarray(np.moveaxis(to_parts(values), -1, 0))


def to_operator(matrix: Inexact[np.ndarray, "outputs inputs"]) -> Operator:
    """The operator that takes each row x to `matrix @ x`."""
    return to_planes(matrix.T)


def times(rows: Planes | Operator, operator: Operator) -> Planes:
    stacked = rows.reshape(-1, rows.shape[-1])
    products = [exact_matmul(stacked, plane).reshape(*rows.shape[:2], -1) for plane in operator]
    if len(products) == 1:
        return products[0]
    by_real, by_imaginary = products
    return by_real + jnp.stack([-by_imaginary[1], by_imaginary[0]])


def energy(values: Float[Array, "part *shape"]) -> Float[Array, "*shape"]:
    """|values|²."""
    return sum((plane**2 for plane in values[1:]), values[0] ** 2)
