"""Any registered Gymnasium environment with discrete actions."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import gymnasium
import numpy as np
import pydantic

from linklearn.control.problems.base import AbstractProblem, Policy
from linklearn.control.problems.episodic import RETURN, TOTAL_REWARD, AbstractEpisodic, Grid
from linklearn.core.errors import InputError, MethodSkipped, blamed_on
from linklearn.core.figures import Panel
from linklearn.core.model import AbstractModel
from linklearn.core.options import Options
from linklearn.core.scores import Metric, Score
from linklearn.core.seeds import derive_seed
from linklearn.core.splits import MAX_UNITS, contiguous_blocks
from linklearn.rl.environments import (
    as_member,
    exposed_mdp,
    numbering_of,
    play,
    require_numbering,
)
from linklearn.rl.learners import World
from linklearn.rl.mdp import Mdp
from linklearn.rl.policies import TablePolicy


class GymnasiumProblem(Options):
    """The `[problem]` table. `opened` gives the problem itself, which depends on the environment.

    Attributes:
        options: Keyword arguments of `gymnasium.make`.
        test_episodes: Played to score a policy, where there is no transition table.
    """

    model: str = "gymnasium"
    id: str
    options: dict[str, Any] = pydantic.Field(default_factory=dict)
    test_episodes: int = pydantic.Field(200, ge=2, le=1_000_000)

    @pydantic.field_validator("id")
    @classmethod
    def _names_no_module(cls, name: str) -> str:
        if ":" in name:
            raise InputError(
                f"must not name a module, since a study file runs no code, got {name!r}; register "
                "the environment in Python, and then call linklearn.run"
            )
        return name

    @property
    def title(self) -> str:
        return self.id

    def make_env(self) -> gymnasium.Env:
        try:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                return gymnasium.make(self.id, **self.options)
        except (gymnasium.error.Error, ImportError) as error:
            raise InputError(f"problem.id: cannot make {self.id!r}: {error}") from None
        except (TypeError, ValueError, LookupError, AssertionError) as error:
            reason = str(error).partition(" was raised from")[0]
            raise InputError(
                f"problem.options: {self.id} refuses {self.options}: {reason}"
            ) from None

    def opened(self) -> AbstractProblem:
        env = self.make_env()
        with blamed_on(f"problem.id: {self.id}"):
            require_numbering(env.action_space, "actions")
            return (_Exposed if exposed_mdp(env) else _Sampled)(**dict(self))


class _Exposed(GymnasiumProblem, AbstractEpisodic):
    """With a transition table: learned in the compiled loop, and scored exactly."""

    @cached_property
    def mdp(self) -> Mdp:
        mdp = exposed_mdp(self.make_env())
        assert mdp is not None
        return mdp

    @cached_property
    def grid(self) -> Grid | None:
        env: Any = self.make_env().unwrapped
        states = np.arange(self.mdp.num_states)
        match type(env).__name__:
            case "FrozenLakeEnv":
                return Grid(states.reshape(env.nrow, env.ncol), "←↓→↑")
            case "CliffWalkingEnv":
                return Grid(states.reshape(env.shape), "↑→↓←")
            case "TaxiEnv":
                cells = env.encode(*np.indices((5, 5)), 1, 2)
                return Grid(cells, "↓↑→←PD", "column, with the passenger at top right")
        return None


class _Sampled(GymnasiumProblem, AbstractProblem):
    """Without one: stepped in Python, and scored on fresh episodes."""

    usual_methods: ClassVar = ("random", "q-learning", "dqn")
    picture_caption: ClassVar = ""

    @property
    def metrics(self) -> Sequence[Metric]:
        return RETURN, TOTAL_REWARD

    def notes(self, discount: float) -> Sequence[str]:
        return [
            f"The return is the greedy policy's from the start, with discount {discount:g}, and "
            f"the total reward has no discount. Both are means over {self.test_episodes:,} fresh "
            "episodes for each seed, the same for every method."
        ]

    def check(self, discount: float) -> None:
        """Whether episodes end is not known, but they are always cut short."""

    @cached_property
    def table_shape(self) -> tuple[int, int]:
        env = self.make_env()
        if (observations := numbering_of(env.observation_space)) is None:
            raise MethodSkipped("a table needs discrete observations; use dqn")
        return observations.count, require_numbering(env.action_space, "actions").count

    @property
    def is_compiled(self) -> bool:
        return False

    def world(self, rule: str, discount: float) -> World:
        return World.of(self.make_env(), rule, discount)

    def check_optimal(self) -> None:
        raise MethodSkipped(f"{self.id} does not expose a complete transition table")

    def optimal(self, discount: float) -> TablePolicy:
        raise AssertionError("check_optimal skips it")

    def scores(
        self, policy: Policy, discount: float, seed: int, *, quick: bool = False
    ) -> list[Score]:
        env, count = self.make_env(), max(self.test_episodes // (10 if quick else 1), 2)
        space = env.action_space
        space.seed(seed)

        def act(observation: Any) -> Any:
            if policy is None:
                return space.sample()
            batch = np.atleast_1d(observation)[None] if vectors else [observation]
            return as_member(space, policy(batch)[0])

        vectors = not isinstance(env.observation_space, gymnasium.spaces.Discrete)
        played = play(env, act, [derive_seed(seed, episode) for episode in range(count)], discount)
        units = contiguous_blocks(count, MAX_UNITS)
        return [
            Score.summed(metric.name, values, np.ones(count), units, {})
            for metric, values in zip(self.metrics, played, strict=True)
        ]

    def some_observations(self) -> np.ndarray:
        return np.array(1000 * [self.make_env().reset(seed=0)[0]])

    def exhibits(self, policy: AbstractModel) -> Mapping[str, np.ndarray]:
        return {}

    def picture(self, name: str, exhibits: Mapping[str, np.ndarray]) -> Panel:
        raise AssertionError("there are no exhibits")
