"""The state of an exact solver, and the cheap ways to advance it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np

from linklearn.core.threads import usable_cores
from linklearn.rl.kernels.bellman import follow, gather, improve, raise_absorbing
from linklearn.rl.mdp import Mdp

_ROUNDING = 64 * np.finfo(float).eps
_POLICY_SWEEPS = 32
_OUTCOMES_PER_THREAD = 1_000_000


class _Block:
    """A run of states, and a copy of their policy's rows, which sweeps read much faster."""

    def __init__(self, mdp: Mdp, first: int, end: int) -> None:
        self.span, self.states = (first, end, 1), np.arange(first, end, dtype=np.uint32)
        room = np.ptp(mdp.transitions.indptr[mdp.first_pair[[first, end]]])
        self._source, self._held = mdp.rows, np.full(end - first, -1)
        self.rows = mdp.rows._replace(
            first_outcome=np.zeros(end - first + 1, np.uint32),
            next_states=np.empty(room, np.uint32),
            probabilities=np.empty(room),
            rewards=np.empty(end - first),
        )

    def hold(self, policy: np.ndarray) -> None:
        gather(self._source, policy.take(self.states), self._held, self.rows)


class Iteration:
    """Values, with the action values and the policy that the latest backup found.

    Attributes:
        goal: A range of `change` that is small enough.
        values: One for each state, and a 0 for the episode's end.
        policy: Each state's pair.
        change: What the latest backup would add to each state's value.
        in_place: Whether sweeps use new values at once (Gauss-Seidel). News then crosses a maze
            in one sweep. But where states mix quickly, plain sweeps are far better: their error
            is soon the same in all states, and can be subtracted.
    """

    def __init__(self, mdp: Mdp, discount: float, goal: float) -> None:
        count = mdp.num_states
        self.mdp, self.discount, self.goal = mdp, float(discount), goal
        self.values, self._improved = np.zeros((2, count + 1))
        self.change = np.zeros(count)
        self.q = np.empty(len(mdp.actions))
        self.policy = mdp.first_pair[:-1].copy()
        self.in_place = False
        self.rounding = float(_ROUNDING)
        self._first_range = 0.0
        threads = min(len(usable_cores()), max(mdp.transitions.nnz // _OUTCOMES_PER_THREAD, 1))
        ends = np.unique(np.linspace(0, count, threads + 1).astype(int)).tolist()
        self._blocks = [_Block(mdp, *span) for span in pairwise(ends)]
        self._whole = _Block(mdp, 0, count)
        # One pool serves all the sweeps, since each may take less than a millisecond.
        self._pool = ThreadPoolExecutor(threads)

    @property
    def margin(self) -> float:
        """Values that differ by less may differ by rounding alone."""
        return self.rounding * float(np.abs(self.values).max())

    def back_up(self) -> None:
        """Sets `q`, `policy` and `change` from `values`."""
        self._in_blocks(lambda block: self._improve(self._improved, block.span))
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
        # Early policies are soon dropped. The nearer the end, the longer each is worth following.
        before = np.ptp(self.change)
        self._first_range = self._first_range or before or 1.0
        enough = max(before * min(before / self._first_range, 0.1), self.goal / 2)
        self._in_blocks(lambda block: block.hold(self.policy))
        for _ in range(_POLICY_SWEEPS):
            after = np.ptp(self._in_blocks(lambda block: self._follow(block, self._improved)))
            if share == 1:
                self.values, self._improved = self._improved, self.values
            else:
                self.values += share * (self._improved - self.values)
            if after <= enough:
                break
        if self.discount < 1 and (self.mdp.can_end or after > max(before / 4, enough)):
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
        self._whole.states = np.argsort(-self.values[:-1]).astype(np.uint32)
        self._whole.hold(self.policy)
        enough = max(np.ptp(self._follow(self._whole, self.values)) / 30, self.goal / 8)
        for _ in range(_POLICY_SWEEPS):
            if np.ptp(self._follow(self._whole, self.values)) <= enough:
                break

    def _in_blocks(self, work: Callable[[_Block], Any]) -> list[Any]:
        others = self._pool.map(work, self._blocks[1:])
        return [work(self._blocks[0]), *others]

    def _follow(self, block: _Block, into: np.ndarray) -> tuple[float, float]:
        return follow(block.rows, block.states, self.discount, self.values, into)

    def _improve(self, into: np.ndarray, order: tuple[int, int, int]) -> None:
        margin = self.margin
        # While all values are 0, as at the start, the transitions need not be read.
        discount = self.discount if margin or into is self.values else 0.0
        improve(self.mdp.rows, discount, self.values, into, self.q, self.policy, margin, order)
