"""Pilots: where on the grid the receiver observes the channel."""

from dataclasses import dataclass
from math import prod
from typing import Annotated

import numpy as np
import pydantic

from linklearn.channels.bins import spell_bins
from linklearn.channels.grid import Axes
from linklearn.core.errors import InputError
from linklearn.core.model import stored
from linklearn.core.options import Distinct, Options, Several

_Positions = Annotated[Several[Annotated[int, pydantic.Field(ge=0)]], Distinct]


@stored("layout")
@dataclass(frozen=True)
class Layout:
    """A grid and its pilots. Every antenna sees each pilot subcarrier of each pilot symbol.

    Attributes:
        subcarriers: Positions among the used subcarriers, in order of frequency.
    """

    axes: Axes
    symbols: tuple[int, ...]
    subcarriers: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, int, int]:
        """Antennas, pilot symbols and pilot subcarriers."""
        return self.axes.shape[0], len(self.symbols), len(self.subcarriers)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def index(self) -> tuple[slice | np.ndarray, slice | np.ndarray]:
        """Picks the pilots from the symbol axis and from the subcarrier axis."""
        return as_index(self.symbols), as_index(self.subcarriers)

    @property
    def flat_index(self) -> np.ndarray:
        """Picks the pilots from a flattened grid."""
        return self.pick(np.arange(self.axes.size).reshape(1, *self.axes.shape)).ravel()

    @property
    def frequencies(self) -> np.ndarray:
        """Of the pilots, in subcarrier spacings."""
        return np.take(self.axes.indices, self.subcarriers)

    def pick(self, grids: np.ndarray) -> np.ndarray:
        """The pilots of (sample, antenna, symbol, used subcarrier)."""
        symbols, subcarriers = self.index
        return grids[:, :, symbols][:, :, :, subcarriers]


def as_index(positions: tuple[int, ...]) -> slice | np.ndarray:
    """A slice where the positions are evenly spaced, since that is faster than a gather."""
    steps = set(np.diff(positions).tolist()) or {1}
    if len(steps) > 1:
        return np.array(positions)
    return slice(positions[0], positions[-1] + 1, steps.pop())


class Pilots(Options):
    """The `[pilots]` table. Positions count from 0. Without it every element is observed.

    Attributes:
        every: The spacing of a comb of subcarriers. The comb passes over unused bins.
        offset: The comb's first subcarrier.
        subcarriers: The pilots' bins, in place of a comb.
        symbols: The symbols that carry pilots. By default all do.
    """

    every: int = pydantic.Field(1, ge=1)
    offset: int = pydantic.Field(0, ge=0)
    subcarriers: _Positions | None = None
    symbols: _Positions | None = None

    def on(self, axes: Axes) -> Layout:
        symbols = self.symbols or tuple(range(axes.num_symbols))
        if symbols[-1] >= axes.num_symbols:
            raise InputError(
                f"symbols: must lie on the grid, in 0 to {axes.num_symbols - 1}, "
                f"got {list(symbols)}"
            )
        chosen = self._comb(axes) if self.subcarriers is None else self._listed(axes)
        return Layout(axes, symbols, tuple(np.flatnonzero(chosen).tolist()))

    def _listed(self, axes: Axes) -> np.ndarray:
        if (self.every, self.offset) != (1, 0):
            raise InputError("subcarriers: lists the pilots, so leave every and offset out")
        if stray := set(self.subcarriers or ()) - set(axes.bins):
            raise InputError(
                f"subcarriers: must lie on the grid, in {spell_bins(axes.bins)}, "
                f"got {spell_bins(stray)}"
            )
        return np.isin(axes.bins, self.subcarriers or ())

    def _comb(self, axes: Axes) -> np.ndarray:
        columns = np.array(axes.indices)
        if columns[0] < 0 or columns[-1] >= axes.num_bins:  # uneven, so count the columns
            columns = np.arange(len(columns))
        if self.every > axes.num_bins:
            raise InputError(
                f"every: must be at most the number of subcarriers, {axes.num_bins}, "
                f"got {self.every}"
            )
        chosen = (columns >= self.offset) & ((columns - self.offset) % self.every == 0)
        if not chosen.any():
            raise InputError(
                f"offset: must put a pilot on the grid, in {spell_bins(columns)}, got {self.offset}"
            )
        return chosen
