"""What the server and all its clients agree on. It holds no channels."""

from dataclasses import dataclass, replace
from typing import Any, Self

import equinox as eqx
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from linklearn.channels.base import Source
from linklearn.channels.draws import Grids
from linklearn.channels.noise import Noise
from linklearn.core.seeds import derive_seed
from linklearn.estimation.data import Data
from linklearn.estimation.filters import AbstractFilter
from linklearn.estimation.method import Training
from linklearn.estimation.methods.mlp import Mlp
from linklearn.estimation.pilots import Layout
from linklearn.estimation.statistics import Statistics
from linklearn.estimation.trained import AbstractTrained, AbstractTrainedFilter, Objective
from linklearn.federated.messages import Message, Vector
from linklearn.federated.summaries import statistics_from, summarise
from linklearn.federated.trainer import Optimiser, Packing, Trainer
from linklearn.learning.compilation import on_device

Channels = Float[np.ndarray, "sample antenna symbol subcarrier 2"]


@dataclass(frozen=True)
class Setup:
    """`FederatedTask` describes most of the fields. Every default is filled in.

    Attributes:
        counts: Each client's training samples.
        power: The mean power of all clients' channels, in the user's units.
    """

    layout: Layout
    noise: Noise
    snr_db: tuple[float, ...]
    estimator: AbstractTrained
    counts: Int[np.ndarray, " client"]
    per_round: int
    dropout: float
    rounds: int
    local_steps: int
    stationary: bool
    power: float

    @property
    def num_clients(self) -> int:
        return len(self.counts)

    @property
    def shares(self) -> Float[np.ndarray, " client"]:
        return self.counts / self.counts.sum()

    @property
    def total_steps(self) -> int:
        """Of all clients together, in one federated training."""
        return self.rounds * self.per_round * self.local_steps

    @property
    def num_parameters(self) -> int:
        return self.estimator.plan(self.layout).parameters or 0

    def data(self, channels: Channels, seed: int = 0) -> Data:
        """An array in the form that the estimation task's code reads."""
        source = Source(
            "the clients",
            self.layout.axes,
            lambda rows, _: Grids(channels[rows]),
            power=self.power,
            stationary=self.stationary,
        )
        return Data(source, self.layout, self.noise, np.arange(len(channels)), seed)

    def summary(self, channels: Channels | None) -> Message:
        """What a client tells of its channels before the rounds. Without any, one of that form."""
        if isinstance(self.estimator, Mlp):
            return {}
        if channels is None:
            return summarise(statistics_from({}, self.layout), self.layout)
        return summarise(Statistics.of(self.data(channels)), self.layout)

    def training(self, summary: Message, seed: int) -> Training:
        """A fit that knows only a summary of the channels."""
        nothing = self.data(np.zeros((0, *self.layout.axes.shape, 2), np.float32))
        training = Training(nothing, None, self.snr_db, derive_seed(seed, "weights"))
        training.statistics = statistics_from(summary, self.layout)
        return training

    def untrained(self, summary: Message, seed: int) -> AbstractTrainedFilter:
        return self.estimator.untrained(self.training(summary, seed))

    def trainer(
        self, filter: AbstractTrainedFilter, pool: Array | Channels, optimiser: Optimiser = "adam"
    ) -> Trainer:
        """For any run of the rows of `pool`."""
        assert self.estimator.batch_size
        few = self.data(np.zeros((2, *pool.shape[1:]), np.float32))
        objective = Objective.create(filter, few, self.snr_db, self.estimator.batch_size)
        return Trainer(_OnRows(replace(objective, pool=Grids(pool))), filter.weights, optimiser)


def finished(filter: AbstractTrainedFilter, weights: Vector) -> AbstractFilter:
    """The filter with these weights, in the form that is applied and saved."""
    unpacked = Packing.of(filter.weights).unpack(weights)
    return on_device(filter.with_weights(unpacked).finished())


class _Window(Grids):
    """Grids whose rows count from `start`."""

    start: Array | int

    def select(self, rows: Any) -> Self:
        return replace(self, values=self.values[self.start + rows], start=0)


class _OnRows(eqx.Module):
    """The estimation task's loss on one client's rows."""

    objective: Objective

    def __call__(self, weights: Any, key: PRNGKeyArray, rows: Int[Array, "2"]) -> Float[Array, ""]:
        window = _Window(self.objective.pool.at(), rows[0])
        return replace(self.objective, pool=window, count=rows[1])(weights, key)
