"""What the estimators that learn by gradient descent share: options, loss and training."""

from abc import abstractmethod
from math import gcd
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from linklearn.channels.draws import AbstractDraws
from linklearn.channels.noise import Noise
from linklearn.core.method import Role
from linklearn.core.scores import NMSE, Curve
from linklearn.estimation.data import Data
from linklearn.estimation.filters import AbstractFilter, per_sample
from linklearn.estimation.method import AbstractEstimation, Training
from linklearn.estimation.pilots import Layout, as_index
from linklearn.estimation.scoring import mean_nmse_db
from linklearn.learning import pairs
from linklearn.learning.compilation import on_device
from linklearn.learning.layers import count_parameters
from linklearn.learning.training import BatchSize, LearningRate, Steps, train

Targets = tuple[tuple[int, ...], tuple[int, ...]]
"""The symbols and subcarriers on which the loss is taken."""

_CHECKS = 10
_SNR_MARGIN_DB = 2


def snr_range_db(snr_db: tuple[float, ...]) -> tuple[float, float]:
    """The SNRs to train at: those of the study, and a little beyond where there are several."""
    margin_db = _SNR_MARGIN_DB * (len(snr_db) > 1)
    return snr_db[0] - margin_db, snr_db[-1] + margin_db


class AbstractTrainedFilter(AbstractFilter):
    """A filter of which `weights` is trained, and the rest is fixed."""

    weights: eqx.AbstractVar[Any]

    @property
    def num_parameters(self) -> int:
        return count_parameters(self.weights)

    def with_weights(self, weights: Any) -> Self:
        return eqx.tree_at(lambda filter: filter.weights, self, weights)

    def finished(self) -> AbstractFilter:
        """The form that is applied and saved."""
        return self

    def for_training(self, layout: Layout) -> tuple[Self, Targets]:
        """The filter, cut down to the part of the grid that is enough to train it."""
        _, symbols, subcarriers = layout.axes.shape
        return self, (tuple(range(symbols)), tuple(range(subcarriers)))


class Objective(eqx.Module):
    """The log of the squared error, on fresh noise at SNRs that cover the study's.

    The log is taken within each quarter of the SNR range, so that each counts alike.

    Attributes:
        count: How many rows at the start of `pool` to draw from.
    """

    filter: AbstractTrainedFilter
    pool: AbstractDraws
    count: Array | np.ndarray
    snr_range_db: Float[Array | np.ndarray, "2"]
    layout: Layout = eqx.field(static=True)
    targets: Targets = eqx.field(static=True)
    noise: Noise = eqx.field(static=True)
    batch_size: int = eqx.field(static=True)

    @classmethod
    def create(
        cls, filter: AbstractTrainedFilter, data: Data, snr_db: tuple[float, ...], batch_size: int
    ) -> "Objective":
        range_db = np.array(snr_range_db(snr_db), np.float32)
        filter, targets = filter.for_training(data.layout)
        pool, count = data.pool()
        arrays = on_device((filter, pool, np.array(count, np.int32), range_db))
        return cls(*arrays, data.layout, targets, data.noise, batch_size)

    def __call__(self, weights: Any, key: PRNGKeyArray) -> Float[Array, ""]:
        key, noise_key = jax.random.split(key)
        picks, turns, places = jax.random.uniform(key, (3, self.batch_size))
        draws = self.pool.select(jnp.minimum(picks * self.count, self.count - 1).astype(int))
        # No receiver controls the common phase, so turning it makes new data from old.
        rotation = pairs.phasors(turns)[:, None, None, None]
        clean = pairs.multiply(draws.at(*self.layout.index), rotation)
        truth = pairs.multiply(draws.at(*map(as_index, self.targets)), rotation)

        low_db, high_db = self.snr_range_db
        shares = (np.arange(self.batch_size) + places) / self.batch_size
        variances = 10 ** (-(low_db + shares * (high_db - low_db)) / 10)
        noise = self.noise.draw(noise_key, clean.shape[:-1])
        observed = clean + per_sample(jnp.sqrt(variances), clean) * noise
        errors = jnp.square(self.filter.with_weights(weights)(observed, variances) - truth)
        return jnp.log(errors.reshape(gcd(self.batch_size, 4), -1).mean(axis=1)).mean()


class AbstractTrained(AbstractEstimation):
    """A method trained with Adam, which keeps the weights that do best on validation data.

    Attributes:
        steps: Of Adam. By default, as many as suit the size of the grid.
        batch_size: Samples in each step. The default also depends on the grid.
    """

    role = Role.LEARNED
    stepwise: ClassVar[bool] = False

    steps: Steps | None = None
    batch_size: BatchSize | None = None
    learning_rate: LearningRate

    @abstractmethod
    def untrained(self, training: Training) -> AbstractTrainedFilter: ...

    @abstractmethod
    def schedule(self, layout: Layout, num_samples: int) -> tuple[int, int]:
        """The default number of steps and batch size."""

    def completed(self, layout: Layout, num_samples: int) -> Self:
        steps, batch_size = self.schedule(layout, num_samples)
        filled = {"steps": self.steps or steps, "batch_size": self.batch_size or batch_size}
        return self.model_copy(update=filled)

    def fit(self, training: Training) -> AbstractFilter:
        assert self.steps and self.batch_size, "the method must be completed first"  # noqa: PT018
        filter = on_device(self.untrained(training))
        refit = training.validation is None
        # Checking on all of the validation data could take longer than the training.
        affordable = self.steps * self.batch_size // (5 * _CHECKS * len(training.snr_db))
        checked = (training.validation or training.data).at_most(max(32, affordable))
        trained = train(
            filter.weights,
            Objective.create(filter, training.data, training.snr_db, self.batch_size),
            lambda weights: mean_nmse_db(filter.with_weights(weights), checked, training.snr_db),
            steps=max(1, int(training.settled["steps"])) if refit else self.steps,
            learning_rate=self.learning_rate,
            seed=training.seed,
            checks=1 if refit else _CHECKS,
            keep_best=not refit,
            stepwise=self.stepwise,
        )
        training.chosen["steps"] = trained.steps[np.argmin(trained.losses)]
        training.curves.append(Curve(NMSE.name, "step", trained.steps, trained.losses))
        return filter.with_weights(trained.parameters).finished()
