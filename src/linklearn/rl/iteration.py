"""The state of an exact solver, and the cheap ways to advance it."""

import numpy as np

from linklearn.rl.kernels.bellman import Rows, follow, improve, raise_absorbing
from linklearn.rl.mdp import Mdp

_ROUNDING = 64 * np.finfo(float).eps
_POLICY_SWEEPS = 24


class Iteration:
    """Values, with the action values and the policy that the latest backup found.

    Attributes:
        values: One for each state, and a 0 for the episode's end.
        policy: Each state's pair.
        change: What the latest backup would add to each state's value.
        in_place: Whether sweeps use new values at once (Gauss-Seidel). News then crosses a maze
            in one sweep. But where states mix quickly, plain sweeps are far better: their error
            is soon the same in all states, and can be subtracted.
    """

    def __init__(self, mdp: Mdp, discount: float) -> None:
        self.mdp, self.discount = mdp, float(discount)
        self.values, self._improved = np.zeros((2, mdp.num_states + 1))
        self.change = np.zeros(mdp.num_states)
        self.q = np.empty(len(mdp.actions))
        self.policy = mdp.first_pair[:-1].copy()
        self.in_place = False
        self.rounding = _ROUNDING

    @property
    def margin(self) -> float:
        """Values that differ by less may differ by rounding alone."""
        return self.rounding * float(np.abs(self.values).max())

    def back_up(self) -> None:
        """Sets `q`, `policy` and `change` from `values`."""
        self._improve(self._improved, (0, self.mdp.num_states, 1))
        self.change = (self._improved - self.values)[:-1]

    def accept(self, share: float = 1.0) -> None:
        """Value iteration: takes the backup's change. With a share of it, cycles settle too."""
        self.values[:-1] += share * self.change

    def follow_policy(self, share: float = 1.0) -> None:
        """Modified policy iteration: also sweeps under the policy, until that gains little."""
        self.accept(share)
        if self.in_place:
            self._sweep_in_place()
            return
        before = np.ptp(self.change)
        rows, states = self._rows_of(np.arange(self.mdp.num_states))
        for _ in range(_POLICY_SWEEPS):
            after = follow(rows, states, self.discount, self.values, self._improved)
            self.values += share * (self._improved - self.values)
            if after <= before / 100:
                break
        if self.discount < 1 and (self.mdp.can_end or after > before / 4):
            self._start_from_below()

    def _start_from_below(self) -> None:
        """Sweeps in place are quick from values that are too low, and slow from high ones."""
        self.back_up()
        self.values[:-1] += min(self.change.min(), 0) / (1 - self.discount)
        raise_absorbing(self.mdp.rows, self.discount, self.values)
        self.in_place = True

    def _sweep_in_place(self) -> None:
        count = self.mdp.num_states
        for order in [(count - 1, -1, -1), (0, count, 1)]:
            self._improve(self.values, order)
        # A good policy mostly moves towards higher values, so those are best updated first.
        rows, states = self._rows_of(np.argsort(-self.values[:-1]))
        for _ in range(_POLICY_SWEEPS):
            follow(rows, states, self.discount, self.values, self.values)

    def _rows_of(self, states: np.ndarray) -> tuple[Rows, np.ndarray]:
        pairs, mdp = self.policy[states], self.mdp
        rows = Rows.of(mdp.rows.first_pair, mdp.transitions[pairs], mdp.rewards[pairs])
        return rows, states.astype(np.uint32)

    def _improve(self, into: np.ndarray, order: tuple[int, int, int]) -> None:
        rows, margin = self.mdp.rows, self.margin
        improve(rows, self.discount, self.values, into, self.q, self.policy, margin, order)
