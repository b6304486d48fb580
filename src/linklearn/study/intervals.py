"""95% intervals of scores, and of paired differences between them.

Two spreads enter: over the units of the test data, by the bootstrap, and over the seeds. Each
standard error is widened by Student's t for its own count, which matters with few groups or seeds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import special

from linklearn.core.scores import Metric, Score

_RESAMPLES = 2000


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def pooled(metric: Metric, by_seed: Sequence[Score]) -> float:
    """The metric over all seeds."""
    totals = sum(score.totals.sum(dtype=float) for score in by_seed)
    return float(metric.of(totals, sum(score.weights.sum(dtype=float) for score in by_seed)))


def interval(metric: Metric, by_seed: Sequence[Score]) -> Interval:
    """An error rate gets at least the exact binomial interval."""
    spread = _Spread.of(metric, by_seed)
    if metric.kind != "rate":
        return spread.interval()
    errors = sum(score.totals.sum() for score in by_seed)
    trials = sum(score.weights.sum() for score in by_seed)
    value, low, high = spread.interval()
    if errors > 0:
        low = min(low, special.betaincinv(errors, trials - errors + 1, 0.025))
    if errors < trials:
        high = max(high, special.betaincinv(errors + 1, trials - errors, 0.975))
    return Interval(value, float(max(low, 0)), float(min(high, 1)))


def difference(metric: Metric, first: Sequence[Score], second: Sequence[Score]) -> Interval:
    """`first` minus `second`, paired by seed and by unit."""
    one, other = _Spread.of(metric, first), _Spread.of(metric, second)
    return _Spread(
        one.value - other.value,
        one.by_seed - other.by_seed,
        one.resampled - other.resampled,
        max(one.num_units, other.num_units),
    ).interval()


def half_width(spread: np.ndarray | float, count: np.ndarray | int) -> np.ndarray:
    """Of the interval for the mean of `count` values with this standard deviation (ddof 0)."""
    freedom = np.maximum(np.subtract(count, 1), 1)
    return special.stdtrit(freedom, 0.975) * spread / np.sqrt(freedom)


@dataclass(frozen=True)
class _Spread:
    value: float
    by_seed: Float[np.ndarray, " seed"]
    resampled: Float[np.ndarray, " resample"]
    num_units: int

    @classmethod
    def of(cls, metric: Metric, by_seed: Sequence[Score]) -> "_Spread":
        totals = np.array([score.totals for score in by_seed], dtype=float)
        weights = np.array([score.weights for score in by_seed], dtype=float)
        counts = _resampling_counts(totals.shape[1])
        # A resample of nothing but silent units, such as signals that are all zero, has no ratio.
        if not (unit_weights := weights.sum(axis=0)).all():
            counts = counts[counts @ unit_weights > 0]
        return cls(
            pooled(metric, by_seed),
            metric.of(totals.sum(axis=1), weights.sum(axis=1)),
            metric.of(counts @ totals.sum(axis=0), counts @ unit_weights),
            totals.shape[1],
        )

    def interval(self) -> Interval:
        over_units = half_width(_spread(self.resampled) * self.num_units**0.5, self.num_units)
        over_seeds = half_width(_spread(self.by_seed), len(self.by_seed))
        half = float(np.hypot(over_units, over_seeds))
        return Interval(self.value, self.value - half, self.value + half)


def _spread(values: np.ndarray) -> float:
    # Centring on one value first makes the spread of equal values exactly zero.
    return float(np.std(values - values[0]))


@lru_cache(maxsize=4)
def _resampling_counts(num_units: int) -> Float[np.ndarray, "resample unit"]:
    """How often each resample holds each unit. Every method gets these, which pairs them."""
    chances = np.full(num_units, 1 / num_units)
    return np.random.default_rng(0).multinomial(num_units, chances, _RESAMPLES).astype(float)
