"""Raw scores, kept in a form that can be resampled and paired."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from linklearn.core.units import to_db

Point = Mapping[str, float | str]
"""The condition of a score, such as `{"snr_db": 10}`. Its keys are columns of the results."""


@dataclass(frozen=True)
class Metric:
    """A figure of merit: a ratio of two sums over independent units of test data.

    Attributes:
        name: As in the `metric` column.
        label: As in a sentence or on an axis, without the unit.
        unit: Of values and of their differences. Empty for a pure number.
        lower_is_better: The direction of a win.
        kind: `mean` is the ratio itself, `decibel` is 10·log10 of it, and `rate` is errors over
            trials, which gets a binomial interval.
        negligible: A smaller difference than this is a tie, however certain its sign.
        spelling: The format specification for showing a value.
    """

    name: str
    label: str
    unit: str = ""
    lower_is_better: bool = False
    kind: Literal["mean", "decibel", "rate"] = "mean"
    negligible: float = 0.0
    spelling: str = ".4g"

    @property
    def axis_label(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    def of(self, total: ArrayLike, weight: ArrayLike) -> np.ndarray:
        """The metric's value, given the two sums."""
        ratio = np.divide(total, weight)
        return to_db(ratio) if self.kind == "decibel" else ratio


NMSE = Metric(
    "nmse_db", "NMSE", "dB", lower_is_better=True, kind="decibel", negligible=0.02, spelling=".2f"
)
"""Total squared error over total energy."""

BER = Metric("ber", "bit error rate", lower_is_better=True, kind="rate", spelling=".3g")


@dataclass(frozen=True)
class Score:
    """One metric of one model at one point: `sum(totals) / sum(weights)`.

    A unit is a group or block of samples, independent of the others. Every method of a study must
    give the same units in the same order, since verdicts pair them. A figure that is computed
    exactly has one unit. Keep to a few hundred units, so that memory does not grow with the test.
    """

    metric: str
    totals: Float[np.ndarray, " unit"]
    weights: Float[np.ndarray, " unit"]
    point: Point = field(default_factory=dict)

    @classmethod
    def exact(cls, metric: str, value: float, point: Point | None = None) -> Self:
        """A figure without sampling error."""
        return cls(metric, np.array([float(value)]), np.ones(1), point or {})

    @classmethod
    def summed(
        cls, metric: str, totals: np.ndarray, weights: np.ndarray, units: np.ndarray, point: Point
    ) -> Self:
        """From one total and one weight for each sample, and the unit that it belongs to."""
        return cls(metric, np.bincount(units, totals), np.bincount(units, weights), point)


def joined(folds: Sequence[Sequence[Score]]) -> list[Score]:
    """The scores of a cross-validation. Every fold lists the same metrics and points in order."""
    return [
        replace(
            same[0],
            totals=np.concatenate([score.totals for score in same]),
            weights=np.concatenate([score.weights for score in same]),
        )
        for same in zip(*folds, strict=True)
    ]


@dataclass(frozen=True)
class Curve:
    """A metric along an axis such as the training step, the layer or the episode."""

    metric: str
    axis: str
    steps: Float[np.ndarray, " step"]
    values: Float[np.ndarray, " step"]
    point: Point = field(default_factory=dict)
