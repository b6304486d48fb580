"""One compiled simulator for every finite problem, at a fixed cost for each random draw."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt32
from numba import types
from numba.extending import overload_method

from linklearn.rl.kernels import OPTIONS, kernel
from linklearn.rl.kernels.random import Stream, halves, scaled


class Cells(NamedTuple):
    """Walker's alias tables. A lottery is a run of cells, given by its first one and their count.

    A draw picks one of them uniformly, and then its side 0 or 1 by `cutoffs`. Each side is an
    outcome: a number and a reward.
    """

    cutoffs: UInt32[np.ndarray, " cell"]
    numbers: UInt32[np.ndarray, "cell 2"]
    rewards: Float[np.ndarray, "cell 2"]


class Simulator(NamedTuple):
    """An action earns a reward and leads to an afterstate, whose lotteries are then drawn.

    Their numbers add up to the next state, and their rewards are earned too. The number of states
    stands for the end of the episode.

    Attributes:
        afterstates: Empty if each entry of `rewards` is an afterstate of its own. That spares a
            look-up on the way to the next state, which is what a step waits for.
    """

    rewards: Float[np.ndarray, "state action"]
    afterstates: UInt32[np.ndarray, " state*action"]
    draws: UInt32[np.ndarray, "afterstate factor 2"]
    start: UInt32[np.ndarray, "2"]
    cells: Cells

    @classmethod
    def create(
        cls,
        rewards: Float[np.ndarray, "state action"],
        afterstates: Int[np.ndarray, "..."],
        lotteries: Int[np.ndarray, "afterstate factor"],
        sizes: Int[np.ndarray, " lottery"],
        outcomes: tuple[np.ndarray, np.ndarray, np.ndarray],
        start: Float[np.ndarray, " state"],
    ) -> "Simulator":
        """`outcomes` holds the probabilities, numbers and rewards of one lottery after another."""
        starts = np.flatnonzero(start)
        opening = start[starts] / start.sum(), starts, np.zeros(len(starts))
        chances, numbers, earned = map(np.concatenate, zip(outcomes, opening, strict=True))
        sizes = np.r_[sizes, len(starts)]
        first = np.r_[0, np.cumsum(sizes)]
        shares, aliases = chances * np.repeat(sizes, sizes), np.arange(len(chances))
        _pair_off(first, shares, aliases, np.empty((2, sizes.max()), np.int64))
        sides = np.column_stack([np.arange(len(chances)), aliases])
        cutoffs = np.clip(shares * 2.0**32, 0, 2**32 - 1).astype(np.uint32)
        cells = Cells(cutoffs, numbers[sides].astype(np.uint32), earned[sides].astype(float))
        runs = np.column_stack([first[:-1], sizes]).astype(np.uint32)
        draws = np.ascontiguousarray(runs[lotteries])
        afterstates = afterstates.astype(np.uint32).ravel()
        return cls(np.array(rewards, float, order="C"), afterstates, draws, runs[-1], cells)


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
def _draw(cells: Cells, first: int, count: int, stream: Stream) -> tuple[int, float]:
    if count == 1:
        return cells.numbers[first, 0], cells.rewards[first, 0]
    pick, coin = halves(stream)
    cell = np.uint64(first + scaled(pick, count))
    # Both numbers are fetched while the cutoff is, and one is then kept without a branch.
    side, own, alias = coin >= cells.cutoffs[cell], cells.numbers[cell, 0], cells.numbers[cell, 1]
    return alias if side else own, cells.rewards[cell, np.uint64(side)]


@kernel
def reset(simulator: Simulator, stream: Stream) -> int:
    return _draw(simulator.cells, simulator.start[0], simulator.start[1], stream)[0]


@kernel
def step(
    simulator: Simulator, state: int, action: int, stream: Stream
) -> tuple[int, float, bool, bool]:
    """The next state, the reward, and whether the episode is terminated or truncated."""
    afterstate = np.uint64(state * simulator.rewards.shape[1] + action)
    if len(simulator.afterstates):
        afterstate = simulator.afterstates[afterstate]
    draws, next_state, reward = simulator.draws[afterstate], 0, simulator.rewards[state, action]
    for factor in range(len(draws)):
        number, earned = _draw(simulator.cells, draws[factor, 0], draws[factor, 1], stream)
        next_state += number
        reward += earned
    return np.uint32(next_state), reward, next_state == len(simulator.rewards), False  # type: ignore[return-value]


# As methods, `reset` and `step` let one loop drive a simulator or, uncompiled, a Python object.
@overload_method(types.NamedTuple, "reset", jit_options=OPTIONS, strict=False)  # type: ignore[call-arg]
def _reset_method(simulator: Any, stream: Any) -> Any:
    return reset.py_func if simulator.instance_class is Simulator else None


@overload_method(types.NamedTuple, "step", jit_options=OPTIONS, strict=False)  # type: ignore[call-arg]
def _step_method(simulator: Any, state: Any, action: Any, stream: Any) -> Any:
    return step.py_func if simulator.instance_class is Simulator else None
