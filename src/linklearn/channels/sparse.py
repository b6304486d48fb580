"""A channel of a few paths at delays that lie on no grid."""

from functools import partial
from typing import Literal

import numpy as np
import pydantic

from linklearn.channels.base import (
    AbstractChannel,
    Moments,
    Source,
    complex_normal,
    generator_for,
    required,
)
from linklearn.channels.draws import Paths
from linklearn.channels.grid import Grid
from linklearn.core.splits import Rows
from linklearn.learning.pairs import to_pairs


class SparsePaths(AbstractChannel):
    """Rayleigh paths of equal mean power, constant in time, at delays uniform up to a maximum.

    Example:
        >>> SparsePaths(paths=3).sample(5, Grid(subcarriers=128)).shape
        (5, 1, 1, 128)
    """

    model: Literal["sparse"] = "sparse"
    paths: int = pydantic.Field(3, ge=1, le=256)
    max_delay_ns: float = pydantic.Field(5000, gt=0, le=200_000)

    def open(self, grid: Grid | None) -> Source:
        grid = required(grid, self.model)
        return Source(
            f"{self.paths} paths within {self.max_delay_ns:g} ns",
            grid.axes((1,)),
            partial(self._take, grid),
            partial(self._moments, grid),
        )

    def _delays_s(self, generator: np.random.Generator, count: int) -> np.ndarray:
        return generator.uniform(0, self.max_delay_ns * 1e-9, (count, self.paths))

    def _take(self, grid: Grid, rows: Rows, seed: int) -> Paths:
        generator = generator_for(rows, seed)
        delays_s = self._delays_s(generator, len(rows)).astype(np.float32)
        gains = complex_normal(generator, len(rows), 1, 1, self.paths) / self.paths**0.5
        constant = np.ones((grid.symbols, 1), np.float32)
        return Paths(to_pairs(gains), delays_s, constant, grid.frequencies_hz.astype(np.float32))

    def _moments(self, grid: Grid, rows: Rows, seed: int) -> Moments:
        delays_s = self._delays_s(generator_for(rows, seed), len(rows))
        lags_hz = grid.frequencies_hz - grid.frequencies_hz[0]
        correlation = np.exp(-2j * np.pi * delays_s[:, :, None] * lags_hz).mean(axis=1)
        return Moments(np.ones((1, 1)), np.ones((1, grid.symbols)), correlation)
