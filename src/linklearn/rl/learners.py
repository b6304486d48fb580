"""Tabular learning by trial and error, in a compiled simulator or a Gymnasium environment."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import gymnasium
import numpy as np
from jaxtyping import Bool, Float

from linklearn.core.errors import InputError
from linklearn.core.options import parse
from linklearn.core.threads import in_threads
from linklearn.rl.endings import proper_policy
from linklearn.rl.environments import Stepper, exposed_mdp, require_numbering, step_limit
from linklearn.rl.kernels.loop import Position, interact
from linklearn.rl.kernels.random import new_stream
from linklearn.rl.kernels.simulator import Simulator
from linklearn.rl.kernels.table import QTable
from linklearn.rl.kernels.updates import num_planes
from linklearn.rl.limits import DEFAULT_DISCOUNT
from linklearn.rl.mdp import Mdp
from linklearn.rl.numbering import Numbering
from linklearn.rl.policies import TablePolicy
from linklearn.rl.tuning import Tuning, table_bytes

FEWER_STATES = "use fewer states or actions, or dqn"
_MAX_DIARY = 100_000
_STRETCH_STEPS = 20_000_000


@dataclass(frozen=True)
class World:
    """All that a learner gets: something to act in, and never its probabilities.

    Attributes:
        allowed: The actions of each state. An environment may narrow them as it goes.
        max_steps: Where an episode is cut short.
    """

    dynamics: Simulator | gymnasium.Env
    observations: Numbering
    actions: Numbering
    allowed: Bool[np.ndarray, "state action"]
    max_steps: int

    @classmethod
    def of(cls, problem: Mdp | gymnasium.Env, rule: str, discount: float) -> Self:
        """Compiled if there is a transition table. Refuses what cannot be learned."""
        if not isinstance(problem, Mdp) and (exposed := exposed_mdp(problem)):
            problem = exposed
        if isinstance(problem, Mdp):
            table_bytes(rule, *problem.shape, FEWER_STATES)
            if discount == 1:
                proper_policy(problem)
            return cls.simulating(problem)
        observations = require_numbering(problem.observation_space, "observations")
        actions = require_numbering(problem.action_space, "actions")
        table_bytes(rule, observations.count, actions.count, FEWER_STATES)
        allowed = np.ones((observations.count, actions.count), bool)
        return cls(problem, observations, actions, allowed, step_limit(problem))

    @classmethod
    def simulating(cls, mdp: Mdp) -> Self:
        names = Numbering.naming(mdp.state_names), Numbering.naming(mdp.action_names)
        return cls(mdp.simulator, *names, mdp.allowed, mdp.max_steps)


class Run:
    """One learner in one world, which can be advanced in stretches and looked at between them."""

    def __init__(self, world: World, rule: str, discount: float, tuning: Tuning, seed: int) -> None:
        compiled = isinstance(world.dynamics, Simulator)
        tuning = tuning.sized(int(world.allowed.sum()), compiled=compiled)
        self.world, self.position = world, Position()
        self.course = tuning.course(rule, discount, world.max_steps)
        planes = num_planes(self.course.first.kind)
        self.table = QTable.create(world.allowed, planes, tuning.initial_value)
        self._diary = np.zeros((min(tuning.episodes or _MAX_DIARY, _MAX_DIARY), 3))
        self._stream = new_stream(seed)
        self._dynamics: Any = world.dynamics
        self._interact = interact
        if isinstance(world.dynamics, gymnasium.Env):
            self._dynamics = Stepper(world.dynamics, self.table, seed)
            self._interact = interact.py_func

    @property
    def elapsed(self) -> int:
        """Steps or episodes, whichever the run is measured in."""
        return self.position.episodes if self.course.by_episode else self.position.steps

    def advance(self, until: int | None = None) -> Self:
        """Goes on to that step or episode, or to the end."""
        until = until or self.course.length
        # Compiled code does not see Ctrl-C, so it comes back every second or so.
        stretch = _STRETCH_STEPS // (self.world.max_steps if self.course.by_episode else 1) + 1
        while self.elapsed < until:
            self.position = self._act(min(until, self.elapsed + stretch))
        return self

    @property
    def q(self) -> Float[np.ndarray, "state action"]:
        """Forbidden actions have −inf."""
        return self.table.q()

    @property
    def policy(self) -> TablePolicy:
        return TablePolicy.greedy(self.world.observations, self.world.actions, self.q)

    @property
    def returns(self) -> Float[np.ndarray, " episode"]:
        """The total reward of each finished episode, up to the first 100,000."""
        return self._diary[: self.position.episodes, 2]

    @property
    def openings(self) -> tuple[np.ndarray, np.ndarray]:
        """The first state and the first action of those episodes."""
        states, actions = self._diary[: self.position.episodes, :2].astype(int).T
        return states, actions

    def _act(self, until: int) -> Position:
        return self._interact(
            self._dynamics, self.table, self.course, self.position, until, self._diary, self._stream
        )


def learn(
    problem: Mdp | gymnasium.Env,
    rule: str = "q-learning",
    *,
    discount: float = DEFAULT_DISCOUNT,
    seed: int = 0,
    **tuning: Any,
) -> Run:
    """Learns action values with `q-learning`, `double-q`, `sarsa` or `expected-sarsa`.

    Args:
        tuning: The fields of `Tuning`.
    """
    return learn_many(problem, rule, discount=discount, seeds=[seed], **tuning)[0]


def learn_many(
    problem: Mdp | gymnasium.Env,
    rule: str = "q-learning",
    *,
    seeds: Iterable[int],
    discount: float = DEFAULT_DISCOUNT,
    **tuning: Any,
) -> list[Run]:
    """One run of `learn` for each seed. Compiled runs go side by side, one on each core."""
    options, seeds = parse(Tuning, tuning), list(seeds)
    if min(seeds, default=-1) < 0:
        raise InputError(f"seeds: must list at least one and none below 0, got {seeds[:10]}")
    options.course(rule, discount, 1)  # refuses a bad rule or discount before any work
    world = World.of(problem, rule, discount)

    def run(seed: int) -> Run:
        return Run(world, rule, discount, options, seed).advance()

    return in_threads(run, seeds) if isinstance(world.dynamics, Simulator) else [*map(run, seeds)]
