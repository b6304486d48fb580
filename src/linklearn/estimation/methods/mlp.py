"""A dense network from the pilots to the grid."""

from typing import Annotated

import numpy as np
import pydantic

from linklearn.core.errors import MethodSkipped
from linklearn.core.model import stored
from linklearn.core.options import Several
from linklearn.core.task import Plan
from linklearn.estimation.filters import Estimates, Observed, Variances
from linklearn.estimation.method import Training
from linklearn.estimation.pilots import Layout
from linklearn.estimation.trained import AbstractTrained, AbstractTrainedFilter
from linklearn.learning.layers import Network, network_parameters
from linklearn.learning.training import LearningRate

_MAX_PARAMETERS = 20_000_000


@stored("dense")
class Dense(AbstractTrainedFilter):
    """It reads and writes real and imaginary parts side by side."""

    weights: Network
    shape: tuple[int, int, int]

    def __call__(self, observed: Observed, variances: Variances) -> Estimates:
        inputs = observed.reshape(-1, len(self.weights.weights[0]))
        return self.weights(inputs).reshape(-1, *self.shape, 2)

    @property
    def flops(self) -> int:
        return self.weights.flops


class Mlp(AbstractTrained):
    """ReLU layers that assume nothing about the channel or the noise.

    Attributes:
        hidden: The widths of the hidden layers. With none, the model is linear.
    """

    knows = "the training channels, but not the noise variance"

    hidden: Several[Annotated[int, pydantic.Field(ge=1, le=65_536)]] = pydantic.Field(
        (256, 128), max_length=32
    )
    learning_rate: LearningRate = 0.003

    def widths(self, layout: Layout) -> tuple[int, ...]:
        return 2 * layout.size, *self.hidden, 2 * layout.axes.size

    def schedule(self, layout: Layout, num_samples: int) -> tuple[int, int]:
        affordable = 600_000_000 // network_parameters(self.widths(layout))
        return int(np.clip(min(affordable, num_samples), 1000, 8000)), 64

    def plan(self, layout: Layout) -> Plan:
        if (parameters := network_parameters(self.widths(layout))) > _MAX_PARAMETERS:
            raise MethodSkipped(
                f"on this grid it would have {parameters:,} parameters, and the limit is "
                f"{_MAX_PARAMETERS:,}"
            )
        return Plan(parameters, memory_bytes=20 * parameters)

    def untrained(self, training: Training) -> Dense:
        network = Network.create(self.widths(training.layout), training.seed, output_gain=0.1)
        return Dense(network, training.layout.axes.shape)
