"""Least squares at the pilots, joined by straight lines."""

from typing import Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from linklearn.core.method import Role
from linklearn.core.model import stored
from linklearn.estimation.filters import AbstractFilter, Estimates, Observed, Variances
from linklearn.estimation.method import AbstractEstimation, Training
from linklearn.estimation.pilots import Layout


@stored("interpolation")
class Interpolation(AbstractFilter):
    """For each subcarrier and then each symbol: the pilot before it, and the next one's weight."""

    before: tuple[Int[Array | np.ndarray, " element"], ...]
    weights: tuple[Float[Array | np.ndarray, " element"], ...]
    cost: int

    @classmethod
    def between(cls, layout: Layout) -> Self:
        symbols = layout.axes.num_symbols
        lines = (
            _line(layout.frequencies, np.array(layout.axes.indices)),
            _line(np.array(layout.symbols), np.arange(symbols)),
        )
        before, weights = zip(*lines, strict=True)
        return cls(before, weights, 6 * (layout.axes.size - layout.size))

    def __call__(self, observed: Observed, variances: Variances) -> Estimates:
        for axis, before, weights in zip((3, 2), self.before, self.weights, strict=True):
            first = jnp.take(observed, before, axis, mode="clip")
            second = jnp.take(observed, before + 1, axis, mode="clip")
            weights = weights.reshape([-1 if other == axis else 1 for other in range(5)])
            observed = first + weights * (second - first)
        return observed

    @property
    def num_parameters(self) -> int:
        return 0

    @property
    def flops(self) -> int:
        return self.cost


def _line(pilots: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    before = np.clip(np.searchsorted(pilots, places, "right") - 1, 0, max(len(pilots) - 2, 0))
    gaps = np.diff(pilots, append=np.inf)
    return before.astype(np.int32), ((places - pilots[before]) / gaps[before]).astype(np.float32)


class Ls(AbstractEstimation):
    """Linear interpolation between the pilots, and linear extrapolation beyond them."""

    role = Role.BASELINE
    knows = "nothing"

    def fit(self, training: Training) -> AbstractFilter:
        return Interpolation.between(training.layout)
