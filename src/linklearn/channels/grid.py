"""The grid of antennas, symbols and subcarriers on which a channel is seen."""

from dataclasses import dataclass
from math import prod
from typing import Annotated

import numpy as np
import pydantic

from linklearn.core.errors import InputError
from linklearn.core.model import stored
from linklearn.core.options import Options, Several

MAX_ELEMENTS = 2**24
_BATCH_ELEMENTS = 2**19

Antennas = Annotated[int, pydantic.Field(ge=1, le=1024)]
ArrayShape = Annotated[Several[Antennas], pydantic.Field(min_length=1, max_length=2)]
"""[antennas] for a line, or [rows, columns] for a plane, numbered row by row."""


class Grid(Options):
    """The `[grid]` table: an OFDM slot. Subcarrier k lies at (k − subcarriers // 2) · spacing.

    Attributes:
        cyclic_prefix: In samples, of which a symbol has one per subcarrier.
    """

    subcarriers: int = pydantic.Field(1, ge=1, le=8192)
    symbols: int = pydantic.Field(1, ge=1, le=1024)
    spacing_khz: float = pydantic.Field(30, ge=0.1, le=100_000)
    cyclic_prefix: int = pydantic.Field(0, ge=0, le=8192)

    @property
    def frequencies_hz(self) -> np.ndarray:
        return (np.arange(self.subcarriers) - self.subcarriers // 2) * self.spacing_khz * 1e3

    @property
    def symbol_s(self) -> float:
        return (1 + self.cyclic_prefix / self.subcarriers) / (self.spacing_khz * 1e3)

    @property
    def times_s(self) -> np.ndarray:
        return np.arange(self.symbols) * self.symbol_s

    def axes(self, array: tuple[int, ...]) -> "Axes":
        every = tuple(range(self.subcarriers))
        return Axes(planar(array, prod(array)), self.symbols, self.subcarriers, every, every)


@stored("axes")
@dataclass(frozen=True)
class Axes:
    """The geometry of a channel's grid.

    Attributes:
        array: The antennas as (rows, columns).
        num_bins: The length of the subcarrier axis as the user has it, unused bins included.
        bins: Where on that axis each used subcarrier lies, in order of frequency.
        indices: The frequency of each used subcarrier, in subcarrier spacings.
    """

    array: tuple[int, int]
    num_symbols: int
    num_bins: int
    bins: tuple[int, ...]
    indices: tuple[int, ...]

    def __post_init__(self) -> None:
        if self.size > MAX_ELEMENTS:
            raise InputError(f"a grid may have {MAX_ELEMENTS:,} elements, got {self}")

    @property
    def shape(self) -> tuple[int, int, int]:
        """Antennas, symbols and used subcarriers."""
        return prod(self.array), self.num_symbols, len(self.bins)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def batch_size(self) -> int:
        """How many grids to handle at once, so that they stay in the processor's cache."""
        return int(np.clip(_BATCH_ELEMENTS // self.size, 1, 512))

    def __str__(self) -> str:
        names = ("antenna", "symbol", "subcarrier")
        counts = [f"{n} {name}s" for n, name in zip(self.shape, names, strict=True) if n > 1]
        return " x ".join(counts) or "one element"


def planar(array: tuple[int, ...] | None, num_antennas: int) -> tuple[int, int]:
    """The rows and columns of an array. Without a shape it is a line."""
    rows, columns = (1, *(array or (num_antennas,)))[-2:]
    if rows * columns != num_antennas:
        raise InputError(
            f"array: must have as many elements as there are antennas, {num_antennas}, "
            f"got {list(array or ())}"
        )
    return rows, columns
