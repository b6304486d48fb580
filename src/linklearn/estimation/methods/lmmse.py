"""The linear estimator of least mean squared error, from the training covariance."""

from collections.abc import Sequence
from math import prod
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from linklearn.core.method import Role
from linklearn.core.model import stored
from linklearn.core.task import Plan
from linklearn.estimation.filters import (
    AbstractFilter,
    Estimates,
    Matrix,
    Observed,
    Variances,
    per_sample,
    transform,
    transform_flops,
)
from linklearn.estimation.method import AbstractEstimation, Training
from linklearn.estimation.pilots import Layout
from linklearn.estimation.statistics import Modes, joint_covariance
from linklearn.learning import pairs

_NEGLIGIBLE = 1e-7  # single precision resolves no weaker mode


@stored("wiener")
class Wiener(AbstractFilter):
    """Shrinks each eigenmode at the pilots by λ / (λ + σ²), and extends it over the grid.

    There is one basis for the whole grid, or one for each of its axes.
    """

    bases: tuple[Matrix, ...]
    powers: Float[Array | np.ndarray, "*mode"]
    extensions: tuple[Matrix, ...]
    shape: tuple[int, int, int]

    @classmethod
    def of(cls, modes: Sequence[Modes], powers: np.ndarray, layout: Layout) -> Self:
        bases = tuple(pairs.to_pairs(each.basis) for each in modes)
        extensions = tuple(pairs.to_pairs(each.extension) for each in modes)
        return cls(bases, powers.astype(np.float32), extensions, layout.axes.shape)

    @classmethod
    def joint(cls, covariance: np.ndarray, layout: Layout) -> Self:
        """Exact for the given covariance between the pilots and the grid."""
        modes = Modes.of(covariance, layout.flat_index).above(_NEGLIGIBLE)
        return cls.of([modes], modes.powers, layout)

    def __call__(self, observed: Observed, variances: Variances) -> Estimates:
        observed = observed.reshape(-1, *(len(basis) for basis in self.bases), 2)
        coefficients = transform(observed, self.bases)
        powers = self.powers[None, ..., None]
        coefficients *= powers / (powers + per_sample(variances, coefficients))
        return transform(coefficients, self.extensions).reshape(-1, *self.shape, 2)

    @property
    def num_parameters(self) -> int:
        return self.powers.size + sum(matrix.size for matrix in self.extensions)

    @property
    def flops(self) -> int:
        factored = transform_flops(self.bases) + transform_flops(self.extensions)
        dense = 8 * prod(len(basis) for basis in self.bases) * prod(self.shape)
        return min(factored + 2 * self.powers.size, dense)


def fits_jointly(layout: Layout) -> bool:
    return layout.size <= 1024 and layout.size * layout.axes.size <= 2**22


class Lmmse(AbstractEstimation):
    """ĥ = R_hp · (R_pp + σ²I)⁻¹ · y, which no method can beat on one fixed Gaussian channel.

    It is exact and joint up to 1,024 pilots. On larger grids it takes eigenvectors axis by axis,
    and measures the power of every combination of them, so it still filters over all three.
    """

    role = Role.BASELINE
    knows = "the covariance of the training channels, and the noise variance"

    def plan(self, layout: Layout) -> Plan:
        by_axis = sum(np.multiply(layout.shape, layout.axes.shape).tolist())
        entries = layout.size * layout.axes.size if fits_jointly(layout) else by_axis
        return Plan(parameters=layout.size + 2 * entries, memory_bytes=64 * entries)

    def fit(self, training: Training) -> Wiener:
        layout = training.layout
        if fits_jointly(layout):
            return Wiener.joint(joint_covariance(training.data), layout)
        modes = [each.above(_NEGLIGIBLE) for each in training.statistics.modes(layout)]
        bases = jax.device_put([pairs.to_pairs(each.basis) for each in modes])
        powers = sum(
            np.asarray(_powers(batch.clean, bases))[: batch.count].sum(axis=0, dtype=float)
            for batch in training.data.batches()
        )
        return Wiener.of(modes, np.divide(powers, len(training.data)), layout)


@jax.jit
def _powers(pilots: Observed, bases: Sequence[Matrix]) -> Array:
    return jnp.square(transform(pilots, bases)).sum(axis=-1)
