"""Gymnasium environments: their spaces, their transition tables, and stepping them in Python."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

from linklearn.core.errors import InputError
from linklearn.rl.kernels.random import Stream
from linklearn.rl.kernels.table import QTable, allow
from linklearn.rl.mdp import Mdp
from linklearn.rl.numbering import Numbering

_TRANSPARENT_WRAPPERS = (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
_START_DRAWS = 10_000
_MAX_STEPS = 10_000


def numbering_of(space: spaces.Space) -> Numbering | None:
    """None unless the space is discrete."""
    match space:
        case spaces.Discrete():
            return Numbering.integers(int(space.n), int(space.start))
        case spaces.MultiDiscrete() if space.nvec.ndim == 1:
            return Numbering(tuple(space.nvec.tolist()), tuple(space.start.tolist()), False)
        case spaces.MultiBinary() if len(space.shape) == 1:
            return Numbering.vectors(*[2] * space.shape[0])
        case spaces.Tuple():
            parts = [part for part in space.spaces if isinstance(part, spaces.Discrete)]
            if len(parts) == len(space):
                sizes, starts = zip(*((int(p.n), int(p.start)) for p in parts), strict=True)
                return Numbering(sizes, starts, False)
    return None


def require_numbering(space: spaces.Space, what: str) -> Numbering:
    if (numbering := numbering_of(space)) is None:
        raise InputError(f"the {what} must be discrete, got a {type(space).__name__} space")
    return numbering


def as_member(space: spaces.Space, value: np.ndarray) -> Any:
    """One action or observation in the type that the space's own samples have."""
    if isinstance(space, spaces.Tuple):
        return tuple(value.tolist())
    return value.astype(space.dtype) if value.ndim else int(value)


def step_limit(env: gymnasium.Env) -> int:
    """Where episodes are cut short. An environment with no limit of its own gets one."""
    return (env.spec and env.spec.max_episode_steps) or _MAX_STEPS


def exposed_mdp(env: gymnasium.Env) -> Mdp | None:
    """The MDP of an environment that lists its transitions in `P`, as the toy-text ones do.

    None if it has no such table, or if the table does not tell the whole story: under a wrapper
    that may change what is seen or earned, or with masks that are known only while stepping.
    """
    inner: Any = env
    while type(inner) in _TRANSPARENT_WRAPPERS:
        inner = inner.env
    states, actions = env.observation_space, env.action_space
    if not (
        not isinstance(inner, gymnasium.Wrapper)
        and isinstance(getattr(inner, "P", None), Mapping)
        and isinstance(states, spaces.Discrete)
        and isinstance(actions, spaces.Discrete)
        and not getattr(inner, "fickle_passenger", False)  # Taxi applies this outside its table
    ):
        return None
    masked = "action_mask" in env.reset(seed=0)[1]
    if masked and not callable(getattr(inner, "action_mask", None)):
        return None
    first_state, first_action = int(states.start), int(actions.start)
    masks = {state: inner.action_mask(state) for state in inner.P if masked}
    outcomes = [
        (state - first_state, action - first_action, target - first_state, chance, reward, ends)
        for state, by_action in inner.P.items()
        for action, listed in by_action.items()
        if not masked or masks[state][action - first_action]
        for chance, target, reward, ends in listed
    ]
    start = getattr(inner, "initial_state_distrib", None)
    if start is None:
        drawn = [env.reset()[0] - first_state for _ in range(_START_DRAWS)]
        start = np.bincount(drawn, minlength=states.n)
    return Mdp.from_transitions(
        *zip(*outcomes, strict=True),
        start=start,
        state_names=range(first_state, first_state + states.n),
        action_names=range(first_action, first_action + actions.n),
        max_steps=env.spec.max_episode_steps if env.spec else None,
    )


class Stepper:
    """Gives an environment the `reset` and `step` of a simulator, and its masks to a table."""

    def __init__(self, env: gymnasium.Env, table: QTable, seed: int) -> None:
        self._env, self._table = env, table
        self._observations = require_numbering(env.observation_space, "observations")
        self._actions = member_list(env.action_space)
        self._states: dict[Any, int] = {}
        env.reset(seed=seed)

    def reset(self, _: Stream) -> int:
        return self._enter(*self._env.reset())

    def step(self, state: int, action: int, _: Stream) -> tuple[int, float, bool, bool]:
        observation, reward, terminated, truncated, info = self._env.step(self._actions[action])
        next_state = state if terminated else self._enter(observation, info)
        return next_state, float(reward), bool(terminated), bool(truncated)

    def _enter(self, observation: Any, info: dict[str, Any]) -> int:
        key = observation.tobytes() if isinstance(observation, np.ndarray) else observation
        if (state := self._states.get(key)) is None:
            state = self._states[key] = int(self._observations.number(observation))
        if (mask := info.get("action_mask")) is not None:
            allowed = np.asarray(mask, bool)
            if allowed.shape != (len(self._actions),) or not allowed.any():
                raise InputError(
                    f"action_mask: must have {len(self._actions)} entries and allow an action, "
                    f"got {mask} for the observation {observation}"
                )
            allow(self._table, state, allowed[None])
        return state


def member_list(space: spaces.Space) -> list[Any]:
    """Every action of a discrete space, by number."""
    actions = require_numbering(space, "actions")
    return [as_member(space, value) for value in actions.spell(np.arange(actions.count))]


def play(
    env: gymnasium.Env, act: Callable[[Any], Any], seeds: Iterable[int], discount: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """The discounted return and the total reward of one episode for each seed."""
    episodes = []
    for seed in seeds:
        observation, rewards = env.reset(seed=seed)[0], []
        for _ in range(step_limit(env)):
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            rewards.append(float(reward))
            if terminated or truncated:
                break
        episodes.append((discount ** np.arange(len(rewards)) @ rewards, sum(rewards)))
    returns, totals = np.array(episodes).T
    return returns, totals
