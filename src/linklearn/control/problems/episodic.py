"""Problems that are scored by the return of an episode, exactly where their MDP is known."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import ClassVar, NamedTuple

import gymnasium
import numpy as np
import pydantic
from jaxtyping import Int

from linklearn.control.problems.base import AbstractProblem, Policy
from linklearn.core.errors import MethodSkipped
from linklearn.core.figures import Image, Panel
from linklearn.core.model import AbstractModel
from linklearn.core.options import StudyPath
from linklearn.core.scores import Metric, Score
from linklearn.rl import textbook
from linklearn.rl.chains import Chain
from linklearn.rl.endings import reachable_states
from linklearn.rl.files import read_mdp
from linklearn.rl.learners import Run, World
from linklearn.rl.mdp import Mdp
from linklearn.rl.numbering import Numbering
from linklearn.rl.policies import TablePolicy
from linklearn.rl.solvers import Solution, solve

RETURN = Metric("return", "return", negligible=1e-6, spelling=".4f")
TOTAL_REWARD = Metric("total_reward", "total reward of an episode", spelling=".2f")

_TOLERANCE = 1e-9


class Grid(NamedTuple):
    """The state in each cell of a map, and a symbol for each action."""

    states: Int[np.ndarray, "row column"]
    symbols: str
    remark: str = ""


class AbstractEpisodic(AbstractProblem):
    usual_methods: ClassVar = ("random", "q-learning", "double-q", "sarsa", "optimal")
    picture_caption: ClassVar = (
        "The greedy action in each cell, over the value that the method gives the cell. Blank "
        "cells end the episode or cannot be reached."
    )

    @property
    @abstractmethod
    def mdp(self) -> Mdp: ...

    @property
    def grid(self) -> Grid | None:
        return None

    @property
    def metrics(self) -> Sequence[Metric]:
        return RETURN, TOTAL_REWARD

    def notes(self, discount: float) -> Sequence[str]:
        endless = " A policy that may never end is cut off there too." if discount == 1 else ""
        return [
            f"The return is the greedy policy's from the start, with discount {discount:g}. The "
            f"total reward has no discount, and stops after {self.mdp.max_steps:,} steps.{endless} "
            "Both are computed exactly, so intervals show the spread over the seeds alone."
        ]

    def check(self, discount: float) -> None:
        _solution(self.mdp, discount)

    @property
    def table_shape(self) -> tuple[int, int]:
        return self.mdp.shape

    @property
    def num_pairs(self) -> int:
        return len(self.mdp.actions)

    def world(self, rule: str, discount: float) -> World:
        return World.simulating(self.mdp)

    def make_env(self) -> gymnasium.Env:
        raise MethodSkipped("it needs vector observations, and these states are plain numbers")

    def optimal(self, discount: float) -> TablePolicy:
        solution = _solution(self.mdp, discount)
        return TablePolicy(*self._numberings, solution.policy, solution.q)

    def scores(
        self, policy: Policy, discount: float, seed: int, *, quick: bool = False
    ) -> list[Score]:
        chosen = policy.chosen.tobytes() if isinstance(policy, TablePolicy) else None
        scores = [Score.exact(RETURN.name, _return(self.mdp, chosen, discount))]
        if not quick:
            scores.append(Score.exact(TOTAL_REWARD.name, _total_reward(self.mdp, chosen)))
        return scores

    def some_observations(self) -> np.ndarray:
        return self._numberings[0].spell(np.arange(1000) % self.mdp.num_states)

    def accuracy(self, run: Run, discount: float) -> Mapping[str, float]:
        mdp, solution, q = self.mdp, _solution(self.mdp, discount), run.q
        errors = (q[mdp.states, mdp.actions] - solution.pair_values)[self._reachable[mdp.states]]
        return {
            "distance_to_q_star": float(np.sqrt(np.mean(errors**2))),
            "overestimation": float(mdp.start @ (q.max(axis=1) - solution.values)),
        }

    def episode_records(self, run: Run, discount: float) -> Mapping[str, np.ndarray]:
        solution, (states, actions) = _solution(self.mdp, discount), run.openings
        regrets = solution.values[states] - solution.q[states, actions]
        return {"online_reward": run.returns, "wrong_first_action": regrets > 10 * _TOLERANCE}

    def exhibits(self, policy: AbstractModel) -> Mapping[str, np.ndarray]:
        if self.grid is None or not isinstance(policy, TablePolicy) or policy.q is None:
            return {}
        cells = self.grid.states
        values = np.where(self._reachable[cells], policy.q[cells].max(axis=-1), np.nan)
        return {"values": values, "actions": policy.chosen[cells]}

    def picture(self, name: str, exhibits: Mapping[str, np.ndarray]) -> Panel:
        assert self.grid is not None
        symbols = np.array(list(self.grid.symbols))[exhibits["actions"]]
        texts = np.where(np.isnan(exhibits["values"]), "", symbols).tolist()
        image = Image(values=exhibits["values"], label="value", texts=texts)
        return Panel(title=name, x_label=self.grid.remark or "column", y_label="row", image=image)

    @cached_property
    def _numberings(self) -> tuple[Numbering, Numbering]:
        return Numbering.naming(self.mdp.state_names), Numbering.naming(self.mdp.action_names)

    @cached_property
    def _reachable(self) -> np.ndarray:
        return np.isin(np.arange(self.mdp.num_states), reachable_states(self.mdp))


class MdpFile(AbstractEpisodic):
    """A CSV file as `linklearn solve` takes it. Episodes start in any state alike."""

    model: str = "file"
    path: StudyPath

    @property
    def title(self) -> str:
        return f"The MDP in {self.path.name}"

    @cached_property
    def mdp(self) -> Mdp:
        return read_mdp(self.path)


class Corridor(AbstractEpisodic):
    """Steps forward and back cost 1, and the step out of the far end earns 10."""

    model: str = "corridor"
    length: int = pydantic.Field(3, ge=1, le=1000)

    @property
    def title(self) -> str:
        return f"A corridor of {self.length} states"

    @cached_property
    def mdp(self) -> Mdp:
        return textbook.corridor(self.length, back=True)

    @property
    def grid(self) -> Grid:
        return Grid(np.arange(self.length)[None], "→←")


class Bias(AbstractEpisodic):
    """Stop with nothing, or go left to a choice of `bets` with rewards from N(mean, 1)."""

    default_discount: ClassVar = 1.0

    model: str = "bias"
    bets: int = pydantic.Field(10, ge=1, le=1000)
    mean: float = pydantic.Field(-0.1, ge=-1e6, le=1e6)

    @property
    def title(self) -> str:
        return f"Maximisation bias with {self.bets} noisy bets"

    @cached_property
    def mdp(self) -> Mdp:
        return textbook.maximisation_bias(self.bets, self.mean)


@lru_cache(maxsize=2)
def _solution(mdp: Mdp, discount: float) -> Solution:
    return solve(mdp, discount, tolerance=_TOLERANCE)


# Seeds and checkpoints keep arriving at the same few policies, which come here as bytes.
@lru_cache(maxsize=128)
def _return(mdp: Mdp, chosen: bytes | None, discount: float) -> float:
    chain, starts = _chain(mdp, chosen), mdp.start > 0
    values = (chain.discounted(discount) if discount < 1 else chain.total())[starts]
    return mdp.start[starts] @ values if np.isfinite(values).all() else _total_reward(mdp, chosen)


@lru_cache(maxsize=128)
def _total_reward(mdp: Mdp, chosen: bytes | None) -> float:
    return mdp.start @ _chain(mdp, chosen).within(mdp.max_steps)


def _chain(mdp: Mdp, chosen: bytes | None) -> Chain:
    if chosen is None:
        return Chain.under(mdp, mdp.allowed / mdp.allowed.sum(axis=1, keepdims=True))
    return Chain.under(mdp, np.frombuffer(chosen, np.int64))
