"""Small MDPs that each show one thing about learning."""

import numpy as np
from scipy import special

from linklearn.rl.mdp import Mdp

_REWARD_LEVELS = 512


def corridor(length: int = 3, *, back: bool = False) -> Mdp:
    """A row of states. A step costs 1, and the one out of the last state earns 10.

    Args:
        back: Whether there is a second action, which steps away from the goal.
    """
    last = length - 1
    outcomes = [(at, 0, at + 1, 1, 10 if at == last else -1, at == last) for at in range(length)]
    outcomes += [(at, 1, max(at - 1, 0), 1, -1, False) for at in range(length) if back]
    return Mdp.from_transitions(*zip(*outcomes, strict=True), start=np.arange(length) == 0)


def maximisation_bias(num_bets: int = 10, mean: float = -0.1) -> Mdp:
    """Sutton and Barto's example 6.7.

    In state 0, action 0 ends the episode with nothing, and action 1 goes left to state 1. There
    each of `num_bets` actions ends it with a reward from N(mean, 1), held as equally likely
    quantiles.
    """
    noise = special.ndtri((np.arange(_REWARD_LEVELS) + 0.5) / _REWARD_LEVELS)
    outcomes = [(0, 0, 0, 1.0, 0.0, True), (0, 1, 1, 1.0, 0.0, False)] + [
        (1, bet, 1, 1 / _REWARD_LEVELS, reward, True)
        for bet in range(num_bets)
        for reward in mean + noise / noise.std()
    ]
    return Mdp.from_transitions(*zip(*outcomes, strict=True), start=[1, 0])
