"""The loops that apply a rule: to a world that answers actions, and to a log."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from linklearn.rl.kernels import kernel
from linklearn.rl.kernels.random import Stream
from linklearn.rl.kernels.table import QTable, choose
from linklearn.rl.kernels.updates import Rule, Transition, draw_plane, respond, update


class Course(NamedTuple):
    """A whole run: `length` steps or episodes, over which the rule `first` turns into `last`."""

    first: Rule
    last: Rule
    length: int
    by_episode: bool
    max_episode_steps: int


class Position(NamedTuple):
    """Where a run stands. `reward` is the sum over all its steps."""

    state: int = 0
    action: int = 0
    episode_steps: int = 0
    steps: int = 0
    episodes: int = 0
    reward: float = 0.0


@kernel
def fade(first: float, last: float, progress: float) -> float:
    """From `first` to `last` with the cube of the share of the run that is left."""
    return last + (1 - progress) ** 3 * (first - last)


@kernel
def rule_at(course: Course, elapsed: int) -> Rule:
    first, last, progress = course.first, course.last, elapsed * (1 / course.length)
    epsilon = fade(first.epsilon, last.epsilon, progress)
    step_size = fade(first.step_size, last.step_size, progress)
    return Rule(first.kind, first.discount, epsilon, step_size, first.slowing)


@kernel
def interact(
    world: Any,
    table: QTable,
    course: Course,
    position: Position,
    until: int,
    diary: Float[np.ndarray, "episode 3"],
    stream: Stream,
) -> Position:
    """Goes on to step or episode `until`.

    Args:
        world: A `Simulator`. `interact.py_func` takes any object with its `reset` and `step`.
        diary: Gets the first state, first action and total reward of the episodes that fit.
    """
    state, action, episode_steps, steps, episodes, total_reward = position
    state, action = np.uint32(state), np.uint32(action)  # type: ignore[assignment]
    while (elapsed := episodes if course.by_episode else steps) < until:
        rule = rule_at(course, elapsed)
        if episode_steps == 0:
            state = world.reset(stream)
            action = choose(table, state, rule.epsilon, stream)
            if episodes < len(diary):
                diary[episodes, 0], diary[episodes, 1] = state, action
        next_state, reward, terminated, truncated = world.step(state, action, stream)
        seen = Transition(state, action, reward, next_state, terminated)
        action = respond(table, rule, seen, stream)
        state = next_state
        steps, episode_steps = steps + 1, episode_steps + 1
        total_reward += reward
        if episodes < len(diary):
            diary[episodes, 2] += reward
        if terminated or truncated or episode_steps == course.max_episode_steps:
            episodes, episode_steps = episodes + 1, 0
    return Position(state, action, episode_steps, steps, episodes, total_reward)


@kernel
def replay(
    moves: Int[np.ndarray, "row 4"],
    rewards: Float[np.ndarray, " row"],
    terminal: Bool[np.ndarray, " row"],
    table: QTable,
    course: Course,
    stream: Stream,
) -> None:
    """Passes over a log. `moves` holds the state, action, next state and next action."""
    for elapsed in range(course.length):
        rule = rule_at(course, elapsed)
        for row in range(len(moves)):
            state, action, next_state = moves[row, 0], moves[row, 1], moves[row, 2]
            seen = Transition(state, action, rewards[row], next_state, terminal[row])
            update(table, rule, draw_plane(rule, stream), seen, moves[row, 3], stream)
