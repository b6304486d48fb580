"""MDPs whose chance events are independent, so that their product is never written out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.typing import ArrayLike
from scipy import sparse

from linklearn.rl.chains import Chain
from linklearn.rl.kernels.simulator import Simulator

_MAX_BACKUPS = 100_000
_MAX_JOINED_OUTCOMES = 1024
"""Joining factors saves draws, but only while their outcomes stay in the fastest cache."""


@dataclass(frozen=True)
class Factor:
    """How chance moves one component of the state: each source has as many outcomes as the others.

    Attributes:
        size: The number of values that the component can take.
        targets: The component's next value.
    """

    size: int
    targets: Int[np.ndarray, "source outcome"]
    probabilities: Float[np.ndarray, "source outcome"]
    rewards: Float[np.ndarray, "source outcome"]

    @classmethod
    def create(
        cls, size: int, targets: ArrayLike, probabilities: ArrayLike, rewards: ArrayLike = 0.0
    ) -> Self:
        """The arrays are broadcast to one shape. With a single row, the past has no say."""
        moves, chances, earned = np.atleast_2d(
            *np.broadcast_arrays(targets, probabilities, rewards)
        )
        return cls(size, moves, chances / chances.sum(axis=1, keepdims=True), earned)

    def joined(self, other: "Factor") -> "Factor":
        """Both components as one, which takes a single draw."""

        def combine(how: np.ufunc, mine: np.ndarray, theirs: np.ndarray) -> np.ndarray:
            return how.outer(mine, theirs).swapaxes(1, 2).reshape(len(mine) * len(theirs), -1)

        return Factor(
            self.size * other.size,
            combine(np.add, self.targets * other.size, other.targets),
            combine(np.multiply, self.probabilities, other.probabilities),
            combine(np.add, self.rewards, other.rewards),
        )


@dataclass(frozen=True, eq=False)
class FactoredMdp:
    """A process without end. An action leads to an afterstate, from which chance goes on.

    States number the factors' targets in C order, and afterstates their sources.

    Attributes:
        allowed: The actions worth trying. Each of the others must repeat an allowed one.
        start: The weight of each state as a run's first.
    """

    rewards: Float[np.ndarray, "state action"]
    afterstates: Int[np.ndarray, "state action"]
    allowed: Bool[np.ndarray, "state action"]
    factors: Sequence[Factor]
    start: Float[np.ndarray, " state"]

    @cached_property
    def simulator(self) -> Simulator:
        factors = list(self.factors[:1])
        for factor in self.factors[1:]:
            if factors[-1].targets.size * factor.targets.size <= _MAX_JOINED_OUTCOMES:
                factor = factors.pop().joined(factor)
            factors.append(factor)
        sources = [len(factor.targets) for factor in factors]
        draws = np.indices(sources).reshape(len(factors), -1).T + np.cumsum([0, *sources[:-1]])
        # A target becomes its share of the next state's number.
        strides = [prod(later.size for later in factors[at + 1 :]) for at in range(len(factors))]
        chances, numbers, rewards = (
            np.concatenate(parts, axis=None)
            for parts in (
                [factor.probabilities for factor in factors],
                [factor.targets * stride for factor, stride in zip(factors, strides, strict=True)],
                [factor.rewards for factor in factors],
            )
        )
        sizes = np.repeat([factor.targets.shape[1] for factor in factors], sources)
        return Simulator.create(
            self.rewards, self.afterstates, draws, sizes, (chances, numbers, rewards), self.start
        )

    @cached_property
    def optimal_policy(self) -> Int[np.ndarray, " state"]:
        """For the long-run mean reward, by relative value iteration, one factor at a time.

        The best mean lies within the range of a backup's changes, and so does the greedy policy's.
        Factorising a linear system in place of this fills in badly from three factors on.
        """
        rewards = np.where(self.allowed, self.rewards, -np.inf).T.copy()
        afterstates = self.afterstates.T.copy()
        values, change = np.zeros((2, len(self.rewards)))
        for _ in range(_MAX_BACKUPS):
            ahead = values
            for matrix, earned in reversed(self._stages):
                ahead = earned + matrix @ ahead
            q = rewards + ahead[afterstates]
            change, earlier = q.max(axis=0) - values, change
            # Where states differ in their best mean, the range stays, but the changes settle.
            scale = np.abs(change).max()
            if np.ptp(change) <= 1e-8 * scale or np.abs(change - earlier).max() <= 1e-12 * scale:
                break
            values += 0.9 * (change - change[0])  # a full step would never settle on a cycle
        return q.argmax(axis=0)

    def mean_reward(self, policy: np.ndarray) -> float:
        """The exact long-run mean of an action for each state, or of (state, action) chances."""
        count, width = self.rewards.shape
        chances = policy if policy.ndim == 2 else policy[:, None] == np.arange(width)
        states, actions = np.nonzero(chances)
        afterstates = self.afterstates[states, actions]
        choosing = sparse.csr_array(
            (chances[states, actions].astype(float), (states, afterstates)),
            (count, self._stages[0][0].shape[0]),
        )
        # The chain of afterstates is far smaller than that of the states.
        moves, rewards = choosing, (chances * self.rewards).sum(axis=1)
        for matrix, earned in reversed(self._stages):
            moves, rewards = matrix @ moves, earned + matrix @ rewards
        gains, _ = Chain(moves, rewards, np.zeros(len(rewards), bool)).average()
        return float(np.average(choosing @ gains, weights=self.start))

    @cached_property
    def _stages(self) -> list[tuple[sparse.csr_array, np.ndarray]]:
        """The transition matrix and the expected reward of drawing the factors one by one."""
        stages = []
        for at, factor in enumerate(self.factors):
            drawn = prod(earlier.size for earlier in self.factors[:at])
            waiting = prod(len(later.targets) for later in self.factors[at + 1 :])
            sources = np.indices(factor.targets.shape)[0].ravel()
            own = sparse.csr_array(
                (factor.probabilities.ravel(), (sources, factor.targets.ravel())),
                (len(factor.targets), factor.size),
            )
            matrix = sparse.kron(sparse.eye_array(drawn), own, "csr")
            matrix = sparse.kron(matrix, sparse.eye_array(waiting), "csr")
            matrix.eliminate_zeros()
            earned = (factor.probabilities * factor.rewards).sum(axis=1)
            stages.append((matrix, np.tile(np.repeat(earned, waiting), drawn)))
        return stages
