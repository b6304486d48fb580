"""The contracts of channels: options that open into a source of samples."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import equinox as eqx
import numpy as np
from jaxtyping import Complex

from linklearn.channels.draws import AbstractDraws
from linklearn.channels.grid import Axes, Grid
from linklearn.core.errors import InputError
from linklearn.core.options import Options
from linklearn.core.splits import Rows
from linklearn.core.threads import in_threads, one_blas_thread
from linklearn.learning.batches import reuse_buffers
from linklearn.learning.compilation import cache_compilations
from linklearn.learning.pairs import from_pairs


@dataclass(frozen=True)
class Moments:
    """The Gaussian law of each sample: a mean, and a covariance that is a product over the axes.

    A correlation at lag d ≥ 0 is E[H(i + d) · conj(H(i))]. One row stands for all samples.
    """

    antenna: Complex[np.ndarray, "#sample antenna"]
    symbol: Complex[np.ndarray, "#sample symbol"]
    subcarrier: Complex[np.ndarray, "#sample subcarrier"]
    mean: Complex[np.ndarray, "sample antenna symbol 1"] | None = None


@dataclass(frozen=True)
class Source:
    """Where channels come from. It gives them at unit mean power.

    Attributes:
        description: A few words for a report's title.
        take: The samples with the given row numbers. A model draws them afresh, from the seed,
            the first row number and the count. A file ignores the seed.
        moments: The law of the samples that `take` gives for the same arguments, where known.
        groups: For a file, the group or contiguous block of each row. A model has no end of rows.
        grouped: Whether those groups are the user's.
        power: The mean power in the user's units.
        stationary: Whether the statistics are known to be the same across the grid.
        remarks: What was done to the user's data, in sentences.
    """

    description: str
    axes: Axes
    take: Callable[[Rows, int], AbstractDraws]
    moments: Callable[[Rows, int], Moments] | None = None
    groups: Rows | None = None
    grouped: bool = False
    power: float = 1.0
    stationary: bool = True
    remarks: Sequence[str] = ()


class AbstractChannel(Options, ABC):
    """The keys of a `[channel]` table."""

    model: str

    @abstractmethod
    def open(self, grid: Grid | None) -> Source:
        """Checks the options against the grid, and reads any file."""

    def completed(self) -> "AbstractChannel":
        """The same channel, with those defaults filled in that depend on its file."""
        return self

    def sample(
        self, count: int, grid: Grid | None = None, *, seed: int = 0
    ) -> Complex[np.ndarray, "sample antenna symbol subcarrier"]:
        """Draws `count` frequency responses from a model, or takes the first of a file."""
        cache_compilations()
        source = self.open(grid)
        if source.groups is not None and count > len(source.groups):
            raise InputError(f"count: the file has {len(source.groups):,} samples, got {count:,}")
        grids = np.empty((count, *source.axes.shape), np.complex64)
        step = source.axes.batch_size

        def fill(start: int) -> None:
            rows = np.arange(start, min(start + step, count))
            grids[start : start + step] = from_pairs(expand(source.take(rows, seed)))

        reuse_buffers()
        with one_blas_thread():
            in_threads(fill, range(0, count, step))
        return grids if source.power == 1 else grids * np.float32(source.power**0.5)


@eqx.filter_jit
def expand(draws: AbstractDraws) -> np.ndarray:
    """The whole grids, as pairs."""
    return draws.at()  # type: ignore[return-value]


def generator_for(rows: Rows, seed: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64([seed, int(rows[0])]))


def complex_normal(generator: np.random.Generator, *shape: int) -> np.ndarray:
    """Independent CN(0, 1) values in single precision."""
    values = generator.standard_normal((*shape, 2), np.float32)
    values *= 0.5**0.5
    return from_pairs(values)


def required(grid: Grid | None, model: str) -> Grid:
    if grid is None:
        raise InputError(f"model: {model!r} needs a [grid] table that gives the subcarriers")
    return grid


def refuse(grid: Grid | None, reason: str) -> None:
    if grid is not None and (grid.subcarriers, grid.symbols) != (1, 1):
        raise InputError(f"model: {reason}, so leave [grid] out")
