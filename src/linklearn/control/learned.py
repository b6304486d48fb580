"""The learners as methods of a study. They see samples, and never the transition model."""

from contextlib import suppress
from typing import ClassVar, Literal, Self

import numpy as np
import pydantic

from linklearn.control.method import AbstractController, Fitted
from linklearn.control.per_user import PerUserRun, per_user_shape
from linklearn.control.problems.base import AbstractProblem, Policy
from linklearn.control.problems.power import Power
from linklearn.core.errors import InputError, MethodSkipped
from linklearn.core.method import Role
from linklearn.core.scores import Curve
from linklearn.core.seeds import derive_seed
from linklearn.core.splits import contiguous_blocks
from linklearn.core.task import Plan
from linklearn.core.timing import timed
from linklearn.learning.layers import network_parameters
from linklearn.rl.dqn import DqnTuning, learn_dqn
from linklearn.rl.learners import FEWER_STATES, Run
from linklearn.rl.tuning import Tuning, table_bytes

_CHECKPOINTS = 24
_EPISODE_POINTS = 60


class AbstractTabular(AbstractController, Tuning):
    """A temporal-difference learner.

    Attributes:
        tables: For power control, one table over the joint actions or one for each user.
        reward: What per-user tables learn from.
    """

    role: ClassVar = Role.LEARNED
    knows: ClassVar = "sampled transitions only"
    threaded: ClassVar = True
    rule: ClassVar[str]

    tables: Literal["joint", "per-user"] = "joint"
    reward: Literal["team", "own"] = "team"

    @pydantic.model_validator(mode="after")
    def _own_reward_needs_own_table(self) -> Self:
        if self.reward == "own" and self.tables == "joint":
            raise InputError('reward = "own" needs tables = "per-user", got tables = "joint"')
        return self

    def completed(self, problem: AbstractProblem) -> Self:
        if self.tables == "per-user" and isinstance(problem, Power):
            # Every step updates every user's table, so it takes fewer steps than one table would.
            return self.sized(problem.observations.count * len(problem.powers) // 4)
        with suppress(MethodSkipped):
            return self.sized(problem.num_pairs, compiled=problem.is_compiled)
        return self

    def plan(self, problem: AbstractProblem) -> Plan:
        shape, entries, remedy, counts = problem.table_shape, problem.num_pairs, FEWER_STATES, {}
        if isinstance(problem, Power):
            rows, levels = per_user_shape(problem)
            counts = {"joint table": entries, "per-user tables": rows * levels}
            remedy = f'set tables = "per-user", which takes {rows * levels:,} entries'
            if self.tables == "per-user":
                shape, entries, remedy = (rows, levels), rows * levels, "use fewer users"
        elif self.tables == "per-user":
            raise InputError(f'tables: "per-user" is for the power problem, got {problem.model}')
        memory = table_bytes(self.rule, *shape, remedy)
        return Plan(parameters=entries, samples=self.steps, memory_bytes=memory, counts=counts)

    def fit(self, problem: AbstractProblem, discount: float, seed: int) -> Fitted:
        run, spent_s, records = self._start(problem, discount, seed), 0.0, []
        # Most changes early, so the checkpoints lie closer there.
        marks = np.unique(np.ceil(run.course.length * np.linspace(0, 1, _CHECKPOINTS + 1)[1:] ** 3))
        for mark in marks:
            spent_s += timed(run.advance, int(mark))[1]
            record = _quick_scores(problem, run.policy, discount, seed)
            records.append({**record, **problem.accuracy(run, discount)})
        curves = _curves("episode" if self.episodes else "step", marks, records)
        if self.episodes:
            for name, values in problem.episode_records(run, discount).items():
                blocks = contiguous_blocks(len(values), _EPISODE_POINTS)
                sizes = np.bincount(blocks)
                means = np.bincount(blocks, values) / sizes
                curves.append(Curve(name, "episode", np.cumsum(sizes), means))
        return Fitted(run.policy, spent_s, curves)

    def _start(self, problem: AbstractProblem, discount: float, seed: int) -> Run:
        tuning = self.completed(problem)
        if self.tables == "per-user" and isinstance(problem, Power):
            return PerUserRun(problem, self.rule, discount, tuning, seed, self.reward == "own")
        return Run(problem.world(self.rule, discount), self.rule, discount, tuning, seed)


class QLearning(AbstractTabular):
    rule: ClassVar = "q-learning"


class DoubleQ(AbstractTabular):
    rule: ClassVar = "double-q"


class Sarsa(AbstractTabular):
    rule: ClassVar = "sarsa"


class ExpectedSarsa(AbstractTabular):
    rule: ClassVar = "expected-sarsa"


class Dqn(AbstractController, DqnTuning):
    role: ClassVar = Role.LEARNED
    knows: ClassVar = "sampled transitions only"

    def plan(self, problem: AbstractProblem) -> Plan:
        env = problem.make_env()
        try:
            widths = self.widths(env)
        except InputError as reason:
            raise MethodSkipped(reason) from None
        return Plan(network_parameters(widths), self.steps, self.memory_bytes(widths))

    def fit(self, problem: AbstractProblem, discount: float, seed: int) -> Fitted:
        env = problem.make_env()
        run, spent_s = timed(learn_dqn, env, discount=discount, seed=seed, **dict(self))
        records = [_quick_scores(problem, policy, discount, seed) for policy in run.checkpoints]
        return Fitted(run.policy, spent_s, _curves("step", np.array(run.steps), records))


def _quick_scores(
    problem: AbstractProblem, policy: Policy, discount: float, seed: int
) -> dict[str, float]:
    """For the curves alone: nothing is chosen by them."""
    scores = problem.scores(policy, discount, derive_seed(seed, "validation"), quick=True)
    return {score.metric: score.totals.sum() / score.weights.sum() for score in scores}


def _curves(axis: str, steps: np.ndarray, records: list[dict[str, float]]) -> list[Curve]:
    return [
        Curve(name, axis, steps, np.array([record[name] for record in records]))
        for name in records[0]
    ]
