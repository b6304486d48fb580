"""What the radio problems share: they never end, and are scored by an exact long-run mean."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, ClassVar

import gymnasium
import numpy as np
import pydantic
from jaxtyping import Bool, Int

from linklearn.control import SLOTS_PER_EPISODE
from linklearn.control.problems.base import AbstractProblem, Policy
from linklearn.core.errors import InputError
from linklearn.core.model import AbstractModel
from linklearn.core.scores import Metric, Score
from linklearn.rl.factored import FactoredMdp
from linklearn.rl.kernels.random import Stream
from linklearn.rl.kernels.simulator import reset, step
from linklearn.rl.learners import World
from linklearn.rl.numbering import Numbering
from linklearn.rl.policies import TablePolicy

Share = Annotated[float, pydantic.Field(ge=0, le=1)]
Amount = Annotated[float, pydantic.Field(ge=0, le=1e12)]

MEAN_REWARD = Metric("mean_reward", "mean reward", "bit/s/Hz", negligible=1e-6, spelling=".4f")
GAP = Metric("gap_percent", "gap to the optimum", "%", lower_is_better=True, spelling=".2f")


class AbstractRadio(AbstractProblem):
    """`process` is the one definition behind the simulator, the optimum and the environment.

    Attributes:
        metric: The mean reward, or a cost that is its negative.
    """

    metric: ClassVar[Metric] = MEAN_REWARD

    @property
    @abstractmethod
    def observations(self) -> Numbering: ...

    @property
    @abstractmethod
    def actions(self) -> Numbering: ...

    @property
    @abstractmethod
    def process(self) -> FactoredMdp: ...

    @property
    def masks(self) -> Bool[np.ndarray, "state action"] | None:
        """None if every action is always allowed."""
        return None

    @property
    def metrics(self) -> Sequence[Metric]:
        return self.metric, GAP

    def notes(self, discount: float) -> Sequence[str]:
        return [
            f"The {self.metric.label} is the long-run mean a slot, computed exactly from each "
            "policy, and the optimum is the best such mean. Intervals show the spread over the "
            f"seeds. Learners maximise a return with discount {discount:g}, from samples alone."
        ]

    def check(self, discount: float) -> None:
        if discount == 1:
            raise InputError(f"discount: must be below 1, since {self.model} never ends, got 1")

    @property
    def table_shape(self) -> tuple[int, int]:
        return self.observations.count, self.actions.count

    def world(self, rule: str, discount: float) -> World:
        spaces, process = (self.observations, self.actions), self.process
        return World(process.simulator, *spaces, process.allowed, SLOTS_PER_EPISODE)

    def make_env(self) -> gymnasium.Env:
        return gymnasium.make(f"linklearn/{self.model.title()}-v0", **self.model_dump())

    def reset(self, stream: Stream) -> int:
        return reset(self.process.simulator, stream)

    def step(self, state: int, action: int, stream: Stream) -> tuple[int, float]:
        return step(self.process.simulator, state, action, stream)[:2]

    def mean_reward(self, chosen: Int[np.ndarray, " state"] | None) -> float:
        """Of an action for each state, or of a random choice."""
        allowed = self.process.allowed
        uniform = allowed / allowed.sum(axis=1, keepdims=True)
        return self.process.mean_reward(uniform if chosen is None else chosen)

    @property
    def best_actions(self) -> Int[np.ndarray, " state"]:
        return self.process.optimal_policy

    def optimal(self, discount: float) -> TablePolicy:
        return self.as_policy(self.best_actions)

    def as_policy(self, chosen: Int[np.ndarray, " state"]) -> TablePolicy:
        return TablePolicy(self.observations, self.actions, chosen)

    def scores(
        self, policy: Policy, discount: float, seed: int, *, quick: bool = False
    ) -> list[Score]:
        chosen = None if policy is None else self.choices(policy)
        return self.scores_of(np.array([self.mean_reward(chosen)]))

    def scores_of(self, mean_rewards: np.ndarray) -> list[Score]:
        """From the mean reward of each of some equally long stretches, or from the exact one."""
        values = -mean_rewards if self.metric.lower_is_better else mean_rewards
        gaps = 100 * (self._optimum - mean_rewards) / (abs(self._optimum) or 1)
        weights = np.ones(len(values))
        return [Score(self.metric.name, values, weights), Score(GAP.name, gaps.round(8), weights)]

    def choices(self, policy: AbstractModel) -> Int[np.ndarray, " state"]:
        """The number of the action that a policy takes in each state."""
        if isinstance(policy, TablePolicy):
            return policy.chosen
        return self.actions.number(policy(self.states))

    @cached_property
    def states(self) -> Int[np.ndarray, "state component"]:
        """Every observation."""
        return self.observations.spell(np.arange(self.observations.count))

    def some_observations(self) -> np.ndarray:
        return self.states[np.random.default_rng(0).integers(len(self.states), size=1000)]

    @cached_property
    def _optimum(self) -> float:
        return self.mean_reward(self.best_actions)
