"""The classical rules, and the optimum."""

from typing import ClassVar

import numpy as np
import pydantic

from linklearn.control.kernels import schedule_fairly
from linklearn.control.method import AbstractController, Fitted
from linklearn.control.problems.base import AbstractProblem
from linklearn.control.problems.harvesting import Harvesting
from linklearn.control.problems.power import Power
from linklearn.control.problems.queues import Queues
from linklearn.core.method import Role
from linklearn.core.task import Plan
from linklearn.rl.kernels.random import new_stream

_FRACTIONS = np.unique(np.r_[np.linspace(0.01, 1, 100), np.geomspace(1e-3, 0.3, 100)].round(4))


class Optimal(AbstractController):
    role: ClassVar = Role.BOUND
    knows: ClassVar = "every transition probability and reward"

    def plan(self, problem: AbstractProblem) -> Plan:
        problem.check_optimal()
        return Plan()

    def fit(self, problem: AbstractProblem, discount: float, seed: int) -> Fitted:
        return Fitted(problem.optimal(discount))


class AbstractBaseline(AbstractController):
    role: ClassVar = Role.BASELINE


class Random(AbstractBaseline):
    knows: ClassVar = "nothing"

    def fit(self, problem: AbstractProblem, discount: float, seed: int) -> Fitted:
        return Fitted(None)


class FullPower(AbstractBaseline):
    knows: ClassVar = "nothing"
    suits: ClassVar = Power

    def fit(self, problem: Power, discount: float, seed: int) -> Fitted:
        return Fitted(problem.as_policy(np.full(len(problem.states), problem.actions.count - 1)))


class MaxWeight(AbstractBaseline):
    """Serves the largest backlog times packets served. Ties go to the first user."""

    knows: ClassVar = "the backlogs and the rates"
    suits: ClassVar = Queues

    def fit(self, problem: Queues, discount: float, seed: int) -> Fitted:
        return Fitted(problem.as_policy((problem.backlogs * problem.servable).argmax(axis=1)))


class MaxRate(AbstractBaseline):
    """Serves the most packets. Ties go to the longer queue."""

    knows: ClassVar = "the backlogs and the rates"
    suits: ClassVar = Queues

    def fit(self, problem: Queues, discount: float, seed: int) -> Fitted:
        claims = problem.servable + problem.backlogs / (problem.buffer + 1)
        return Fitted(problem.as_policy(claims.argmax(axis=1)))


class ProportionalFair(AbstractBaseline):
    """Serves the most packets relative to the user's mean throughput over `window` slots.

    That memory makes it more than a function of the state, so it has no model, and is simulated.
    """

    knows: ClassVar = "the backlogs, the rates and each user's past throughput"
    suits: ClassVar = Queues

    window: float = pydantic.Field(100.0, ge=1, le=100_000)

    def fit(self, problem: Queues, discount: float, seed: int) -> Fitted:
        return Fitted(None, notes=["it is scored by simulating 20 million slots, not exactly."])

    def simulate(self, problem: Queues, seed: int) -> np.ndarray:
        """The mean reward of each of 100 stretches, after one to settle in."""
        throughputs, means = np.ones(problem.users), np.empty(101)
        world = problem.process.simulator, problem.servable
        schedule_fairly(*world, float(self.window), 200_000, throughputs, means, new_stream(seed))
        return means[1:]


class SpendAll(AbstractBaseline):
    knows: ClassVar = "the charge"
    suits: ClassVar = Harvesting

    def fit(self, problem: Harvesting, discount: float, seed: int) -> Fitted:
        return Fitted(problem.as_policy(problem.charges))


class FixedFraction(AbstractBaseline):
    """Spends a share of the charge, to the nearest step. By default it is the best share."""

    knows: ClassVar = "the charge, and the model to tune its fraction on"
    suits: ClassVar = Harvesting

    fraction: float | None = pydantic.Field(None, gt=0, le=1)

    def completed(self, problem: Harvesting) -> "FixedFraction":
        if self.fraction:
            return self
        best = max(_FRACTIONS, key=lambda share: problem.mean_reward(_spending(problem, share)))
        return FixedFraction(fraction=best)

    def fit(self, problem: Harvesting, discount: float, seed: int) -> Fitted:
        fraction = self.completed(problem).fraction or 1.0
        policy = problem.as_policy(_spending(problem, fraction))
        return Fitted(policy, notes=[f"it spends {100 * fraction:.3g}% of the charge."])


def _spending(problem: Harvesting, fraction: float) -> np.ndarray:
    return np.floor(fraction * problem.charges + 0.5).astype(np.int64)
