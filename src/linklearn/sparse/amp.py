"""`amp`: approximate message passing with a soft threshold (Donoho, Maleki and Montanari, 2009).

    v ← y − A·x + b·v,    x ← soft(x + Aᴴ·v, α·rms(v))

The Onsager term b·v keeps the error Gaussian, but only for matrices with independent entries.
"""

from collections.abc import Callable
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from linklearn.core.model import stored
from linklearn.sparse.iteration import AbstractIteration, PerLayer, Unrolled
from linklearn.sparse.method import AbstractBaseline, AbstractLayered
from linklearn.sparse.planes import Operator, Planes, energy, times, to_operator
from linklearn.sparse.signals import Data
from linklearn.sparse.thresholding import soft_threshold

_State = tuple[Planes, Planes, Float[Array, "sample 1"]]


@stored("amp")
class MessagePassing(AbstractIteration):
    """The iterations, one for each factor.

    Attributes:
        factors: α, the threshold over the residual's root mean square.
    """

    matrix: Operator
    adjoint: Operator
    factors: PerLayer

    def unroll(self, measured: Planes) -> Unrolled:
        parts, unknowns, measurements = self.matrix.shape

        def layer(state: _State, factor: Array | np.ndarray) -> tuple[_State, Planes]:
            estimate, residual, onsager = state
            residual = measured - times(estimate, self.matrix) + onsager * residual
            threshold = factor * jnp.sqrt(energy(residual).mean(axis=1, keepdims=True) + 1e-30)
            estimate = soft_threshold(estimate + times(residual, self.adjoint), threshold)
            magnitude = jnp.sqrt(energy(estimate))
            # A complex threshold has slope 1 along the radius, and less across it.
            slope = 1 - (parts - 1) / 2 * threshold / (magnitude + threshold)
            onsager = jnp.where(magnitude > 0, slope, 0).sum(axis=1, keepdims=True) / measurements
            return (estimate, residual, onsager), estimate

        samples = measured.shape[1]
        start = jnp.zeros((parts, samples, unknowns)), measured, jnp.zeros((samples, 1))
        (last, _, _), estimates = jax.lax.scan(layer, start, self.factors)
        return last, estimates

    @property
    def layers(self) -> int:
        return len(self.factors)

    @property
    def flops(self) -> int:
        parts, unknowns, measurements = self.matrix.shape
        return self.layers * parts * (4 * self.matrix.size + 10 * unknowns + 5 * measurements)


class Amp(AbstractBaseline, AbstractLayered):
    setting: ClassVar[str] = "threshold, in deviations of the residual"
    span: ClassVar[tuple[float, float]] = (0.5, 3.0)

    def family(self, data: Data, snr_db: float) -> Callable[[float], MessagePassing]:
        operators = to_operator(data.matrix), to_operator(data.matrix.conj().T)
        return lambda factor: MessagePassing(*operators, np.full(self.depth, factor, np.float32))
