"""One method's outcomes over the seeds, and the tables made from them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from linklearn.core.findings import Cost
from linklearn.core.method import Role
from linklearn.core.scores import Metric, Score
from linklearn.core.task import Outcome
from linklearn.study.intervals import half_width, interval

PointKey = tuple[tuple[str, float | str], ...]
ScoresByKey = Mapping[tuple[str, PointKey], Sequence[Score]]
"""For each metric's name and point, one score per seed."""


@dataclass(frozen=True)
class Scoresheet:
    """The first outcome holds the model and the exhibits."""

    role: Role
    knows: str
    outcomes: Sequence[Outcome]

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
    tables = []
    for name, sheet in sheets.items():
        curves = defaultdict(list)
        for outcome in sheet.outcomes:
            for curve in outcome.curves:
                curves[curve.metric, curve.axis, tuple(curve.point.items())].append(curve)
        for (metric, axis, point), by_seed in curves.items():
            values = pd.Series(np.concatenate([curve.values for curve in by_seed]), dtype=float)
            by_step = values.groupby(np.concatenate([curve.steps for curve in by_seed]))
            mean, half = by_step.mean(), half_width(by_step.std(ddof=0), by_step.size())
            labels = {"method": name, "role": sheet.role.value, **dict(point)}
            numbers = {"step": mean.index, "value": mean, "low": mean - half, "high": mean + half}
            tables.append(pd.DataFrame(labels | {"metric": metric, "axis": axis} | numbers))
    rows = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return _ordered(rows, ["metric", "axis", "step", "value", "low", "high"])


def _ordered(rows: pd.DataFrame, last: list[str]) -> pd.DataFrame:
    first = ["method", "role"]
    return rows.reindex(columns=[*first, *(c for c in rows if c not in first + last), *last])
