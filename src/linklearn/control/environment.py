"""A radio problem as a Gymnasium environment, stepped by the learners' own simulator."""

from typing import Any

import gymnasium
import numpy as np

from linklearn.control.problems import RADIO_PROBLEMS
from linklearn.control.problems.radio import AbstractRadio
from linklearn.core.errors import blamed_on
from linklearn.core.options import parse
from linklearn.rl.kernels.random import new_stream
from linklearn.rl.numbering import Numbering


class RadioEnv(gymnasium.Env):
    """Where some actions only repeat others, `info["action_mask"]` leaves those out."""

    def __init__(self, problem: AbstractRadio) -> None:
        self.problem = problem
        self.observation_space = _space(problem.observations)
        self.action_space = _space(problem.actions)
        self._observations = problem.observations.spell(np.arange(problem.observations.count))
        self._actions, self._masks = problem.actions, problem.masks
        self._state, self._stream = 0, new_stream(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._stream = new_stream(int(self.np_random.integers(2**63)))
        return self._enter(self.problem.reset(self._stream))

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        plain = self._actions.scalar and type(action) is int and 0 <= action < self._actions.count
        if not plain:
            with blamed_on("action"):
                action = int(self._actions.number(action))
        state, reward = self.problem.step(self._state, action, self._stream)
        observation, info = self._enter(state)
        return observation, reward, False, False, info

    def _enter(self, state: int) -> tuple[np.ndarray, dict[str, Any]]:
        self._state = state
        info = {} if self._masks is None else {"action_mask": self._masks[state].astype(np.int8)}
        return self._observations[state].copy(), info


def make(model: str, **options: Any) -> RadioEnv:
    """`options` are the keys of a study's `[problem]` table."""
    return RadioEnv(parse(RADIO_PROBLEMS[model], options))


def _space(numbering: Numbering) -> gymnasium.Space:
    if numbering.scalar:
        return gymnasium.spaces.Discrete(numbering.count)
    return gymnasium.spaces.MultiDiscrete(list(numbering.sizes))
