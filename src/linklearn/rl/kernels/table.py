"""A table of action values, and ε-greedy choice from it."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, UInt32

from linklearn.rl.kernels import kernel
from linklearn.rl.kernels.random import Stream, below, halves, scaled


class QTable(NamedTuple):
    """Plane 0 is acted on. Double Q keeps its two estimates in planes 1 and 2, and their mean in 0.

    Attributes:
        leader, rival: The action that was last found best, and a value that no other action
            exceeds. While the leader stays above it, the best action is known without a search.
        choices: The first `num_choices` of each row are the allowed actions.
    """

    values: Float[np.ndarray, "plane state action"]
    visits: UInt32[np.ndarray, "plane state action"]
    leader: UInt32[np.ndarray, "plane state"]
    rival: Float[np.ndarray, "plane state"]
    choices: UInt32[np.ndarray, "state action"]
    num_choices: UInt32[np.ndarray, " state"]

    @classmethod
    def create(
        cls, allowed: Bool[np.ndarray, "state action"], planes: int = 1, value: float = 0.0
    ) -> "QTable":
        shape = planes, *allowed.shape
        table = cls(
            np.full(shape, float(value)),
            np.zeros(shape, np.uint32),
            np.zeros(shape[:2], np.uint32),
            np.empty(shape[:2]),
            np.empty(allowed.shape, np.uint32),
            np.empty(len(allowed), np.uint32),
        )
        table.allow(slice(None), allowed)
        return table

    def allow(self, states: int | slice, allowed: Bool[np.ndarray, "*state action"]) -> None:
        self.choices[states] = np.argsort(~allowed, axis=-1, kind="stable")
        self.num_choices[states] = allowed.sum(axis=-1)
        self.rival[:, states] = np.inf

    def q(self) -> Float[np.ndarray, "state action"]:
        """A copy of the values that are acted on, with −inf for forbidden actions."""
        allowed = np.empty(self.choices.shape, bool)
        listed = np.arange(allowed.shape[1]) < self.num_choices[:, None]
        np.put_along_axis(allowed, self.choices, listed, axis=1)
        return np.where(allowed, self.values[0], -np.inf)


@kernel
def write(table: QTable, plane: int, state: int, action: int, value: float) -> None:
    table.values[plane, state, action] = value
    if action != table.leader[plane, state]:
        table.rival[plane, state] = max(table.rival[plane, state], value)


@kernel
def greedy(table: QTable, plane: int, state: int, stream: Stream) -> int:
    """The best allowed action. Ties are broken at random, afresh at every call."""
    leader = table.leader[plane, state]
    if table.values[plane, state, leader] > table.rival[plane, state]:
        return leader

    best = second = -np.inf
    for index in range(table.num_choices[state]):
        action = table.choices[state, index]
        value = table.values[plane, state, action]
        leader = action if value > best else leader
        best, second = max(best, value), max(second, min(best, value))
    if best == second:
        ties = 0
        for index in range(table.num_choices[state]):
            ties += table.values[plane, state, table.choices[state, index]] == best
        chosen, index = below(ties, stream), 0
        while chosen >= 0:
            leader = table.choices[state, index]
            chosen -= table.values[plane, state, leader] == best
            index += 1
    table.leader[plane, state], table.rival[plane, state] = leader, second
    return leader


@kernel
def choose(table: QTable, state: int, epsilon: float, stream: Stream) -> int:
    """Any allowed action with probability `epsilon`, and otherwise the best."""
    coin, pick = halves(stream)
    if coin < epsilon * 2.0**32:
        return table.choices[state, scaled(pick, table.num_choices[state])]
    return greedy(table, 0, state, stream)


@kernel
def mean_value(table: QTable, state: int) -> float:
    """Over the allowed actions."""
    total = 0.0
    for index in range(table.num_choices[state]):
        total += table.values[0, state, table.choices[state, index]]
    return total / table.num_choices[state]
