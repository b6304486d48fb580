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
from linklearn.rl.mdp import Mdp
from linklearn.rl.solvers import solve_average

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
        """For the long-run mean reward."""
        return solve_average(self._staged()).policy[: len(self.rewards)]

    def mean_reward(self, policy: np.ndarray) -> float:
        """The exact long-run mean of an action for each state, or of (state, action) chances."""
        count, width = self.rewards.shape
        chances = policy if policy.ndim == 2 else policy[:, None] == np.arange(width)
        states, actions = np.nonzero(chances)
        afterstates = self.afterstates[states, actions]
        choosing = sparse.csr_array(
            (chances[states, actions].astype(float), (states, afterstates)),
            (count, self._layers[0]),
        )
        # The chain of afterstates is far smaller than that of the states.
        moves, rewards = choosing, (chances * self.rewards).sum(axis=1)
        for matrix, earned in reversed(self._stages):
            moves, rewards = matrix @ moves, earned + matrix @ rewards
        gains, _ = Chain(moves, rewards, np.zeros(len(rewards), bool)).average()
        return float(np.average(choosing @ gains, weights=self.start))

    @property
    def _layers(self) -> list[int]:
        """The number of situations before each factor's draw."""
        return [matrix.shape[0] for matrix, _ in self._stages]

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

    def _staged(self) -> Mdp:
        """A plain MDP with the same best policy, in which each draw takes a step of its own."""
        count = len(self.rewards)
        firsts = count + np.cumsum([0, *self._layers[:-1]])
        states, actions = np.nonzero(self.allowed)
        after, rewards = self.afterstates[self.allowed], self.rewards[self.allowed]
        blocks = [(states, actions, count + after, np.ones(len(states)), rewards)]
        for (matrix, earned), first, onward in zip(
            self._stages, firsts, [*firsts[1:], 0], strict=True
        ):
            entries = matrix.tocoo()
            rows, columns = entries.coords
            blocks.append((first + rows, 0 * rows, onward + columns, entries.data, earned[rows]))
        return Mdp.from_transitions(*map(np.concatenate, zip(*blocks, strict=True)))
