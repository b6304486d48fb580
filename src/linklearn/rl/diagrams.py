"""Pictures of one update, as data."""

from collections.abc import Sequence

import numpy as np

from linklearn.core.figures import Figure, Image, Panel, Series
from linklearn.rl.walkthrough import Update, corridor_episodes


def update_figure(update: Update) -> Figure:
    """The number line, Double Q's split where it applies, and the same settings in a corridor."""
    split = [_select_and_evaluate(update)] if update.other_values else []
    return Figure(
        name="update",
        title=f"One {update.rule} update",
        caption="",
        panels=[_number_line(update), *split, _corridor(update)],
    )


def _number_line(update: Update) -> Panel:
    marks = {"old value": update.old, "new value": update.new, "target": update.target}
    # One height for each mark, so that equal values stay readable.
    points = [
        Series(label=f"{label}: {value:.4g}", x=[value], y=[share], style="points")
        for (label, value), share in zip(marks.items(), [0, update.step_size, 1], strict=True)
    ]
    line = Series(label="_line", x=[update.old, update.target], y=[0, 1], style="reference")
    return Panel(
        title=f"TD error δ = {update.error:.4g}",
        x_label="value",
        y_label="share of the way, α",
        series=[line, *points],
    )


def _select_and_evaluate(update: Update) -> Panel:
    values = np.array([update.next_values, update.other_values])
    texts = _texts(values)
    for row, role in enumerate(["selects", "evaluates"]):
        texts[row][update.selected or 0] += f"\n{role}"
    return Panel(
        title="Select, then evaluate",
        x_label="next action",
        y_label="table (0 is being updated)",
        image=Image(values=values, label="value", texts=texts),
    )


def _corridor(update: Update) -> Panel:
    values = corridor_episodes(update.discount, update.step_size)
    return Panel(
        title=f"Corridor, γ = {update.discount:g}, α = {update.step_size:g}",
        x_label="state (rewards −1, −1, +10)",
        y_label="episodes done",
        image=Image(values=values, label="value", texts=_texts(values)),
    )


def _texts(values: Sequence[Sequence[float]] | np.ndarray) -> list[list[str]]:
    return [[f"{value:.3g}" for value in row] for row in values]
