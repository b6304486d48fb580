"""The temporal-difference rules, written once for simulators, environments, logs and `explain`.

target = reward + γ·next,    δ = target − Q,    Q ← Q + α·δ
"""

from typing import Any, NamedTuple

import numpy as np

from linklearn.rl.kernels import kernel
from linklearn.rl.kernels.random import Stream, halves
from linklearn.rl.kernels.table import QTable, choose, greedy, mean_value, write

RULES = ("q-learning", "double-q", "sarsa", "expected-sarsa")
Q_LEARNING, DOUBLE_Q, SARSA, EXPECTED_SARSA = range(len(RULES))


class Rule(NamedTuple):
    """How to update. After n visits to a pair, α = step_size / (1 + slowing·n).

    Attributes:
        kind: An index into `RULES`.
    """

    kind: int
    discount: float
    epsilon: float
    step_size: float
    slowing: float


class Transition(NamedTuple):
    """`terminal` means that nothing follows. An episode that is merely cut short is not that."""

    state: int
    action: int
    reward: float
    next_state: int
    terminal: bool


def num_planes(kind: int) -> int:
    return 3 if kind == DOUBLE_Q else 1


@kernel
def next_value(
    table: QTable, rule: Rule, plane: int, state: int, action: int, stream: Stream
) -> float:
    """What the rule takes the next state to be worth. Only SARSA looks at the next action."""
    if rule.kind == SARSA:
        return table.values[0, state, action]
    if rule.kind == DOUBLE_Q:
        return table.values[3 - plane, state, greedy(table, plane, state, halves(stream)[0])]
    if rule.kind == EXPECTED_SARSA:
        return (1 - rule.epsilon) * table.best[0, state] + rule.epsilon * mean_value(table, state)
    return table.best[0, state]


@kernel
def update(
    table: QTable, rule: Rule, plane: int, seen: Transition, next_action: int, stream: Stream
) -> float:
    """Moves one value of `plane` towards its target, and returns that target."""
    state, action, target, next_state, terminal = seen
    if not terminal:
        target += rule.discount * next_value(table, rule, plane, next_state, next_action, stream)
    old = table.values[plane, state, action]
    step_size = rule.step_size / (1 + rule.slowing * table.visits[plane, state, action])
    table.visits[plane, state, action] += 1
    write(table, plane, state, action, old + step_size * (target - old))
    if rule.kind == DOUBLE_Q:
        mean = (table.values[1, state, action] + table.values[2, state, action]) / 2
        write(table, 0, state, action, mean)
    return target


@kernel
def draw_plane(rule: Rule, stream: Stream) -> int:
    """The plane to update next."""
    return 1 + (halves(stream)[0] & 1) if rule.kind == DOUBLE_Q else 0


@kernel
def respond(table: QTable, rule: Rule, seen: Transition, stream: Stream) -> int:
    """Learns from a transition, and returns the next action."""
    action: Any = np.uint32(0)
    if rule.kind == SARSA and not seen.terminal:
        action = choose(table, seen.next_state, rule.epsilon, stream)
    update(table, rule, draw_plane(rule, stream), seen, action, stream)
    if rule.kind != SARSA and not seen.terminal:
        action = choose(table, seen.next_state, rule.epsilon, stream)
    return action
