"""Power control with one small table for each user, in place of one over the joint actions."""

import numpy as np
from jaxtyping import Float

from linklearn.control import SLOTS_PER_EPISODE
from linklearn.control.kernels import interact_per_user
from linklearn.control.problems.power import Power
from linklearn.rl.kernels.loop import Position
from linklearn.rl.learners import Run, World
from linklearn.rl.tuning import Tuning


def per_user_shape(problem: Power) -> tuple[int, int]:
    """Of all the tables as one. Each user sees the joint state."""
    return problem.observations.count * problem.users, len(problem.powers)


class PerUserRun(Run):
    """The users act at once, and each takes the others for part of the world.

    Args:
        selfish: Whether a user learns from its own reward, not the team's.
    """

    def __init__(
        self, problem: Power, rule: str, discount: float, tuning: Tuning, seed: int, selfish: bool
    ) -> None:
        spaces = problem.observations, problem.actions
        allowed = np.ones(per_user_shape(problem), bool)
        world = World(problem.fading.simulator, *spaces, allowed, SLOTS_PER_EPISODE)
        super().__init__(world, rule, discount, tuning, seed)
        self._link, self._selfish = problem.link, selfish
        self._levels, self._earned = np.zeros(problem.users, np.int64), np.zeros(problem.users)

    @property
    def q(self) -> Float[np.ndarray, "user state level"]:
        rows = super().q
        return rows.reshape(-1, len(self._levels), rows.shape[1]).swapaxes(0, 1)

    def _act(self, until: int) -> Position:
        return interact_per_user(
            *(self._dynamics, self._link, self._selfish, self.table, self.course, self.position),
            *(until, self._levels, self._earned, self._stream),
        )
