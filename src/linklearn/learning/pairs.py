"""Complex arithmetic on real arrays whose last axis holds (real, imaginary).

On a CPU, real matrix products run three times faster than complex ones. They also have plain
gradients, and are the only form that exports to ONNX.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float
from numpy.typing import ArrayLike

Pairs = Float[Array, "*shape 2"]


def to_pairs(values: ArrayLike) -> Float[np.ndarray, "*shape 2"]:
    """Single-precision pairs. Contiguous complex64 values are not copied."""
    return np.asarray(values, np.complex64, order="C")[..., None].view(np.float32)


def from_pairs(pairs: Pairs | np.ndarray) -> Complex[np.ndarray, "*shape"]:
    return np.ascontiguousarray(pairs, np.float32).view(np.complex64)[..., 0]


def phasors(turns: Float[Array | np.ndarray, "*shape"]) -> Pairs:
    """exp(j2π · turns)."""
    radians = 2 * jnp.pi * (turns - jnp.round(turns))
    return jnp.stack([jnp.cos(radians), jnp.sin(radians)], axis=-1)


def power(values: Pairs) -> Float[Array, "*shape"]:
    """|values|²."""
    return values[..., 0] ** 2 + values[..., 1] ** 2


def conjugate(values: Pairs) -> Pairs:
    return jnp.stack([values[..., 0], -values[..., 1]], axis=-1)


def turned(values: Pairs | np.ndarray) -> Pairs:
    """j · values."""
    return jnp.stack([-values[..., 1], values[..., 0]], axis=-1)


def multiply(first: Pairs, second: Pairs) -> Pairs:
    a, b, c, d = first[..., 0], first[..., 1], second[..., 0], second[..., 1]
    return jnp.stack([a * c - b * d, a * d + b * c], axis=-1)


def real_form(matrix: Float[Array | np.ndarray, "*batch rows columns 2"]) -> Float[Array, "..."]:
    """The real (2·rows, 2·columns) matrix that multiplies flattened pairs from the right."""
    *batch, rows, columns, _ = matrix.shape
    return jnp.stack([matrix, turned(matrix)], axis=-3).reshape(*batch, 2 * rows, 2 * columns)


def matmul(values: Pairs, matrix: Float[Array | np.ndarray, "*batch rows columns 2"]) -> Pairs:
    """`values @ matrix`, as one real product."""
    product = exact_matmul(values.reshape(*values.shape[:-2], -1), real_form(matrix))
    return product.reshape(*product.shape[:-1], -1, 2)


def exact_matmul(first: Array | np.ndarray, second: Array | np.ndarray) -> Array:
    """A real product in full single precision. A GPU's default keeps only three digits."""
    return jnp.matmul(first, second, precision=jax.lax.Precision.HIGHEST)
