"""Scores an estimator on streamed data, in memory that does not grow with it."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from linklearn.core.progress import track
from linklearn.core.scores import BER, NMSE, Score
from linklearn.core.units import from_db, to_db
from linklearn.estimation.data import Batch, Data
from linklearn.estimation.filters import AbstractFilter, Estimates
from linklearn.estimation.link import Link

Estimate = Callable[[Batch, float], Estimates]
"""Gives the estimates of a batch at a noise variance."""


def told_the_variance(filter: AbstractFilter) -> Estimate:
    def estimate(batch: Batch, variance: float) -> Estimates:
        variances = np.full(len(batch.rows), variance, np.float32)
        return filter.apply(batch.observed(variance), variances)

    return estimate


def score(
    estimate: Estimate, data: Data, snr_db: Sequence[float], link: Link | None = None
) -> list[Score]:
    """NMSE at each SNR, and then the bit error rates of a link. All SNRs scale the same noise."""
    num_units = data.num_units
    errors, bit_errors = np.zeros((2, len(snr_db), num_units))
    energy, samples = np.zeros((2, num_units))

    def by_unit(values: Array | np.ndarray, batch: Batch) -> np.ndarray:
        return np.bincount(batch.units, np.asarray(values)[: batch.count], num_units)

    steps = track(range(-(-len(data) // data.layout.axes.batch_size)), "scoring")
    for _, batch in zip(steps, data.batches(), strict=True):
        energy += by_unit(_energies(batch.truth), batch)
        samples += np.bincount(batch.units, minlength=num_units)
        for point, variance in enumerate(from_db(np.negative(snr_db))):
            estimates = estimate(batch, variance)
            errors[point] += by_unit(_errors(estimates, batch.truth), batch)
            if link:
                bit_errors[point] += by_unit(link.errors(estimates, batch, variance, data), batch)

    def scores(metric: str, totals: np.ndarray, weights: np.ndarray) -> list[Score]:
        points = zip(snr_db, totals, strict=True)
        return [Score(metric, total, weights, {"snr_db": snr}) for snr, total in points]

    rates = scores(BER.name, bit_errors, samples * link.bits(data.layout)) if link else []
    return scores(NMSE.name, errors, energy) + rates


def mean_nmse_db(filter: AbstractFilter, data: Data, snr_db: Sequence[float]) -> float:
    """The figure that tuning and early stopping minimise: each SNR counts alike."""
    scores = score(told_the_variance(filter), data, snr_db)
    return float(np.mean([to_db(each.totals.sum() / each.weights.sum()) for each in scores]))


@jax.jit
def _energies(grids: Estimates) -> Float[Array, " sample"]:
    return jnp.square(grids.reshape(len(grids), -1)).sum(axis=1)


@jax.jit
def _errors(estimates: Estimates, truth: Estimates) -> Float[Array, " sample"]:
    return _energies(estimates - truth)
