"""Discrete observations and actions as the numbers 0, 1, 2 and so on."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from jaxtyping import Int
from numpy.typing import ArrayLike

from linklearn.core.errors import InputError, suggest
from linklearn.core.model import stored


@stored("numbering")
@dataclass(frozen=True)
class Numbering:
    """Numbers vectors of integers in C order.

    Attributes:
        sizes, starts: How many values each component has, and the least of them.
        scalar: Whether a value is a bare integer, not a vector of one.
        names: What scalar values are called, if they are not a run of integers.
    """

    sizes: tuple[int, ...]
    starts: tuple[int, ...]
    scalar: bool
    names: tuple[str | int, ...] = ()

    @classmethod
    def integers(cls, count: int, start: int = 0) -> "Numbering":
        return cls((count,), (start,), True)

    @classmethod
    def vectors(cls, *sizes: int) -> "Numbering":
        return cls(sizes, (0,) * len(sizes), False)

    @classmethod
    def naming(cls, names: Any) -> "Numbering":
        """For an MDP's state or action names: a range, or any texts and integers."""
        if isinstance(names, range):
            return cls.integers(len(names), names.start)
        return cls((len(names),), (0,), True, tuple(names))

    @property
    def count(self) -> int:
        return prod(self.sizes)

    def number(self, values: ArrayLike) -> Int[np.ndarray, "*batch"]:
        given = np.asarray(values)
        if self.names:
            return self._look_up(given)
        vectors = given[..., None] if self.scalar else given
        if vectors.shape[-1:] != (len(self.sizes),) or given.dtype.kind not in "biuf":
            raise InputError(
                f"must be integers, {len(self.sizes)} for each sample, got {given.dtype.name} "
                f"with the shape {given.shape}"
            )
        offsets = vectors - np.array(self.starts)
        valid = (offsets >= 0) & (offsets < self.sizes) & (offsets == np.floor(offsets))
        if not valid.all():
            *sample, axis = np.argwhere(~valid)[0]
            low, high = self.starts[axis], self.starts[axis] + self.sizes[axis] - 1
            raise InputError(f"must be integers from {low} to {high}, got {given[*sample]}")
        return np.ravel_multi_index(np.moveaxis(offsets.astype(np.int64), -1, 0), self.sizes)

    def spell(self, numbers: np.ndarray | int) -> np.ndarray:
        if self.scalar:
            return np.array(self.names)[numbers] if self.names else np.add(numbers, self.starts[0])
        return np.stack(np.unravel_index(numbers, self.sizes), axis=-1) + self.starts

    def labels(self) -> list[str]:
        """Every value as text, with spaces between the components of a vector."""
        values = self.spell(np.arange(self.count)).reshape(self.count, -1)
        return [" ".join(map(str, value)) for value in values.tolist()]

    def _look_up(self, given: np.ndarray) -> np.ndarray:
        numbers = {str(name): number for number, name in enumerate(self.names)}
        try:
            return np.reshape([numbers[str(name)] for name in given.flat], given.shape).astype(int)
        except KeyError as error:
            name = error.args[0]
            raise InputError(
                f"unknown name {name!r}; {suggest(name, list(numbers)[:50])}"
            ) from None
