"""One compiled simulator for every finite problem, at a fixed cost for each random draw."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt32
from numba import types
from numba.extending import overload_method

from linklearn.rl.kernels import OPTIONS, kernel
from linklearn.rl.kernels.random import Stream, halves, scaled


class Lotteries(NamedTuple):
    """Distributions over outcomes, as Walker's alias tables.

    Lottery i has the cells `first[i]` to `first[i + 1]`. A draw picks one of them uniformly, and
    then its side 0 or 1 by `cutoffs`. An outcome is a number and a reward.
    """

    first: UInt32[np.ndarray, " lottery+1"]
    cutoffs: UInt32[np.ndarray, " cell"]
    numbers: UInt32[np.ndarray, " 2*cell"]
    rewards: Float[np.ndarray, " 2*cell"]

    @classmethod
    def create(
        cls, first: np.ndarray, probabilities: np.ndarray, numbers: np.ndarray, rewards: np.ndarray
    ) -> "Lotteries":
        first, sizes = first.astype(np.uint32), np.diff(first)
        own = np.arange(len(probabilities))
        shares, aliases = probabilities * np.repeat(sizes, sizes), own.copy()
        _pair_off(first, shares, aliases, np.empty((2, sizes.max()), np.int64))
        sides = np.column_stack([own, aliases]).ravel()
        cutoffs = np.clip(shares * 2.0**32, 0, 2**32 - 1).astype(np.uint32)
        return cls(first, cutoffs, numbers[sides].astype(np.uint32), rewards[sides].astype(float))


class Simulator(NamedTuple):
    """An action earns a reward and leads to an afterstate, whose lotteries are then drawn.

    Their numbers add up to the next state, and their rewards are earned too. The number of states
    stands for the end of the episode. The last lottery draws the start.
    """

    rewards: Float[np.ndarray, "state action"]
    afterstates: UInt32[np.ndarray, "state action"]
    draws: UInt32[np.ndarray, "afterstate factor"]
    lotteries: Lotteries


@kernel
def _pair_off(
    first: np.ndarray, shares: np.ndarray, aliases: np.ndarray, stacks: Int[np.ndarray, "2 cell"]
) -> None:
    """Fills each cell whose share is below 1 from one that is above (Vose's method)."""
    for lottery in range(len(first) - 1):
        short = full = 0
        for cell in range(first[lottery], first[lottery + 1]):
            if shares[cell] < 1:
                stacks[0, short], short = cell, short + 1
            else:
                stacks[1, full], full = cell, full + 1
        while short and full:
            taker, giver = stacks[0, short - 1], stacks[1, full - 1]
            aliases[taker] = giver
            shares[giver] -= 1 - shares[taker]
            if shares[giver] < 1:
                stacks[0, short - 1], full = giver, full - 1
            else:
                short -= 1


@kernel
def _draw(lotteries: Lotteries, lottery: int, stream: Stream) -> tuple[int, float]:
    pick, coin = halves(stream)
    first = lotteries.first[lottery]
    cell = first + scaled(pick, lotteries.first[lottery + 1] - first)
    side = np.uint64(2 * cell + (coin >= lotteries.cutoffs[cell]))
    return lotteries.numbers[side], lotteries.rewards[side]


@kernel
def reset(simulator: Simulator, stream: Stream) -> int:
    return _draw(simulator.lotteries, len(simulator.lotteries.first) - 2, stream)[0]


@kernel
def step(
    simulator: Simulator, state: int, action: int, stream: Stream
) -> tuple[int, float, bool, bool]:
    """The next state, the reward, and whether the episode is terminated or truncated."""
    afterstate, reward = simulator.afterstates[state, action], simulator.rewards[state, action]
    next_state = 0
    for factor in range(simulator.draws.shape[1]):
        number, earned = _draw(simulator.lotteries, simulator.draws[afterstate, factor], stream)
        next_state += number
        reward += earned
    return np.uint32(next_state), reward, next_state == len(simulator.rewards), False  # type: ignore[return-value]


# As methods, `reset` and `step` let one loop drive a simulator or, uncompiled, a Python object.
@overload_method(types.NamedTuple, "reset", jit_options=OPTIONS, strict=False)
def _reset_method(simulator: Any, stream: Any) -> Any:
    return reset.py_func if simulator.instance_class is Simulator else None


@overload_method(types.NamedTuple, "step", jit_options=OPTIONS, strict=False)
def _step_method(simulator: Any, state: Any, action: Any, stream: Any) -> Any:
    return step.py_func if simulator.instance_class is Simulator else None
