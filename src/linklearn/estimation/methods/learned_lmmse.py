"""LMMSE under a prior that a small network predicts for each sample."""

from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import pydantic
from jaxtyping import Array, Float

from linklearn.core.model import stored
from linklearn.core.task import Plan
from linklearn.core.units import from_db
from linklearn.estimation.data import Data
from linklearn.estimation.filters import AbstractFilter, Estimates, Observed, Variances, per_sample
from linklearn.estimation.method import Training
from linklearn.estimation.methods.lmmse import Lmmse
from linklearn.estimation.pilots import Layout
from linklearn.estimation.scoring import told_the_variance
from linklearn.estimation.spectral.dictionary import Dictionary, angle_plane, unambiguous_delays
from linklearn.estimation.spectral.filter import Spectral, untrained_priors
from linklearn.estimation.trained import AbstractTrained
from linklearn.learning.layers import count_parameters
from linklearn.learning.training import LearningRate


@stored("blend")
class Blend(AbstractFilter):
    """A weighted mean of two filters. The first one's share is linear in dB between the SNRs."""

    first: AbstractFilter
    second: AbstractFilter
    snr_db: tuple[float, ...]
    shares: Float[Array | np.ndarray, " snr"]

    def __call__(self, observed: Observed, variances: Variances) -> Estimates:
        snr_db = -10 * jnp.log10(variances)
        share = jnp.full_like(variances, self.shares[0])
        for point, (low, high) in enumerate(pairwise(self.snr_db)):
            rise = self.shares[point + 1] - self.shares[point]
            share += rise * jnp.clip((snr_db - low) / (high - low), 0, 1)
        second = self.second(observed, variances)
        return second + per_sample(share, second) * (self.first(observed, variances) - second)

    @property
    def num_parameters(self) -> int:
        """The trained ones. The second filter is a fixed statistic of the data."""
        return self.first.num_parameters

    @property
    def flops(self) -> int:
        return self.first.flops + self.second.flops


class LearnedLmmse(AbstractTrained):
    """Predicts each sample's power over angle and delay, and solves the LMMSE problem under it.

    Training runs through the solve. Where plain `lmmse` knows something that such a prior cannot
    hold, as on measured channels, the two are blended in shares tuned on validation data.

    Attributes:
        stages: Rounds of predicting and solving.
        iterations: Of conjugate gradients, in each stage.
        hidden: The width of each stage's network.
    """

    knows = "the training channels, the geometry of the grid, and the noise variance"

    stages: int = pydantic.Field(2, ge=1, le=12)
    iterations: int = pydantic.Field(5, ge=1, le=32)
    hidden: int = pydantic.Field(12, ge=1, le=256)
    learning_rate: LearningRate = 0.02

    def schedule(self, layout: Layout, num_samples: int) -> tuple[int, int]:
        """Up to a dozen passes over the data, within a few minutes of work."""
        atoms = _atoms(layout)
        batch_size = 32 if atoms <= 512 else 8 if atoms <= 8192 else 4 if atoms <= 2**17 else 1
        affordable = min(500_000_000 // atoms, 12 * num_samples) // batch_size
        return int(np.clip(round(affordable, -2), 500, 3000 if atoms > 256 else 10_000)), batch_size

    def plan(self, layout: Layout) -> Plan:
        parameters = count_parameters(untrained_priors(layout, self.stages, self.hidden, 0))
        held = self.stages * (2 * self.hidden + 12 * self.iterations)
        return Plan(parameters, memory_bytes=4 * held * _atoms(layout) * (self.batch_size or 1))

    def untrained(self, training: Training) -> Spectral:
        layout, stationary = training.layout, training.data.source.stationary
        return Spectral(
            untrained_priors(layout, self.stages, self.hidden, training.seed),
            Dictionary.fit(training.statistics, layout, stationary=stationary),
            self.iterations,
        )

    def fit(self, training: Training) -> AbstractFilter:
        learned, linear = super().fit(training), Lmmse().fit(training)
        shares = training.choose("shares", lambda data: _shares(learned, linear, data, training))
        if shares.min() > 0.9:  # a blend would gain less than 1% of the gap between them
            return learned
        spelt = ", ".join(f"{share:.0%}" for share in shares)
        training.notes.append(
            f"It is blended with plain LMMSE. Its network's share at each SNR is {spelt}."
        )
        return Blend(learned, linear, training.snr_db, shares.astype(np.float32))


def _atoms(layout: Layout) -> int:
    """About how many there will be."""
    rows, columns = angle_plane(layout)
    delays = unambiguous_delays(layout)
    return rows * columns * min(len(layout.symbols), 4) * delays


def _shares(
    first: AbstractFilter, second: AbstractFilter, data: Data, training: Training
) -> np.ndarray:
    """The share of `first` that gives the least squared error, at each SNR."""
    sums = np.zeros((len(training.snr_db), 2))
    for batch in data.batches():
        for point, variance in enumerate(from_db(np.negative(training.snr_db))):
            one, other = (told_the_variance(each)(batch, variance) for each in (first, second))
            sums[point] += np.asarray(_products(one, other, batch.truth))[: batch.count].sum(axis=0)
    return np.clip(sums[:, 0] / (sums[:, 1] + 1e-30), 0, 1)


@jax.jit
def _products(first: Estimates, second: Estimates, truth: Estimates) -> Float[Array, "sample 2"]:
    gap, miss = ((each - second).reshape(len(truth), -1) for each in (first, truth))
    return jnp.stack([(gap * miss).sum(axis=1), (gap * gap).sum(axis=1)], axis=1)
