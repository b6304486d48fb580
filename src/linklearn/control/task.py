"""The control task: policies that are learned by trial, against classical rules and the optimum."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
import pydantic

from linklearn.control import baselines, figures, learned
from linklearn.control.method import AbstractController
from linklearn.control.problems import PROBLEMS, GymnasiumProblem, Power, Queues
from linklearn.control.problems.base import AbstractProblem, Policy
from linklearn.core.figures import Figure
from linklearn.core.findings import Cost, Findings
from linklearn.core.method import Role
from linklearn.core.options import Options, one_of
from linklearn.core.scores import Metric, Score
from linklearn.core.seeds import derive_seed
from linklearn.core.task import AbstractTask, Outcome, Plan
from linklearn.core.timing import seconds_per_sample


class ControlTask(AbstractTask):
    """The keys of a control study.

    Attributes:
        discount: Of the learners, and of the `return`. By default it is the problem's.
    """

    method_table: ClassVar = {
        "random": baselines.Random,
        "full-power": baselines.FullPower,
        "max-weight": baselines.MaxWeight,
        "max-rate": baselines.MaxRate,
        "proportional-fair": baselines.ProportionalFair,
        "spend-all": baselines.SpendAll,
        "fixed-fraction": baselines.FixedFraction,
        "q-learning": learned.QLearning,
        "double-q": learned.DoubleQ,
        "sarsa": learned.Sarsa,
        "expected-sarsa": learned.ExpectedSarsa,
        "dqn": learned.Dqn,
        "optimal": baselines.Optimal,
    }

    discount: float | None = pydantic.Field(None, ge=0, le=1)
    problem: Annotated[pydantic.SerializeAsAny[Options], one_of(PROBLEMS)]

    _has_selfish_users: bool = pydantic.PrivateAttr(False)

    @cached_property
    def _opened(self) -> AbstractProblem:
        problem: Any = self.problem
        return problem.opened() if isinstance(problem, GymnasiumProblem) else problem

    @property
    def _discount(self) -> float:
        return self._opened.default_discount if self.discount is None else self.discount

    @property
    def default_methods(self) -> tuple[str, ...]:  # type: ignore[override]
        return self._opened.usual_methods

    @property
    def title(self) -> str:
        return self._opened.title

    @property
    def metrics(self) -> Sequence[Metric]:
        return self._opened.metrics

    def among(self, methods: Sequence[Any]) -> "ControlTask":
        task = self.model_copy()
        task._has_selfish_users = any(getattr(each, "reward", "") == "own" for each in methods)
        return task

    def prepare(self) -> "ControlTask":
        self._opened.check(self._discount)
        return self.model_copy(update={"discount": self._discount})

    def complete(self, method: AbstractController) -> AbstractController:
        return method.completed(self._opened) if isinstance(self._opened, method.suits) else method

    def plan(self, method: AbstractController) -> Plan:
        return method.plan(self._opened)

    def evaluate(self, method: AbstractController, seed: int) -> Outcome:
        problem = self._opened
        fitted = method.fit(problem, self._discount, derive_seed(seed, "training"))
        policy, cost = fitted.policy, Cost()
        if policy is not None and method.role is not Role.BOUND:
            batch = problem.some_observations()
            latency_s = seconds_per_sample(lambda: policy(batch), len(batch))
            cost = Cost.of(method, policy, latency_s, fitted.training_s)
        is_baseline = method.role is Role.BASELINE
        return Outcome(
            test=self._scores(method, policy, seed, "test"),
            validation=self._scores(method, policy, seed, "validation") if is_baseline else (),
            model=policy,
            cost=cost,
            curves=fitted.curves,
            exhibits={} if policy is None else problem.exhibits(policy),
            notes=fitted.notes,
        )

    def figures(self, findings: Findings) -> Sequence[Figure]:
        return figures.describe(self._opened, findings)

    def notes(self, findings: Findings) -> Sequence[str]:
        return self._opened.notes(self._discount)

    def remarks(self, findings: Findings) -> Sequence[str]:
        problem, remarks = self._opened, []
        if self._has_selfish_users and isinstance(problem, Power) and problem.users > 1:
            remarks.append(problem.selfish_remark)
        if online := findings.curve("online_reward", "episode"):
            means = [f"{own.label} {np.mean(own.y[-len(own.y) // 5 :]):.3g}" for own in online]
            remarks.append(
                "While still exploring, in the last fifth of their episodes, the learners earned "
                f"this total reward an episode: {', '.join(means)}."
            )
        return remarks

    def _scores(
        self, method: AbstractController, policy: Policy, seed: int, split: str
    ) -> list[Score]:
        problem, seed = self._opened, derive_seed(seed, split)
        if isinstance(method, baselines.ProportionalFair) and isinstance(problem, Queues):
            return problem.scores_of(method.simulate(problem, seed))
        return problem.scores(policy, self._discount, seed, quick=split == "validation")
