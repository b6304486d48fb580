"""A finite Markov decision process, held as sparse rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.typing import ArrayLike
from scipy import sparse

from linklearn.core.errors import InputError
from linklearn.rl.kernels.bellman import Rows
from linklearn.rl.kernels.simulator import Simulator
from linklearn.rl.limits import MAX_REWARD, require_room


def sums_to_one(total: ArrayLike, count: ArrayLike) -> np.ndarray:
    """Whether `count` probabilities sum to 1, but for rounding each to three decimals."""
    return np.abs(np.subtract(total, 1)) <= 5.001e-4 * np.minimum(count, 10)


@dataclass(frozen=True, eq=False, repr=False)
class Mdp:
    """Build one with `from_transitions` or `from_arrays`.

    A pair is a state with one of its allowed actions. Pairs are sorted by state and then action,
    and every state has at least one.

    Attributes:
        first_pair: The pairs of state s are `first_pair[s]` to `first_pair[s + 1]`.
        transitions: Probabilities by pair and next state. The last column is the episode's end.
            A row has one entry for each outcome, so it may name a next state twice.
        outcome_rewards: The reward of each entry of `transitions`.
        rewards: The expected reward of each pair.
        start: The distribution of an episode's first state.
        max_steps: Where learners cut an episode short. Exact solutions know no such limit.
    """

    first_pair: Int[np.ndarray, " state+1"]
    actions: Int[np.ndarray, " pair"]
    transitions: sparse.csr_array
    outcome_rewards: Float[np.ndarray, " outcome"]
    rewards: Float[np.ndarray, " pair"]
    start: Float[np.ndarray, " state"]
    state_names: Sequence[Any]
    action_names: Sequence[Any]
    max_steps: int

    @classmethod
    def from_transitions(
        cls,
        states: ArrayLike,
        actions: ArrayLike,
        next_states: ArrayLike,
        probabilities: ArrayLike,
        rewards: ArrayLike,
        terminal: ArrayLike = False,
        *,
        start: ArrayLike | None = None,
        state_names: Sequence[Any] | None = None,
        action_names: Sequence[Any] | None = None,
        max_steps: int | None = None,
    ) -> Self:
        """From one entry for each outcome, in any order. States and actions count from 0.

        A state allows the actions that are listed for it, and one with none ends the episode.
        Episodes start in any state alike, unless `start` gives a weight for each.
        """
        state, action, target, chance, reward, ends = _columns(
            states, actions, next_states, probabilities, rewards, terminal
        )
        state_names = state_names or range(max(state.max(), target[~ends].max(initial=0)) + 1)
        action_names = action_names or range(action.max() + 1)
        count, width = len(state_names), len(action_names)
        _require_indices("states", state, count)
        _require_indices("next_states", target[~ends], count)
        _require_indices("actions", action, width)

        idle = np.flatnonzero(np.bincount(state, minlength=count) == 0)
        keys = np.r_[state * width + action, idle * width]
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        target, chance, reward = (
            np.r_[column, np.full(len(idle), filler)][order]
            for column, filler in [(np.where(ends, count, target), count), (chance, 1), (reward, 0)]
        )
        first = np.r_[0, np.flatnonzero(np.diff(keys)) + 1, len(keys)]
        pair_states, pair_actions = np.divmod(keys[first[:-1]], width)
        if fault := _first_fault(first, chance, reward):
            name, move = state_names[pair_states[fault[0]]], action_names[pair_actions[fault[0]]]
            raise InputError(f"state {name!r}, action {move!r}: {fault[1]}")

        chance /= np.repeat(np.add.reduceat(chance, first[:-1]), np.diff(first))
        expected = np.add.reduceat(chance * reward, first[:-1])
        possible = chance > 0
        first = np.r_[0, np.cumsum(possible)][first]
        transitions = sparse.csr_array(
            (chance[possible], target[possible].astype(np.int32), first.astype(np.int32)),
            shape=(len(expected), count + 1),
        )
        return cls(
            np.searchsorted(pair_states, np.arange(count + 1)),
            pair_actions,
            transitions,
            reward[possible],
            expected,
            _start(start, count),
            state_names,
            action_names,
            max_steps or max(1000, 10 * count),
        )

    @classmethod
    def from_arrays(cls, transitions: Any, rewards: ArrayLike, **details: Any) -> Self:
        """From rewards by (state, action), where −inf forbids the action.

        Args:
            transitions: An array (state, action, next state), or a SciPy sparse matrix with one
                row for each state and action, in that order.
            details: The keyword arguments of `from_transitions`.
        """
        table = np.asarray(rewards, float)
        count, width = table.shape if table.ndim == 2 else (0, 0)
        if np.shape(transitions) not in [(count, width, count), (count * width, count)]:
            raise InputError(
                "transitions must have the shape (state, action, state) and rewards (state, "
                f"action), got {np.shape(transitions)} and {table.shape}"
            )
        rows = transitions if sparse.issparse(transitions) else np.reshape(transitions, (-1, count))
        entries = sparse.coo_array(rows)
        # An entry of probability 0 for each empty row gets it refused, not taken as forbidden.
        empty = np.flatnonzero(np.bincount(entries.row, minlength=table.size) == 0)
        pairs = np.r_[entries.row, empty]
        targets, chances = (np.r_[column, 0 * empty] for column in (entries.col, entries.data))
        earned = table.ravel()[pairs]
        columns = (*np.divmod(pairs, width), targets, chances, earned)
        details = {"state_names": range(count), "action_names": range(width)} | details
        return cls.from_transitions(*(each[earned != -np.inf] for each in columns), **details)

    def __repr__(self) -> str:
        return (
            f"Mdp({self.num_states:,} states, {len(self.actions):,} state-action pairs, "
            f"{self.transitions.nnz:,} outcomes)"
        )

    @property
    def num_states(self) -> int:
        return len(self.state_names)

    @property
    def shape(self) -> tuple[int, int]:
        return self.num_states, len(self.action_names)

    @cached_property
    def states(self) -> Int[np.ndarray, " pair"]:
        return np.repeat(np.arange(self.num_states), np.diff(self.first_pair))

    @cached_property
    def can_end(self) -> bool:
        return bool(self.transitions.indices.max() == self.num_states)

    @cached_property
    def allowed(self) -> Bool[np.ndarray, "state action"]:
        return self.tabulate(np.ones(len(self.actions), bool), False)

    def tabulate(self, by_pair: np.ndarray, forbidden: Any) -> np.ndarray:
        """One figure for each pair as a (state, action) array."""
        size = self.shape[0] * self.shape[1] * by_pair.itemsize
        require_room("a table of {:,} states by {:,} actions".format(*self.shape), size, _SHRINK)
        table = np.full(self.shape, forbidden, by_pair.dtype)
        table[self.states, self.actions] = by_pair
        return table

    def best_pairs(self, scores: Float[np.ndarray, " pair"]) -> Int[np.ndarray, " state"]:
        """Each state's first pair with the highest score."""
        tops = np.flatnonzero(scores == self.best_scores(scores)[self.states])
        return tops[np.searchsorted(tops, self.first_pair[:-1])]

    def best_scores(self, scores: Float[np.ndarray, " pair"]) -> Float[np.ndarray, " state"]:
        return np.maximum.reduceat(scores, self.first_pair[:-1])

    @cached_property
    def rows(self) -> Rows:
        matrix = self.transitions
        first_pair, first_outcome, next_states = (
            indices.astype(np.int32, copy=False).view(np.uint32)
            for indices in (self.first_pair, matrix.indptr, matrix.indices)
        )
        return Rows(first_pair, first_outcome, next_states, matrix.data, self.rewards)

    @cached_property
    def simulator(self) -> Simulator:
        """Each pair has one lottery."""
        matrix = self.transitions
        lotteries = self.tabulate(np.arange(len(self.actions)), 0).reshape(-1, 1)
        outcomes = matrix.data, matrix.indices, self.outcome_rewards
        rewards, sizes = np.zeros(self.shape), np.diff(matrix.indptr)
        return Simulator.create(rewards, np.empty(0), lotteries, sizes, outcomes, self.start)


_SHRINK = "use fewer states or actions"


def _columns(*given: ArrayLike) -> list[np.ndarray]:
    try:
        columns = [np.ravel(column) for column in np.broadcast_arrays(*given)]
    except ValueError:
        shapes = ", ".join(str(np.shape(column)) for column in given)
        raise InputError(f"the columns must be equally long, got the shapes {shapes}") from None
    if not len(columns[0]):
        raise InputError("an MDP needs at least one transition, got none")
    for name, column in zip(("states", "actions", "next_states"), columns, strict=False):
        if column.dtype.kind not in "iu":
            raise InputError(f"{name}: must be integers, got {column[0].item()!r}")
    kinds = (np.int64, np.int64, np.int64, float, float, bool)
    return [column.astype(kind, copy=False) for column, kind in zip(columns, kinds, strict=True)]


def _require_indices(name: str, indices: np.ndarray, count: int) -> None:
    require_room(f"numbering {name} up to {count - 1:,}", 40 * count, "number them 0, 1, 2, ...")
    for index in indices[(indices < 0) | (indices >= count)][:1]:
        raise InputError(f"{name}: must be from 0 to {count - 1}, got {index}")


def _first_fault(
    first: np.ndarray, probabilities: np.ndarray, rewards: np.ndarray
) -> tuple[int, str] | None:
    """A pair that breaks a rule, and the rule."""
    for rule, values, valid in [
        ("a probability must not be negative", probabilities, probabilities >= 0),
        (f"a reward must be within ±{MAX_REWARD:g}", rewards, np.abs(rewards) <= MAX_REWARD),
    ]:
        for outcome in np.flatnonzero(~valid)[:1]:
            return first.searchsorted(outcome, "right") - 1, f"{rule}, got {values[outcome]:g}"
    totals = np.add.reduceat(probabilities, first[:-1])
    for pair in np.flatnonzero(~sums_to_one(totals, np.diff(first)))[:1]:
        return pair, f"the probabilities must sum to 1, got {totals[pair]:g}"
    return None


def _start(weights: ArrayLike | None, count: int) -> np.ndarray:
    start = np.ones(count) if weights is None else np.asarray(weights, float)
    if start.shape != (count,) or not (start.min() >= 0 and 0 < start.sum() < np.inf):
        raise InputError(f"start: must be {count} weights, none negative, got {weights!r}")
    return start / start.sum()
