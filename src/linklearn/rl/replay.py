"""A ring of recent transitions to learn from again."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

_PRIORITY_EXPONENT = 0.6
_LEAST_ERROR = 1e-3


class Transitions(NamedTuple):
    """`onward` is 0 where the episode terminated, and 1 elsewhere, also where it was cut short."""

    observations: Float[np.ndarray, "*batch feature"]
    actions: Int[np.ndarray, "*batch"]
    rewards: Float[np.ndarray, "*batch"]
    next_observations: Float[np.ndarray, "*batch feature"]
    onward: Float[np.ndarray, "*batch"]


class Replay:
    """Draws uniformly, or with `prioritised` in proportion to a power of the last TD error."""

    def __init__(self, capacity: int, num_features: int, *, prioritised: bool) -> None:
        vectors = np.zeros((2, capacity, num_features), np.float32)
        rewards, onward = np.zeros((2, capacity), np.float32)
        self._ring = Transitions(
            vectors[0], np.zeros(capacity, np.int32), rewards, vectors[1], onward
        )
        self._priorities = np.zeros(capacity) if prioritised else None
        self._capacity, self._added = capacity, 0

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, seen: Transitions) -> None:
        rows = (self._added + np.arange(len(seen.actions))) % self._capacity
        for column, values in zip(self._ring, seen, strict=True):
            column[rows] = values
        if self._priorities is not None:
            self._priorities[rows] = self._priorities.max() or 1.0
        self._added += len(rows)

    def draw(
        self, shape: tuple[int, ...], generator: np.random.Generator
    ) -> tuple[np.ndarray, Transitions, np.ndarray]:
        """Rows, their transitions, and the importance weights that undo uneven drawing."""
        if self._priorities is None:
            rows, weights = generator.integers(len(self), size=shape), np.ones(shape)
        else:
            chances = self._priorities[: len(self)] / self._priorities.sum()
            rows = generator.choice(len(self), shape, p=chances)
            weights = 1 / (len(self) * chances[rows])
        batch = Transitions(*(column.take(rows, axis=0) for column in self._ring))
        return rows, batch, weights.astype(np.float32)

    def reprioritise(self, rows: np.ndarray, errors: np.ndarray) -> None:
        if self._priorities is not None:
            self._priorities[rows] = (np.abs(errors) + _LEAST_ERROR) ** _PRIORITY_EXPONENT
