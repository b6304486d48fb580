"""Exact values of the Markov chain that a policy makes of an MDP."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph, linalg

from linklearn.core.errors import InputError
from linklearn.rl.mdp import Mdp, sums_to_one

StateValues = Float[np.ndarray, " state"]

_SMALL = 1000
_KRYLOV_STEPS = 100


@dataclass(frozen=True)
class Chain:
    """What a row of `transitions` lacks of 1 is the chance that the episode ends there."""

    transitions: sparse.csr_array
    rewards: StateValues
    can_end: Bool[np.ndarray, " state"]

    @classmethod
    def following(cls, mdp: Mdp, pairs: Int[np.ndarray, " state"]) -> Self:
        return cls._of(mdp.transitions[pairs], mdp.rewards[pairs])

    @classmethod
    def under(cls, mdp: Mdp, policy: ArrayLike) -> Self:
        """From an action for each state, or from probabilities by (state, action)."""
        given = np.asarray(policy)
        if given.shape == mdp.shape:
            chances = given[mdp.states, mdp.actions].astype(float)
        elif given.shape == mdp.shape[:1]:
            chances = (given[mdp.states] == mdp.actions).astype(float)
        else:
            raise InputError(
                f"policy: must have the shape {mdp.shape[:1]} or {mdp.shape}, got {given.shape}"
            )
        totals = np.add.reduceat(chances.clip(0), mdp.first_pair[:-1])
        for state in np.flatnonzero(~sums_to_one(totals, np.diff(mdp.first_pair)))[:1]:
            raise InputError(
                f"policy: must choose among the actions that state {mdp.state_names[state]!r} "
                f"allows, got {given[state]}"
            )
        chances = chances.clip(0) / totals[mdp.states]
        weights = sparse.csr_array((chances, np.arange(len(chances)), mdp.first_pair.copy()))
        weights.eliminate_zeros()
        return cls._of(weights @ mdp.transitions, weights @ mdp.rewards)

    @classmethod
    def _of(cls, rows: sparse.csr_array, rewards: StateValues) -> Self:
        rows.sum_duplicates()
        return cls(rows[:, :-1], rewards, rows[:, -1:].toarray().ravel() > 0)

    def discounted(self, discount: float) -> StateValues:
        return _solve(_leak(discount * self.transitions), self.rewards)

    def within(self, steps: int) -> StateValues:
        """The total reward of the first `steps` steps."""
        values = np.zeros_like(self.rewards)
        for _ in range(steps):
            values, earlier = self.rewards + self.transitions @ values, values
            if np.array_equal(values, earlier):
                break
        return values

    def total(self) -> StateValues:
        """The undiscounted return: ±inf or NaN where rewards may go on for ever."""
        classes = self._closed_classes()
        passing = np.flatnonzero(classes < 0)
        values = np.zeros_like(self.rewards)
        values[passing] = _solve(_leak(self._among(passing)), self.rewards[passing])
        if (endless := (classes >= 0) & (self.rewards != 0)).any():
            reach = csgraph.dijkstra(
                self.transitions.T, indices=np.flatnonzero(endless), min_only=True, unweighted=True
            )
            gains, affected = self.average()[0], np.isfinite(reach)
            limits = np.select([gains > 0, gains < 0], [np.inf, -np.inf], np.nan)
            values[affected] = limits[affected]
        return values

    def average(self) -> tuple[StateValues, StateValues]:
        """The gain g and the relative values h, which solve g = P·g and g + h = r + P·h.

        h is 0 in the first state of each closed class.
        """
        classes = self._closed_classes()
        closed, passing = np.flatnonzero(classes >= 0), np.flatnonzero(classes < 0)
        _, firsts, members = np.unique(classes[closed], return_index=True, return_inverse=True)
        # Since h is known in a class's first state, that unknown stands for the class's gain.
        unknown, shape = np.ones(len(closed)), (len(closed), len(closed))
        unknown[firsts] = 0
        ones = np.ones(len(closed)), (np.arange(len(closed)), firsts[members])
        system = _leak(self._among(closed)) * unknown + sparse.csr_array(ones, shape)
        found = _solve(system, self.rewards[closed])

        gains, values = np.zeros((2, len(classes)))
        gains[closed], values[closed] = found[firsts[members]], found * unknown
        system, onward = _leak(self._among(passing)), self.transitions[passing]
        is_unichain = len(firsts) == 1 and not self.can_end.any()
        gains[passing] = gains[closed[0]] if is_unichain else _solve(system, onward @ gains)
        values[passing] = _solve(system, (self.rewards - gains)[passing] + onward @ values)
        return gains, values

    def _among(self, states: np.ndarray) -> sparse.csr_array:
        return self.transitions[states][:, states]

    def _closed_classes(self) -> Int[np.ndarray, " state"]:
        """A label for each set of states that is never left, and −1 for the other states."""
        _, labels = csgraph.connected_components(self.transitions, connection="strong")
        sources, targets = self.transitions.nonzero()
        left = np.r_[labels[sources][labels[sources] != labels[targets]], labels[self.can_end]]
        return np.where(np.isin(labels, left), -1, labels)


def _leak(transitions: sparse.csr_array) -> sparse.csr_array:
    """I − P."""
    return sparse.eye_array(transitions.shape[0], format="csr") - transitions


def _solve(system: sparse.csr_array, right: np.ndarray) -> np.ndarray:
    """Solves to working precision, without making the system dense.

    A chain that mixes quickly would fill its LU factors, but needs few Krylov steps. One that mixes
    slowly has narrow passages, which keep the factors sparse.
    """
    scale = np.abs(right).max(initial=0)
    if not scale:
        return np.zeros_like(right)
    if len(right) > _SMALL:
        found, residual = np.zeros_like(right), right
        for _ in range(3):
            size = np.abs(residual).max()
            with np.errstate(all="ignore"):
                step, _ = linalg.bicgstab(system, residual / size, rtol=1e-9, maxiter=_KRYLOV_STEPS)
            found += size * step
            residual = right - system @ found
            if np.abs(residual).max() <= 1e-14 * max(scale, np.abs(found).max()):
                return found
            if not np.abs(residual).max() <= 1e-4 * size:
                break
    return linalg.splu(sparse.csc_array(system)).solve(right)
