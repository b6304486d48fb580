"""A table of action values, and ε-greedy choice from it."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, UInt32

from linklearn.rl.kernels import kernel
from linklearn.rl.kernels.random import Stream, halves, scaled


class QTable(NamedTuple):
    """Plane 0 is acted on. Double Q keeps its two estimates in planes 1 and 2, and their mean in 0.

    `write` keeps each state's best actions up to date, so a step seldom has to search a row.

    Attributes:
        best, rival: The highest value, and a value that no action short of it exceeds.
        leaders: The first `num_leaders` of each row are the actions with the highest value.
        choices: The first `num_choices` of each row are the allowed actions.
    """

    values: Float[np.ndarray, "plane state action"]
    visits: UInt32[np.ndarray, "plane state action"]
    best: Float[np.ndarray, "plane state"]
    rival: Float[np.ndarray, "plane state"]
    leaders: UInt32[np.ndarray, "plane state action"]
    num_leaders: UInt32[np.ndarray, "plane state"]
    choices: UInt32[np.ndarray, "state action"]
    num_choices: UInt32[np.ndarray, " state"]

    @classmethod
    def create(
        cls, allowed: Bool[np.ndarray, "state action"], planes: int, values: np.ndarray | float
    ) -> "QTable":
        shape = planes, *allowed.shape
        table = cls(
            values=np.full(shape, values, float),
            visits=np.zeros(shape, np.uint32),
            best=np.empty(shape[:2]),
            rival=np.empty(shape[:2]),
            leaders=np.zeros(shape, np.uint32),
            num_leaders=np.empty(shape[:2], np.uint32),
            choices=np.zeros(allowed.shape, np.uint32),
            num_choices=np.empty(len(allowed), np.uint32),
        )
        allow(table, 0, np.array(allowed, bool, order="C"))
        return table

    def q(self) -> Float[np.ndarray, "state action"]:
        """A copy of the values that are acted on, with −inf for forbidden actions."""
        listed = np.arange(self.choices.shape[1]) < self.num_choices[:, None]
        allowed = np.nonzero(listed)[0], self.choices[listed]
        q = np.full(self.choices.shape, -np.inf)
        q[allowed] = self.values[0][allowed]
        return q


@kernel
def allow(table: QTable, first_state: int, allowed: Bool[np.ndarray, "state action"]) -> None:
    """Sets the actions of a run of states."""
    for row in range(len(allowed)):
        state, count = first_state + row, 0
        for action in range(allowed.shape[1]):
            table.choices[state, count] = action
            count += allowed[row, action]
        table.num_choices[state] = count
        for plane in range(len(table.values)):
            _rank(table, plane, state)


@kernel
def _rank(table: QTable, plane: int, state: int) -> None:
    best, rival, count = -np.inf, -np.inf, 1
    for index in range(table.num_choices[state]):
        action = table.choices[state, index]
        value = table.values[plane, state, action]
        if value > best:
            best, rival, count = value, best, 0
        if value == best:
            table.leaders[plane, state, count], count = action, count + 1
        else:
            rival = max(rival, value)
    table.best[plane, state], table.rival[plane, state] = best, rival
    table.num_leaders[plane, state] = count


@kernel
def write(table: QTable, plane: int, state: int, action: int, value: float) -> None:
    old, best = table.values[plane, state, action], table.best[plane, state]
    table.values[plane, state, action] = value
    if old == best:
        table.best[plane, state] = value
        alone = table.num_leaders[plane, state] == 1
        stands = (value == old) | (alone & (value > table.rival[plane, state]))
    else:
        table.rival[plane, state] = max(table.rival[plane, state], value)
        stands = value < best
    if not stands:
        _rank(table, plane, state)


@kernel
def greedy(table: QTable, plane: int, state: int, pick: int) -> int:
    """The best allowed action. `pick` is one of `halves`, and breaks a tie."""
    count = table.num_leaders[plane, state]
    if count == 1:
        return table.leaders[plane, state, 0]
    return table.leaders[plane, state, scaled(pick, count)]


@kernel
def choose(table: QTable, state: int, epsilon: float, stream: Stream) -> int:
    """Any allowed action with probability `epsilon`, and otherwise the best."""
    coin, pick = halves(stream)
    if coin < epsilon * 2.0**32:
        return table.choices[state, scaled(pick, table.num_choices[state])]
    return greedy(table, 0, state, pick)


@kernel
def mean_value(table: QTable, state: int) -> float:
    """Over the allowed actions."""
    total = 0.0
    for index in range(table.num_choices[state]):
        total += table.values[0, state, table.choices[state, index]]
    return total / table.num_choices[state]
