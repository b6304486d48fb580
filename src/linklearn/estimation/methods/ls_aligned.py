"""Least squares after each sample's bulk delay is taken out."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from linklearn.core.method import Role
from linklearn.core.model import stored
from linklearn.core.task import Plan
from linklearn.estimation.filters import AbstractFilter, Estimates, Observed, Variances
from linklearn.estimation.method import AbstractEstimation, Training
from linklearn.estimation.methods.ls import Interpolation
from linklearn.estimation.pilots import Layout
from linklearn.learning import pairs


@stored("aligned-interpolation")
class AlignedInterpolation(AbstractFilter):
    """Delays are in turns of phase per subcarrier.

    Attributes:
        usual_delay: Pilots give a delay only up to whole turns between them. This settles those.
    """

    interpolation: Interpolation
    layout: Layout
    usual_delay: Float[Array | np.ndarray, ""]

    def __call__(self, observed: Observed, variances: Variances) -> Estimates:
        def turned(values: Array, delays: Array, indices: np.ndarray) -> Array:
            turns = delays[:, None] * indices[None, :].astype(np.float32)
            return pairs.multiply(values, pairs.phasors(turns)[:, None, None])

        pilots = self.layout.frequencies
        gaps = np.diff(pilots)
        gap = np.bincount(gaps).argmax() if len(gaps) else 1
        centred = turned(observed, jnp.reshape(self.usual_delay, 1), pilots)
        products = pairs.multiply(centred[..., :-1, :], pairs.conjugate(centred[..., 1:, :]))
        total = products[..., gaps == gap, :].sum(axis=(1, 2, 3))
        delays = self.usual_delay + jnp.arctan2(total[:, 1], total[:, 0]) / (2 * np.pi * gap)
        flat = self.interpolation(turned(observed, delays, pilots), variances)
        return turned(flat, -delays, np.array(self.layout.axes.indices))

    @property
    def num_parameters(self) -> int:
        return 1

    @property
    def flops(self) -> int:
        return self.interpolation.flops + 14 * self.layout.size + 6 * self.layout.axes.size


class LsAligned(AbstractEstimation):
    """`ls` for captures with a timing offset, whose steep phase ramp defeats interpolation."""

    role = Role.BASELINE
    knows = "the mean delay of the training channels"

    def plan(self, layout: Layout) -> Plan:
        return Plan(parameters=1)

    def fit(self, training: Training) -> AbstractFilter:
        usual_delay = np.array(training.statistics.mean_delay, np.float32)
        layout = training.layout
        return AlignedInterpolation(Interpolation.between(layout), layout, usual_delay)
