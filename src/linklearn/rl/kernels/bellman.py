"""Bellman sweeps over a sparse MDP."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt32

from linklearn.rl.kernels import kernel

Values = Float[np.ndarray, " state+1"]
"""The last entry is the value of the episode's end, 0."""


class Rows(NamedTuple):
    """An MDP's arrays. Unsigned indices spare Numba its check for negative ones."""

    first_pair: UInt32[np.ndarray, " state+1"]
    first_outcome: UInt32[np.ndarray, " pair+1"]
    next_states: UInt32[np.ndarray, " outcome"]
    probabilities: Float[np.ndarray, " outcome"]
    rewards: Float[np.ndarray, " pair"]


@kernel
def _backup(rows: Rows, pair: Any, discount: float, values: Values) -> float:
    if discount == 0:
        return rows.rewards[pair]
    ahead, outcome = 0.0, np.uint64(rows.first_outcome[pair])
    while outcome < rows.first_outcome[pair + np.uint64(1)]:
        ahead += rows.probabilities[outcome] * values[rows.next_states[outcome]]
        outcome += np.uint64(1)
    return rows.rewards[pair] + discount * ahead


@kernel
def improve(
    rows: Rows,
    discount: float,
    values: Values,
    improved: Values,
    q: Float[np.ndarray, " pair"],
    policy: Int[np.ndarray, " state"],
    margin: float,
    order: tuple[int, int, int],
) -> None:
    """Backs up every pair of the states in `range(*order)`. `improved` may be `values` itself.

    A state keeps its pair unless another is better by `margin`, so ties cannot cause a cycle.
    """
    for state in range(*order):
        best, best_pair = -np.inf, 0
        for pair in range(np.uint64(rows.first_pair[state]), np.uint64(rows.first_pair[state + 1])):
            q[pair] = value = _backup(rows, pair, discount, values)
            best, best_pair = max(best, value), pair if value > best else best_pair
        if best > q[policy[state]] + margin:
            policy[state] = best_pair
        improved[state] = best


@kernel
def gather(rows: Rows, pairs: Int[np.ndarray, " state"], held: np.ndarray, into: Rows) -> None:
    """Copies the rows of `pairs` side by side, but not those that `held` says are in place."""
    end = np.uint64(0)
    for row, pair in enumerate(pairs):
        first, last = np.uint64(rows.first_outcome[pair]), np.uint64(rows.first_outcome[pair + 1])
        if held[row] != pair or into.first_outcome[row] != end:
            held[row], into.first_outcome[row], into.rewards[row] = pair, end, rows.rewards[pair]
            for offset in range(last - first):
                into.next_states[end + offset] = rows.next_states[first + offset]
                into.probabilities[end + offset] = rows.probabilities[first + offset]
        end += last - first
    into.first_outcome[len(pairs)] = end


@kernel
def follow(
    rows: Rows, states: UInt32[np.ndarray, " pair"], discount: float, values: Values, into: Values
) -> tuple[float, float]:
    """Backs up one pair for each of `states`, and returns the least and the greatest change."""
    low, high = np.inf, -np.inf
    for pair in range(np.uint64(len(states))):
        value = _backup(rows, pair, discount, values)
        change = value - values[states[pair]]
        low, high = min(low, change), max(high, change)
        into[states[pair]] = value
    return low, high


@kernel
def raise_absorbing(rows: Rows, discount: float, values: Values) -> None:
    """Raises each value to what staying put for ever is worth, where an action does that."""
    for state in range(len(rows.first_pair) - 1):
        for pair in range(rows.first_pair[state], rows.first_pair[state + 1]):
            outcome, end = np.int64(rows.first_outcome[pair]), rows.first_outcome[pair + 1]
            while outcome < end and rows.next_states[outcome] == state:
                outcome += 1
            if outcome == end:
                values[state] = max(values[state], rows.rewards[pair] / (1 - discount))


@kernel
def drop_leaving(rows: Rows, kept: Bool[np.ndarray, " pair"], inside: np.ndarray) -> None:
    """Drops from `kept` the pairs that can lead to a state with no kept pair, until none can.

    Args:
        inside: For each state and the end, whether it has a kept pair. It is updated too.
    """
    count, changed, forward = len(rows.first_pair) - 1, True, True
    while changed:
        changed, forward = False, not forward
        for index in range(count):
            state = index if forward else count - 1 - index
            stays = False
            for pair in range(rows.first_pair[state], rows.first_pair[state + 1]):
                for outcome in range(rows.first_outcome[pair], rows.first_outcome[pair + 1]):
                    kept[pair] &= inside[rows.next_states[outcome]]
                stays |= kept[pair]
            changed |= inside[state] != stays
            inside[state] = stays
