"""The figures of a control report."""

from collections.abc import Iterator

import numpy as np

from linklearn.control.problems.base import AbstractProblem
from linklearn.control.problems.radio import GAP
from linklearn.core.figures import Figure, Panel, Series
from linklearn.core.findings import Findings

_BANDS = "Bands are 95% intervals over the seeds."
_LEAST_GAP_PERCENT = 0.01
_MAX_PICTURES = 9


def describe(problem: AbstractProblem, findings: Findings) -> list[Figure]:
    metric = problem.metrics[0]
    accuracy = {"distance_to_q_star": "RMS distance to Q*", "overestimation": "overestimation"}
    online = {
        "online_reward": "total reward of an episode",
        "wrong_first_action": "share of wrong first actions",
    }
    learning = _gaps(findings) if GAP in problem.metrics else _learning(problem, findings)
    by_latency = findings.against_cost("latency_s", metric.name)
    cost = Panel(
        x_label="time per decision (s)", y_label=metric.axis_label, series=by_latency, x_log=True
    )
    pictured = [(name, shown) for name, shown in findings.exhibits.items() if shown]
    parts = [
        (
            "learning",
            "The greedy policy as learning goes on",
            f"Flat lines are methods that do not learn. {_BANDS}"
            + f" Gaps below {_LEAST_GAP_PERCENT}% are drawn at that level."
            * (GAP in problem.metrics),
            list(learning),
        ),
        (
            "while-learning",
            "What the learner does while it explores",
            f"These episodes include the random actions. {_BANDS}",
            [panel for name, label in online.items() for panel in _curves(findings, name, label)],
        ),
        (
            "values",
            "Learned values against the exact ones",
            "The distance is over the reachable pairs. Overestimation is the start's learned value "
            f"less its optimal one. SARSA values its own policy, which explores. {_BANDS}",
            [panel for name, label in accuracy.items() for panel in _curves(findings, name, label)],
        ),
        (
            "policy",
            "The policies",
            problem.picture_caption,
            [problem.picture(name, shown) for name, shown in pictured[:_MAX_PICTURES]],
        ),
        (
            "cost",
            "Result against time per decision",
            "Times are per observation, in a batch. Rules and tables are all one look-up.",
            [cost] if by_latency and GAP in problem.metrics else [],
        ),
    ]
    return [
        Figure(name=name, title=title, caption=caption, panels=panels)
        for name, title, caption, panels in parts
        if panels
    ]


def _curves(findings: Findings, metric: str, label: str) -> Iterator[Panel]:
    """One panel for the learners that count steps, and one for those that count episodes."""
    for axis in ("step", "episode"):
        if series := findings.curve(metric, axis):
            yield Panel(x_label=axis, y_label=label, series=series, x_log=axis == "step")


def _with_levels(panel: Panel, findings: Findings, metric: str) -> list[Series]:
    """The panel's curves, and a flat line for each method that has none."""
    steps = np.concatenate([series.x for series in panel.series])
    ends, learners = [steps.min(), steps.max()], set(findings.curves["method"])
    return [
        *panel.series,
        *(
            Series(label=name, x=ends, y=[findings.value(name, metric)] * 2, style="curve")
            for name in findings.costs
            if name not in learners
        ),
    ]


def _learning(problem: AbstractProblem, findings: Findings) -> Iterator[Panel]:
    metric = problem.metrics[0]
    for panel in _curves(findings, metric.name, metric.axis_label):
        # A random walk can score so badly that it would flatten every other line.
        lowest = min(np.min(series.y) for series in panel.series)
        series = _with_levels(panel, findings, metric.name)
        shown = [each for each in series if np.min(each.y) >= lowest - 2 * abs(lowest)]
        yield panel.model_copy(update={"series": shown})


def _gaps(findings: Findings) -> Iterator[Panel]:
    def floored(series: Series) -> Series:
        ends = {name: getattr(series, name) for name in ("y", "low", "high")}
        raised = {
            name: np.maximum(values, _LEAST_GAP_PERCENT)
            for name, values in ends.items()
            if values is not None
        }
        return series.model_copy(update=raised)

    for panel in _curves(findings, GAP.name, GAP.axis_label):
        series = list(map(floored, _with_levels(panel, findings, GAP.name)))
        yield panel.model_copy(update={"series": series, "y_log": True})
