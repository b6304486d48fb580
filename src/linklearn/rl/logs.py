"""Learning from logged transitions, with no way to try anything new."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from linklearn.core.errors import InputError
from linklearn.core.options import parse
from linklearn.rl.endings import proper_policy
from linklearn.rl.kernels.loop import replay
from linklearn.rl.kernels.random import new_stream
from linklearn.rl.kernels.table import QTable
from linklearn.rl.kernels.updates import SARSA, num_planes
from linklearn.rl.limits import DEFAULT_DISCOUNT, require_room
from linklearn.rl.mdp import Mdp
from linklearn.rl.solvers import Solution, solve
from linklearn.rl.tuning import Tuning, table_bytes

_UPDATES = 20_000_000
_MIN_PASSES = 100
_MAX_UPDATES = 10**10


@dataclass(frozen=True)
class Log:
    """Transitions in the order in which they happened. States and actions count from 0.

    Every state has at least one row. `terminal` marks the rows after which nothing is earned.
    A pair that the log never tried gets no value, and never counts as a next state's best.
    """

    states: Int[np.ndarray, " row"]
    actions: Int[np.ndarray, " row"]
    rewards: Float[np.ndarray, " row"]
    next_states: Int[np.ndarray, " row"]
    terminal: Bool[np.ndarray, " row"]
    state_names: Sequence[Any]
    action_names: Sequence[Any]

    @cached_property
    def counts(self) -> Int[np.ndarray, "state action"]:
        """How often each pair was tried."""
        count, width = len(self.state_names), len(self.action_names)
        what = f"a table of {count:,} states by {width:,} actions"
        require_room(what, 8 * count * width, "group the states or the actions")
        pairs = self.states * width + self.actions
        return np.bincount(pairs, minlength=count * width).reshape(count, width)

    @cached_property
    def mdp(self) -> Mdp:
        """The process in which each pair's logged outcomes are equally likely."""
        return Mdp.from_transitions(
            self.states,
            self.actions,
            self.next_states,
            1 / self.counts[self.states, self.actions],
            self.rewards,
            self.terminal,
            state_names=self.state_names,
            action_names=self.action_names,
        )

    def learn(self, discount: float = DEFAULT_DISCOUNT) -> Solution:
        """The values on which Q-learning settles if it replays the log without end."""
        return solve(self.mdp, discount)

    def replay(
        self,
        rule: str = "q-learning",
        discount: float = DEFAULT_DISCOUNT,
        *,
        passes: int | None = None,
        seed: int = 0,
        **tuning: Any,
    ) -> Solution:
        """Applies a rule to each row in turn. The values are the rule's, and not exact.

        SARSA takes its next action from the next row, and skips a row that none continues.

        Args:
            passes: By default enough for 20 million updates, and at least 100.
            tuning: `step_size`, `slowing` and `initial_value`, and `epsilon` for Expected SARSA.
        """
        rows = len(self.states)
        passes = max(_UPDATES // rows, _MIN_PASSES) if passes is None else passes
        if not 1 <= passes <= _MAX_UPDATES // rows:
            raise InputError(f"passes: must be from 1 to {_MAX_UPDATES // rows:,}, got {passes:,}")
        options = parse(Tuning, {"epsilon": 0.1, **tuning, "steps": passes})
        course, mdp = options.course(rule, discount, 1), self.mdp
        table_bytes(rule, *mdp.shape, "learn without replaying")
        if discount == 1:
            proper_policy(mdp)
        moves = np.column_stack(
            [self.states, self.actions, self.next_states, np.roll(self.actions, -1)]
        )
        continued = np.r_[self.next_states[:-1] == self.states[1:], False]
        used = continued | self.terminal | (course.first.kind != SARSA)
        table = QTable.create(mdp.allowed, num_planes(course.first.kind), options.initial_value)
        columns = moves[used], self.rewards[used].astype(float), self.terminal[used]
        replay(*columns, table, course, new_stream(seed))
        values = table.values[0][mdp.states, mdp.actions]
        return Solution(mdp, values, mdp.best_pairs(values))
