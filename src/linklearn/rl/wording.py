"""Solutions, logs and updates as lines of text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from linklearn.rl.logs import Log
    from linklearn.rl.solvers import Solution
    from linklearn.rl.walkthrough import Update

_MAX_STATES = 50
_MAX_ACTIONS = 10
_MAX_NAMES = 20
_LINE_WIDTH = 50


def solution_lines(solution: "Solution") -> list[str]:
    """A row for each of the first states: its best action, its value and its action values."""
    mdp = solution.mdp
    count, width = mdp.shape
    actions = range(width if width <= _MAX_ACTIONS else 0)
    gains = [] if solution.gains is None else [solution.gains]
    rows = [["state", "policy", *["gain" for _ in gains], "value"]]
    rows[0] += [f"Q({_shown(mdp.action_names[action])})" for action in actions]
    for state, best in enumerate(solution.pairs[:_MAX_STATES]):
        own = slice(*mdp.first_pair[state : state + 2])
        q = dict(zip(mdp.actions[own].tolist(), solution.pair_values[own], strict=True))
        numbers = [*(each[state] for each in gains), solution.pair_values[best]]
        names = mdp.state_names[state], mdp.action_names[mdp.actions[best]]
        rows.append([*map(_shown, names), *map(_fixed, [*numbers, *map(q.get, actions)])])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(size) if column < 2 else cell.rjust(size)
            for column, (cell, size) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]
    if count > _MAX_STATES:
        lines.append(f"... and {count - _MAX_STATES:,} more states. --out writes them all.")
    return lines


def end_lines(ends: Sequence[Any]) -> list[str]:
    notice = "These next states have no rows of their own, so they count as ends, worth 0"
    return [f"{notice}: {_listed(ends[:_MAX_NAMES], len(ends))}."] if ends else []


def coverage_lines(log: "Log") -> list[str]:
    counts = log.counts
    tried = counts[counts > 0]
    lines = [
        f"The log has {len(log.states):,} transitions. It tried {len(tried):,} of {counts.size:,} "
        f"state-action pairs, each between {tried.min():,} and {tried.max():,} times."
    ]
    if len(untried := np.argwhere(counts == 0)):
        pairs = [f"({log.state_names[s]}, {log.action_names[a]})" for s, a in untried[:_MAX_NAMES]]
        lines.append(
            f"Never tried, so without a value and never chosen: {_listed(pairs, len(untried))}."
        )
    return lines


def update_lines(update: "Update") -> list[str]:
    old, error, target = map(_term, (update.old, update.error, update.target))
    future = f"{update.discount:g} × {_term(update.next_value)}"
    cases = [f"{case}: {meaning}" for case, meaning in update.cases.items()]
    return [
        f"next     = {update.next_value:.8g}, {_source(update)}",
        f"target   = r + γ·next = {update.reward:.8g} + {future} = {update.target:.8g}",
        f"TD error = target − Q = {target} − {old} = {update.error:.8g}",
        f"new Q    = Q + α·δ    = {old} + {update.step_size:g} × {error} = {update.new:.8g}",
        "",
        *_number_line(update),
        *([""] if cases else []),
        *cases,
    ]


def _source(update: "Update") -> str:
    values = ", ".join(f"{value:g}" for value in update.next_values)
    if not values:
        return "since the next state is terminal"
    return {
        "q-learning": f"the best of {values}",
        "sarsa": f"the value of the action taken, number {update.selected} of {values}",
        "expected-sarsa": f"the ε-greedy mean of {values}",
        "double-q": f"the other table's value of action {update.selected}, the best of {values}",
    }[update.rule]


def _number_line(update: "Update") -> list[str]:
    moved = round(update.step_size * _LINE_WIDTH)
    line = "━" * moved + "●" + "┄" * (_LINE_WIDTH - moved)
    start = f"old {update.old:.6g} "
    return [
        f"{start}{line} target {update.target:.6g}",
        " " * (len(start) + moved) + f"new {update.new:.6g}",
    ]


def _term(number: float) -> str:
    return f"({number:.8g})" if number < 0 else f"{number:.8g}"


def _fixed(number: float | None) -> str:
    if number is None:
        return "–"
    return (
        f"{number:z.4f}" if 1e-3 <= abs(number) < 1e12 or abs(number) < 1e-12 else f"{number:.3e}"
    )


def _shown(name: object) -> str:
    """A user's name, with no characters that would steer the terminal."""
    text = str(name)
    return text if text.isprintable() else repr(text)


def _listed(first: Sequence[Any], count: int) -> str:
    more = f" and {count - len(first):,} more" if count > len(first) else ""
    return ", ".join(map(_shown, first)) + more
