"""The compiled loops that need more than one table and one simulator."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from linklearn.rl.kernels import kernel
from linklearn.rl.kernels.loop import Course, Position, rule_at
from linklearn.rl.kernels.random import Stream
from linklearn.rl.kernels.simulator import Simulator, reset, step
from linklearn.rl.kernels.table import QTable, choose
from linklearn.rl.kernels.updates import Transition, respond


class Link(NamedTuple):
    gains: Float[np.ndarray, "state user"]
    powers: Float[np.ndarray, " level"]
    cross_gain: float
    price: float


@kernel
def own_reward(link: Link, gain: Any, power: Any, total_power: Any) -> Any:
    """One user's rate less the price of its power. `py_func` takes arrays."""
    interference = link.cross_gain * (total_power - power)
    return np.log2(1 + gain * power / (1 + interference)) - link.price * power


@kernel
def interact_per_user(
    fading: Simulator,
    link: Link,
    selfish: bool,
    table: QTable,
    course: Course,
    position: Position,
    until: int,
    levels: Int[np.ndarray, " user"],
    earned: Float[np.ndarray, " user"],
    stream: Stream,
) -> Position:
    """Every user learns for itself, in row `state * users + user` of the table.

    Args:
        levels: Each user's next action, kept between calls.
        earned: Room to work in.
    """
    state, _, episode_steps, steps, episodes, total_reward = position
    users = len(levels)
    while (elapsed := episodes if course.by_episode else steps) < until:
        rule = rule_at(course, elapsed)
        if episode_steps == 0:
            state = reset(fading, stream)
            for user in range(users):
                levels[user] = choose(table, state * users + user, rule.epsilon, stream)
        total_power = team = 0.0
        for user in range(users):
            total_power += link.powers[levels[user]]
        for user in range(users):
            power = link.powers[levels[user]]
            earned[user] = own_reward(link, link.gains[state, user], power, total_power)
            team += earned[user]
        next_state = step(fading, state, 0, stream)[0]
        for user in range(users):
            row, next_row = state * users + user, next_state * users + user
            seen = Transition(row, levels[user], earned[user] if selfish else team, next_row, False)
            levels[user] = respond(table, rule, seen, stream)
        state, steps, episode_steps = next_state, steps + 1, episode_steps + 1
        total_reward += team
        if episode_steps == course.max_episode_steps:
            episodes, episode_steps = episodes + 1, 0
    return Position(state, 0, episode_steps, steps, episodes, total_reward)


@kernel
def schedule_fairly(
    queues: Simulator,
    servable: Int[np.ndarray, "state user"],
    window: float,
    slots: int,
    throughputs: Float[np.ndarray, " user"],
    mean_rewards: Float[np.ndarray, " stretch"],
    stream: Stream,
) -> None:
    """Proportional-fair scheduling. Fills in the mean reward of each stretch of `slots`."""
    state = reset(queues, stream)
    for stretch in range(len(mean_rewards)):
        total = 0.0
        for _ in range(slots):
            served, best = 0, -1.0
            for user in range(len(throughputs)):
                claim = servable[state, user] / (throughputs[user] + 1e-12)
                served, best = (user, claim) if claim > best else (served, best)
                throughputs[user] *= 1 - 1 / window
            throughputs[served] += servable[state, served] / window
            state, reward, _, _ = step(queues, state, served, stream)
            total += reward
        mean_rewards[stretch] = total / slots
