"""One temporal-difference update, step by step, made by the learners' own code."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from linklearn.core.errors import InputError
from linklearn.rl.kernels.random import halves, new_stream
from linklearn.rl.kernels.table import QTable, greedy
from linklearn.rl.kernels.updates import (
    DOUBLE_Q,
    EXPECTED_SARSA,
    RULES,
    SARSA,
    Rule,
    Transition,
    num_planes,
    update,
)
from linklearn.rl.limits import MAX_REWARD, require_choice, require_share


@dataclass(frozen=True)
class Update:
    """The numbers of one update.

    Attributes:
        next_values: Of the next state's actions. There are none after a terminal state.
        other_values: Double Q's second opinion on those actions.
        selected: The action that supplies `next_value`, counted from 0, if a single one does.
        next_value: What the rule takes the next state to be worth.
    """

    rule: str
    old: float
    reward: float
    discount: float
    step_size: float
    next_values: Sequence[float]
    other_values: Sequence[float]
    selected: int | None
    next_value: float
    target: float
    new: float

    @property
    def error(self) -> float:
        return self.target - self.old

    @property
    def cases(self) -> dict[str, str]:
        """The special cases that apply, each with what it means."""
        ahead = bool(self.next_values)
        best = max(self.next_values, default=0.0)
        maximising = ahead and self.rule in ("q-learning", "double-q")
        applies = {
            "terminal": not ahead,
            "zero reward": ahead and self.reward == 0,
            "negative reward": self.reward < 0,
            "myopic": ahead and self.discount == 0,
            "undiscounted": ahead and self.discount == 1,
            "tie": maximising and list(self.next_values).count(best) > 1,
            "full replacement": self.step_size == 1,
            "fixed point": bool(np.isclose(self.target, self.old, rtol=1e-12, atol=0)),
            "off-policy": ahead and self.rule == "q-learning",
            "exploring": self.rule == "sarsa" and self.next_value < best,
            "second opinion": ahead and self.rule == "double-q" and self.next_value != best,
        }
        return {case: _MEANINGS[case] for case, holds in applies.items() if holds}


_MEANINGS = {
    "terminal": "nothing follows, so the target is the reward alone",
    "zero reward": "the whole target comes from the next state",
    "negative reward": "a cost lowers the target like any other reward",
    "myopic": "with a discount of 0 the next state does not count",
    "undiscounted": "the next state counts in full, which needs episodes that end",
    "tie": "several actions are best, and one is picked at random",
    "full replacement": "with a step size of 1 the old value is forgotten",
    "fixed point": "the value already equals its target, so nothing changes",
    "off-policy": "the target uses the best next action, whichever one is then taken",
    "exploring": "the next action is not the best, and SARSA pays for that in its target",
    "second opinion": "one table selects and the other evaluates, so lucky estimates do not add up",
}


def explain(
    old: float,
    reward: float,
    next_values: Sequence[float] = (),
    *,
    discount: float = 0.9,
    step_size: float = 0.1,
    rule: str = "q-learning",
    next_action: int | None = None,
    other_values: Sequence[float] = (),
    epsilon: float = 0.1,
) -> Update:
    """Updates the value `old` once.

    >>> explain(2, 0, [6]).new
    2.34

    Args:
        next_values: Of the next state's actions. Leave them out if it is terminal.
        next_action: The one that SARSA takes, counted from 0.
        other_values: Double Q's other table in the next state.
        epsilon: Of the policy whose mean Expected SARSA takes.
    """
    kind = require_choice("rule", rule, RULES)
    require_share("discount", discount)
    require_share("step_size", step_size, positive=True)
    require_share("epsilon", epsilon)
    for number in (old, reward, *next_values, *other_values):
        if not abs(number) <= MAX_REWARD:
            raise InputError(f"values and rewards must be within ±{MAX_REWARD:g}, got {number:g}")
    action = _next_action(kind, len(next_values), next_action, len(other_values))

    def apply(reward: float, discount: float) -> tuple[float, QTable]:
        """From state 0 and action 0 to state 1."""
        values = np.zeros((num_planes(kind), 2, len(next_values) or 1))
        values[:, 0], values[:, 1, : len(next_values)] = old, next_values
        values[-1, 1, : len(other_values)] = other_values
        table = QTable.create(np.ones(values.shape[1:], bool), len(values), values)
        settings = Rule(kind, float(discount), float(epsilon), float(step_size), 0.0)
        seen = Transition(0, 0, float(reward), 1, not len(next_values))
        return update(table, settings, plane, seen, action, new_stream(0)), table

    plane = int(kind == DOUBLE_Q)
    (target, table), (next_value, _) = apply(reward, discount), apply(0, 1)
    selected = action if kind == SARSA else int(greedy(table, plane, 1, halves(new_stream(0))[0]))
    return Update(
        *(RULES[kind], old, reward, discount, step_size, tuple(next_values), tuple(other_values)),
        selected=selected if len(next_values) and kind != EXPECTED_SARSA else None,
        next_value=next_value,
        target=target,
        new=float(table.values[plane, 0, 0]),
    )


def corridor_episodes(discount: float, step_size: float) -> Float[np.ndarray, "episode state"]:
    """The values of a corridor of three states, from before the first episode to the sixth."""
    from linklearn.rl.learners import Run, World
    from linklearn.rl.textbook import corridor
    from linklearn.rl.tuning import Tuning

    tuning = Tuning(episodes=6, step_size=(step_size, step_size))
    run = Run(World.simulating(corridor()), "q-learning", discount, tuning, seed=0)
    return np.array([run.q[:, 0], *(run.advance(episode).q[:, 0] for episode in range(1, 7))])


def _next_action(kind: int, count: int, action: int | None, num_others: int) -> int:
    if num_others != (count if kind == DOUBLE_Q else 0):
        raise InputError(
            f"the other table's values: double-q needs one for each of the {count} next values, "
            f"and the other rules none, got {num_others}"
        )
    if action is None and kind == SARSA and count > 1:
        raise InputError(f"next_action: sarsa needs the one that is taken, from 0 to {count - 1}")
    if action is not None and count and not 0 <= action < count:
        raise InputError(f"next_action: must be from 0 to {count - 1}, got {action}")
    return action or 0
