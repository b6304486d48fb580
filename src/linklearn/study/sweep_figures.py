"""The figures of a sweep: the main metric along each swept key."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from linklearn.core.figures import Figure, Panel, Series
from linklearn.core.scores import Metric
from linklearn.core.splits import thinned
from linklearn.study.sweep import Sweep, cell, describe_point, in_words, spell

if TYPE_CHECKING:
    import pandas as pd

_MAX_PANELS = 9
_MAX_TICKS = 8


def sweep_figures(table: "pd.DataFrame", metric: Metric, sweep: Sweep) -> Iterator[Figure]:
    rows = table[table["metric"] == metric.name].dropna(axis="columns", how="all")
    if rows.empty:
        return
    varied = [key for key, values in sweep.items() if len(values) > 1]
    known = {"method", "role", "metric", "value", "low", "high", *sweep}
    points = [column for column in rows if column not in known]
    for number, key in enumerate(varied, start=1):
        others = [column for column in [*varied, *points] if column != key]
        yield _along(rows, metric, key, [cell(value) for value in sweep[key]], others, number)


def _along(
    rows: "pd.DataFrame",
    metric: Metric,
    key: str,
    values: list[Any],
    others: list[str],
    number: int,
) -> Figure:
    """One panel for each combination of the other columns."""
    are_numbers = not any(isinstance(value, str) for value in values)
    places = {value: value if are_numbers else index for index, value in enumerate(values)}
    rows = rows.assign(place=rows[key].map(places)).sort_values("place", kind="stable")
    groups: list[Any] = list(rows.groupby(others, sort=False)) if others else [((), rows)]
    panels = [
        Panel(
            title="\n".join(
                describe_point({column: value})
                for column, value in zip(others, groups[index][0], strict=True)
            ),
            x_label=in_words(key),
            y_label=metric.axis_label,
            series=_series(groups[index][1], joined=are_numbers),
            x_log=are_numbers and _is_geometric(values),
            y_log=metric.kind == "rate" and bool(groups[index][1]["value"].any()),
        )
        for index in thinned(np.arange(len(groups)), _MAX_PANELS)
    ]
    caption = f"{'Lower' if metric.lower_is_better else 'Higher'} is better. Intervals are at 95%."
    if len(panels) < len(groups):
        caption += f" These are {len(panels)} of {len(groups)} panels; results.csv has them all."
    is_marked = not are_numbers or len(values) <= _MAX_TICKS
    return Figure(
        name=f"sweep-{number}",
        title=f"{metric.label[:1].upper()}{metric.label[1:]} against {key}",
        caption=caption,
        panels=panels,
        ticks=[(place, spell(value)) for value, place in places.items() if is_marked],
    )


def _series(rows: "pd.DataFrame", *, joined: bool) -> list[Series]:
    """Over named values, methods stand side by side, since nothing lies between those."""
    methods = list(rows.groupby("method", sort=False))
    shifts = (np.arange(len(methods)) - (len(methods) - 1) / 2) * (not joined) * 0.5 / len(methods)
    return [
        Series(
            label=name,
            x=own["place"] + shift,
            y=own["value"],
            low=own["low"],
            high=own["high"],
            style="line" if joined else "points",
        )
        for (name, own), shift in zip(methods, shifts, strict=True)
    ]


def _is_geometric(values: Sequence[float]) -> bool:
    """Whether the values lie more evenly on a logarithmic axis."""
    if len(values) < 3 or min(values) <= 0:
        return False
    linear, logarithmic = np.diff(np.sort(values)), np.diff(np.log(np.sort(values)))
    return bool(logarithmic.std() / logarithmic.mean() < linear.std() / linear.mean())
