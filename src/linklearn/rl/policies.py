"""A policy as a look-up table, with the action values that it came from."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from linklearn.core.errors import InputError, blamed_on
from linklearn.core.model import AbstractModel, stored
from linklearn.io.tables import write_table
from linklearn.rl.numbering import Numbering


@stored("table-policy")
@dataclass(frozen=True, eq=False)
class TablePolicy(AbstractModel):
    """`model(observations)` gives actions: a batch of each, spelled as the environment does.

    Attributes:
        chosen: The number of each state's action.
        q: Action values, −inf where forbidden. A first axis holds one table for each component of
            the action, where those were learned apart. A fixed rule has none.
    """

    observations: Numbering
    actions: Numbering
    chosen: Int[np.ndarray, " state"]
    q: Float[np.ndarray, "*component state action"] | None = None

    @classmethod
    def greedy(cls, observations: Numbering, actions: Numbering, q: np.ndarray) -> "TablePolicy":
        best = q.argmax(axis=-1)
        chosen = best if q.ndim == 2 else np.ravel_multi_index(tuple(best), actions.sizes)
        return cls(observations, actions, chosen, q)

    def __call__(self, observations: ArrayLike) -> np.ndarray:
        with blamed_on("observations"):
            return self.actions.spell(self.chosen[self.observations.number(observations)])

    @property
    def num_parameters(self) -> int:
        return 0 if self.q is None else int(np.isfinite(self.q).sum())

    @property
    def flops(self) -> int:
        """A multiply-add for each component finds the row."""
        return 2 * len(self.observations.sizes)

    def write_csv(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Writes the columns state, action and q, and `table` first if there are several."""
        if self.q is None:
            raise InputError(f"{path}: this policy is a fixed rule, and has no action values")
        apart = self.q.ndim == 3
        states = self.observations.labels()
        actions = range(self.q.shape[-1]) if apart else self.actions.labels()
        allowed = np.isfinite(self.q)
        rows = (
            (*table, states[state], actions[action], value)
            for (*table, state, action), value in zip(
                np.argwhere(allowed).tolist(), self.q[allowed].tolist(), strict=True
            )
        )
        headings = ["table"] * apart + ["state", "action", "q"]
        write_table(Path(path), headings, rows, replace=overwrite)
