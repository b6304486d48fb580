"""One method's outcomes over the seeds, and the tables made from them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from jaxtyping import Float

from linklearn.core.findings import Cost
from linklearn.core.method import Role
from linklearn.core.scores import Curve, Metric, Point, Score
from linklearn.core.task import Outcome
from linklearn.study.intervals import half_width, interval
from linklearn.study.store import Store
from linklearn.study.variants import Variant

PointKey = tuple[tuple[str, float | str], ...]
ScoresByKey = Mapping[tuple[str, PointKey], Sequence[Score]]
"""For each metric's name and point, one score per seed."""


@dataclass(frozen=True)
class Scoresheet:
    """The first outcome holds the exhibits."""

    role: Role
    knows: str
    outcomes: Sequence[Outcome]

    @classmethod
    def read(cls, variant: Variant, seeds: int, store: Store) -> "Scoresheet":
        outcomes = [store.outcome(variant.job(repeat)) for repeat in range(seeds)]
        return cls(variant.method.role, variant.method.knows, outcomes)

    @cached_property
    def test(self) -> ScoresByKey:
        return _by_key(outcome.test for outcome in self.outcomes)

    @cached_property
    def validation(self) -> ScoresByKey:
        return _by_key(outcome.validation for outcome in self.outcomes)

    @property
    def cost(self) -> Cost:
        """The first seed's, with the median training time, which leaves out a lone compilation."""
        times = [time for each in self.outcomes if (time := each.cost.training_s) is not None]
        return replace(self.outcomes[0].cost, training_s=float(np.median(times)) if times else None)


def _by_key(seeds: Iterable[Sequence[Score]]) -> ScoresByKey:
    found = defaultdict(list)
    for scores in seeds:
        for score in scores:
            found[score.metric, tuple(score.point.items())].append(score)
    return dict(found)


def results_table(sheets: Mapping[str, Scoresheet], metrics: Sequence[Metric]) -> pd.DataFrame:
    """One row per method, point and metric."""
    by_name = {metric.name: metric for metric in metrics}
    rows = [
        {"method": name, "role": sheet.role.value, **dict(point), "metric": metric}
        | interval(by_name[metric], scores)._asdict()
        for name, sheet in sheets.items()
        for (metric, point), scores in sheet.test.items()
    ]
    return _ordered(pd.DataFrame(rows), ["metric", "value", "low", "high"])


def curves_table(sheets: Mapping[str, Scoresheet]) -> pd.DataFrame:
    """One row per method, curve and step: the mean over the seeds that reached it."""
    labels, numbers = [], [np.empty((4, 0))]
    for name, sheet in sheets.items():
        curves = defaultdict(list)
        for outcome in sheet.outcomes:
            for curve in outcome.curves:
                curves[curve.metric, curve.axis, tuple(curve.point.items())].append(curve)
        for (metric, axis, point), by_seed in curves.items():
            own = {"method": name, "role": sheet.role.value, **dict(point)}
            labels.append(own | {"metric": metric, "axis": axis})
            numbers.append(_over_seeds(by_seed))
    table = _ordered(pd.DataFrame(labels), ["metric", "axis"])
    table = table.take(_repeated([own.shape[1] for own in numbers[1:]]))
    steps, values, lows, highs = np.concatenate(numbers, axis=1)
    steps = steps.astype(int) if np.all(steps % 1 == 0) else steps
    columns = pd.DataFrame({"step": steps, "value": values, "low": lows, "high": highs})
    return pd.concat([table.reset_index(drop=True), columns], axis="columns")


def _over_seeds(curves: Sequence[Curve]) -> Float[np.ndarray, "4 step"]:
    """The steps, and at each the mean and the ends of its interval. NaN marks a missing value."""
    values = np.concatenate([curve.values for curve in curves], dtype=float)
    known = ~np.isnan(values)
    steps = np.concatenate([curve.steps for curve in curves])[known]
    steps, places, counts = np.unique(steps, return_inverse=True, return_counts=True)
    means = np.bincount(places, values[known]) / counts
    with np.errstate(invalid="ignore"):
        variances = np.bincount(places, (values[known] - means[places]) ** 2) / counts
    half = half_width(np.sqrt(variances), counts)
    return np.array([steps, means, means - half, means + half])


def stacked(tables: Sequence[pd.DataFrame], settings: Sequence[Point]) -> pd.DataFrame:
    """The tables of a study's cases as one, with a column for each swept key."""
    if not settings[0]:
        return tables[0]
    rows = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
    swept = pd.DataFrame(settings).take(_repeated([len(table) for table in tables]))
    rows = rows.assign(**swept.reset_index(drop=True))
    last = list(tables[0].loc[:, "metric":])
    return _ordered(rows, last, list(swept))


def _ordered(rows: pd.DataFrame, last: list[str], swept: Sequence[str] = ()) -> pd.DataFrame:
    first = ["method", "role", *swept]
    return rows.reindex(columns=[*first, *(c for c in rows if c not in first + last), *last])


def _repeated(counts: Sequence[int]) -> np.ndarray:
    return np.repeat(np.arange(len(counts)), np.array(counts, int))
