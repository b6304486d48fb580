"""What a study found, as a task sees it when it describes its figures."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from linklearn.core.figures import Figure, Panel, Series
from linklearn.core.method import AbstractMethod, Role
from linklearn.core.model import AbstractModel
from linklearn.core.scores import Metric

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Cost:
    """What a method costs. None marks a figure that does not apply, as to most bounds."""

    parameters: int | None = None
    flops: int | None = None
    latency_s: float | None = None
    training_s: float | None = None

    @classmethod
    def of(
        cls, method: AbstractMethod, model: AbstractModel, latency_s: float, fit_s: float | None
    ) -> Self:
        """Only a learned method's fit counts as training."""
        training_s = fit_s if method.role is Role.LEARNED else None
        return cls(model.num_parameters, model.flops, latency_s, training_s)


@dataclass(frozen=True)
class Findings:
    """Every mapping is by method name, and holds only the methods that were scored.

    Attributes:
        table: The rows of `results.csv`.
        curves: The rows of `curves.csv`.
        exhibits: The arrays that each method's first seed set aside for figures.
    """

    table: "pd.DataFrame"
    curves: "pd.DataFrame"
    costs: Mapping[str, Cost]
    exhibits: Mapping[str, Mapping[str, np.ndarray]]

    def methods(self, role: Role) -> list[str]:
        return list(_select(self.table, role=role)["method"].unique())

    def value(self, method: str, metric: str, **point: float | str) -> float:
        """One figure of the table."""
        return float(_select(self.table, method=method, metric=metric, **point)["value"].item())

    def along(self, metric: str, column: str, **point: float | str) -> list[Series]:
        """Each method's `metric` against a column of the table, with its intervals."""
        return _series(_select(self.table, metric=metric, **point), column, "line")

    def curve(self, metric: str, axis: str, **point: float | str) -> list[Series]:
        """Each method's curve of `metric` along `axis`, with a band over the seeds."""
        return _series(_select(self.curves, metric=metric, axis=axis, **point), "step", "curve")

    def against_cost(self, cost: str, metric: str, **point: float | str) -> list[Series]:
        """One point for each method: `metric` against a field of its `Cost`."""
        return [
            Series(label=name, x=[spent], y=[self.value(name, metric, **point)], style="points")
            for name, costs in self.costs.items()
            if (spent := getattr(costs, cost))
        ]

    def training(self, metric: Metric, caption: str) -> list[Figure]:
        """The figure of `metric` against the training step, if any method has that curve."""
        if not (series := self.curve(metric.name, "step")):
            return []
        panel = Panel(x_label="training step", y_label=metric.axis_label, series=series)
        return [Figure(name="training", title="Training", caption=caption, panels=[panel])]


def _select(rows: "pd.DataFrame", **wanted: float | str) -> "pd.DataFrame":
    for column, value in wanted.items():
        rows = rows[rows[column] == value] if len(rows) else rows
    return rows


def _series(rows: "pd.DataFrame", x: str, style: Literal["line", "curve"]) -> list[Series]:
    return [
        Series(label=name, x=own[x], y=own["value"], low=own["low"], high=own["high"], style=style)
        for name, own in rows.groupby("method", sort=False)
    ]
