"""The layer of ISTA, FISTA, LISTA and ALISTA:

    x ← soft(x + γ·(W·y − F·x), θ)

ISTA has W = Aᴴ/‖A‖², F = W·A, γ = 1 and θ = λ/‖A‖². The others change some of the four.
"""

from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from linklearn.core.model import stored
from linklearn.sparse.iteration import AbstractIteration, PerLayer, Unrolled
from linklearn.sparse.planes import Operator, Planes, energy, times, to_operator
from linklearn.sparse.signals import Matrix

_LEAST_ENERGY = 1e-20
"""Of an entry that is not zero. The gradient of its phase overflows not far below this."""

_BISECTIONS = 12
_UNROLLED_LAYERS = 16


def soft_threshold(values: Planes, threshold: ArrayLike) -> Planes:
    """Shrinks each magnitude by `threshold`, keeps the phase, and is differentiable at zero."""
    if len(values) == 1:
        return jnp.where(abs(values) > threshold, values - jnp.sign(values) * threshold, 0)
    power = energy(values)
    alive = power > jnp.maximum(jnp.square(threshold), _LEAST_ENERGY)
    return values * jnp.where(alive, 1 - threshold * jax.lax.rsqrt(jnp.where(alive, power, 1)), 0)


@stored("thresholding")
class Thresholding(AbstractIteration):
    """Any number of those layers.

    Attributes:
        encoder: W. With a leading axis, one for each layer.
        feedback: The factors of F, in the order they apply. They have that axis if W has.
        momenta: FISTA's extrapolation before each layer.
        trusted: How many of the largest entries each layer lets pass unshrunk (support selection).
    """

    encoder: Operator
    feedback: tuple[Operator, ...]
    thresholds: PerLayer
    steps: PerLayer | None = None
    momenta: PerLayer | None = None
    trusted: PerLayer | None = None

    @classmethod
    def projecting(cls, matrix: Matrix, encoder: np.ndarray, thresholds: np.ndarray) -> Self:
        """With F = W·A, held as one matrix or as two, whichever is cheaper to apply."""
        measurements, unknowns = matrix.shape
        factors = [encoder @ matrix] if unknowns <= 2 * measurements else [matrix, encoder]
        operators = tuple(map(to_operator, factors))
        return cls(to_operator(encoder), operators, thresholds.astype(np.float32))

    @classmethod
    def ista(cls, matrix: Matrix, penalty: float, layers: int) -> Self:
        """Iterations towards the least ½‖y − Ax‖² + penalty·‖x‖₁."""
        step = 1 / np.linalg.norm(matrix, 2) ** 2
        return cls.projecting(matrix, step * matrix.conj().T, np.full(layers, step * penalty))

    def unroll(self, measured: Planes) -> Unrolled:
        tied = self.encoder.ndim == 3
        matrices = None if tied else (self.encoder, self.feedback)
        settings = (matrices, self.thresholds, self.steps, self.momenta, self.trusted)
        drive = times(measured, self.encoder if tied else self.encoder[0])

        def layer(carry: tuple[Planes, Planes], own: tuple) -> tuple[tuple[Planes, Planes], Planes]:
            (estimate, previous), (matrices, threshold, step, momentum, trusted) = carry, own
            point = estimate if momentum is None else estimate + momentum * (estimate - previous)
            echo = point
            for factor in self.feedback if tied else matrices[1]:
                echo = times(echo, factor)
            descent = (drive if tied else times(measured, matrices[0])) - echo
            shrunk = _shrink(point + _scaled(descent, step), threshold, trusted)
            return (shrunk, estimate), shrunk

        # The first layer starts from zero, so it needs no feedback.
        _, threshold, step, _, trusted = jax.tree.map(lambda array: array[0], settings)
        first = _shrink(_scaled(drive, step), threshold, trusted)
        rest = jax.tree.map(lambda array: array[1:], settings)
        start = first, jnp.zeros_like(first)
        # Unrolled layers train a third faster, but those with a bisection take long to compile.
        unroll = _UNROLLED_LAYERS if self.trusted is None else 1
        (last, _), later = jax.lax.scan(layer, start, rest, unroll=unroll)
        return last, jnp.concatenate([first[None], later])

    @property
    def layers(self) -> int:
        return len(self.thresholds)

    @property
    def flops(self) -> int:
        parts, _, unknowns = self.encoder.shape[-3:]
        copies = 1 if self.encoder.ndim == 3 else self.layers
        feedback = sum(factor.size for factor in self.feedback) // copies * (self.layers - 1)
        per_entry = 5 * parts + (0 if self.trusted is None else 2 * _BISECTIONS)
        return 2 * parts * (self.encoder.size + feedback) + per_entry * unknowns * self.layers


def _scaled(values: Planes, step: Array | None) -> Planes:
    return values if step is None else step * values


def _shrink(values: Planes, threshold: Array, trusted: Array | None) -> Planes:
    if trusted is not None:
        power, floor = jax.lax.stop_gradient((energy(values), threshold**2))
        threshold = jnp.where(power > _level_above(power, floor, trusted), 0, threshold)
    return soft_threshold(values, threshold)


def _level_above(power: Float[Array, "sample entry"], floor: Array, count: Array) -> Array:
    """The least level from `floor` up that at most `count` entries of each row exceed.

    Bisection finds it to a fraction of a percent, several times faster than sorting would.
    """

    def halve(_: Array, ends: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = ends
        middle = jnp.sqrt(low) * jnp.sqrt(high)
        too_many = jnp.sum(power > middle, axis=1, keepdims=True, dtype=power.dtype) > count
        return jnp.where(too_many, middle, low), jnp.where(too_many, high, middle)

    high = jnp.maximum(power.max(axis=1, keepdims=True), floor)
    return jax.lax.fori_loop(0, _BISECTIONS, halve, (jnp.full_like(high, floor), high))[1]
