"""Exact solutions of an MDP: discounted, undiscounted and by the average reward."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from linklearn.core.errors import InputError
from linklearn.rl.chains import Chain, StateValues
from linklearn.rl.endings import proper_policy
from linklearn.rl.iteration import Iteration
from linklearn.rl.limits import DEFAULT_DISCOUNT, require_choice, require_share
from linklearn.rl.mdp import Mdp

# Each method's cheap step, and how many of them it takes before exact policy evaluations take
# over. Those need a few rounds whatever the discount, so no method can run for long.
_METHODS: dict[str, tuple[Callable[[Iteration, float], None], int]] = {
    "modified-policy-iteration": (Iteration.follow_policy, 100),
    "value-iteration": (Iteration.accept, 5000),
    "policy-iteration": (Iteration.accept, 0),
}
METHODS = tuple(_METHODS)
DEFAULT_TOLERANCE = 1e-6

# The relative error allowed for in a linear solve that no discount keeps well conditioned.
_SOLVE_ROUNDING = 1e-12


@dataclass(frozen=True)
class Solution:
    """Optimal values and a policy that attains them.

    Attributes:
        pair_values: Q* of each of the MDP's pairs. `q` spreads them over a table.
        pairs: Each state's optimal pair.
        gains: The reward a step from each state, if the average reward was solved for. The
            values are then relative ones.
    """

    mdp: Mdp
    pair_values: Float[np.ndarray, " pair"]
    pairs: Int[np.ndarray, " state"]
    gains: StateValues | None = None

    @property
    def q(self) -> Float[np.ndarray, "state action"]:
        """Forbidden actions have −inf."""
        return self.mdp.tabulate(self.pair_values, -np.inf)

    @property
    def values(self) -> StateValues:
        return self.pair_values[self.pairs]

    @property
    def policy(self) -> Int[np.ndarray, " state"]:
        return self.mdp.actions[self.pairs]


def solve(
    mdp: Mdp,
    discount: float = DEFAULT_DISCOUNT,
    *,
    method: str = METHODS[0],
    tolerance: float = DEFAULT_TOLERANCE,
) -> Solution:
    """Maximises the expected return. Every value is within `tolerance` of the true one.

    >>> stay = [[[0.8, 0.2]] * 2, [[0.2, 0.8]] * 2]
    >>> solve(Mdp.from_arrays(stay, [[5, 1], [2, 8]]), 0.9).values.round(4).tolist()
    [61.7391, 68.2609]

    Raises:
        InputError: If the discount is 1, and a state cannot end or can earn without limit.
    """
    iteration = Iteration(mdp, require_share("discount", discount), tolerance * (1 - discount))
    if discount == 1:
        return _solve_undiscounted(iteration, method, tolerance)

    # The true values exceed `values` by between the least and the greatest change, over 1 − γ
    # (MacQueen's bounds). Where episodes end, the end's change of 0 is among them.
    def middle() -> float:
        return 0.0 if mdp.can_end else (iteration.change.min() + iteration.change.max()) / 2

    def settled() -> bool:
        return float(np.abs(iteration.change - middle()).max()) <= iteration.goal / 2

    if not _sweep(iteration, method, tolerance, settled):
        _iterate_policies(iteration, lambda chain: chain.discounted(discount), settled)
    return Solution(mdp, iteration.q + discount * middle() / (1 - discount), iteration.policy)


def solve_average(
    mdp: Mdp, *, method: str = METHODS[0], tolerance: float = DEFAULT_TOLERANCE
) -> Solution:
    """Maximises the long-run reward a step, from every state. Periodic chains are fine."""
    iteration = Iteration(mdp, 1.0, tolerance)
    _sweep(
        iteration,
        method,
        tolerance,
        lambda: float(np.ptp(iteration.change)) <= tolerance,
        share=0.7,
    )
    # Howard's iteration: first reach the best gain, and among such actions the best value.
    policy, tried = iteration.policy, set()
    while True:
        tried.add(hash(policy.tobytes()))
        gains, values = Chain.following(mdp, policy).average()
        ahead = mdp.transitions @ np.r_[gains, 0]
        q = mdp.rewards - ahead + mdp.transitions @ np.r_[values, 0]
        margin = _SOLVE_ROUNDING * max(np.abs(values).max(), np.abs(gains).max())
        scores = np.where(ahead >= mdp.best_scores(ahead)[mdp.states] - margin, q, -np.inf)
        best = mdp.best_pairs(scores)
        improved = np.where(scores[best] > scores[policy] + margin, best, policy)
        if hash(improved.tobytes()) in tried:
            return Solution(mdp, q, policy, gains)
        policy = improved


def evaluate(mdp: Mdp, policy: ArrayLike, discount: float = DEFAULT_DISCOUNT) -> StateValues:
    """The exact return of a policy: an action for each state, or (state, action) probabilities.

    Without a discount it is infinite, or NaN, from states where rewards may go on for ever.
    """
    chain = Chain.under(mdp, policy)
    return chain.discounted(discount) if require_share("discount", discount) < 1 else chain.total()


def evaluate_average(mdp: Mdp, policy: ArrayLike) -> StateValues:
    """The exact long-run reward a step of a policy, from each state."""
    return Chain.under(mdp, policy).average()[0]


def _solve_undiscounted(iteration: Iteration, method: str, tolerance: float) -> Solution:
    """From a policy that ends, strict improvements keep it so, unless a cycle earns rewards."""
    mdp = iteration.mdp

    def total(chain: Chain) -> StateValues:
        values = chain.total()
        for state in np.flatnonzero(~np.isfinite(values))[:1]:
            raise InputError(
                f"discount: must be below 1 where rewards can be earned for ever, as they can "
                f"from state {mdp.state_names[state]!r}"
            )
        return values

    iteration.policy, iteration.in_place = proper_policy(mdp), True
    iteration.rounding = _SOLVE_ROUNDING
    iteration.values[:-1] = total(Chain.following(mdp, iteration.policy))
    _sweep(iteration, method, tolerance, lambda: iteration.change.max() <= tolerance)
    # A small change bounds nothing here, so the last word is always an exact evaluation's.
    _iterate_policies(iteration, total, lambda: False)
    return Solution(mdp, iteration.q, iteration.policy)


def _sweep(
    iteration: Iteration,
    method: str,
    tolerance: float,
    settled: Callable[[], bool],
    share: float = 1.0,
) -> bool:
    """Takes the method's cheap steps, and says whether they were enough."""
    advance, budget = _METHODS[METHODS[require_choice("method", method, METHODS)]]
    if not 0 < tolerance < np.inf:
        raise InputError(f"tolerance: must be above 0, got {tolerance:g}")
    iteration.back_up()
    for _ in range(budget):
        if settled() or np.abs(iteration.change).max() <= iteration.margin:
            break
        advance(iteration, share)
        iteration.back_up()
    return settled()


def _iterate_policies(
    iteration: Iteration, value_of: Callable[[Chain], StateValues], settled: Callable[[], bool]
) -> None:
    tried = set()
    while (key := hash(iteration.policy.tobytes())) not in tried and not settled():
        tried.add(key)
        iteration.values[:-1] = value_of(Chain.following(iteration.mdp, iteration.policy))
        iteration.back_up()
