"""The narrowband spatial channel of Neumann, Wiese and Utschick."""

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
    refuse,
)
from linklearn.channels.draws import Grids
from linklearn.channels.grid import Antennas, Grid
from linklearn.core.splits import Rows
from linklearn.learning.pairs import to_pairs


class Spatial(AbstractChannel):
    """A half-wavelength linear array, lit from a few clusters that differ for each sample.

    h ~ CN(0, C) with C[m, n] = ∫ g(θ) · exp(jπ · (m − n) · sin θ) dθ. The density g has one
    Laplace lobe per path. The lobes' centres are uniform in ±90°, and their powers are uniform,
    then normalised.

    Attributes:
        angular_spread_deg: A lobe's standard deviation, which is √2 times its Laplace scale.

    Example:
        >>> Spatial(antennas=64, paths=3).sample(5).shape
        (5, 64, 1, 1)
    """

    model: Literal["spatial"] = "spatial"
    antennas: Antennas = 64
    paths: int = pydantic.Field(1, ge=1, le=64)
    angular_spread_deg: float = pydantic.Field(2, ge=0.1, le=60)

    def open(self, grid: Grid | None) -> Source:
        refuse(grid, "the spatial model has one subcarrier and one symbol")
        # The integral is a sum over angles, fine enough for both the array and a lobe.
        count = max(8 * self.antennas, round(720 / self.angular_spread_deg))
        angles = ((np.arange(count) + 0.5) / count - 0.5) * np.pi
        steering = np.exp(1j * np.pi * np.outer(np.sin(angles), np.arange(self.antennas)))
        paths = "one path" if self.paths == 1 else f"{self.paths} paths"
        return Source(
            f"the spatial model, {paths} of {self.angular_spread_deg:g}°",
            Grid().axes((self.antennas,)),
            partial(self._take, angles, steering.astype(np.complex64)),
            partial(self._moments, angles, steering),
        )

    def _densities(
        self, generator: np.random.Generator, count: int, angles: np.ndarray
    ) -> np.ndarray:
        """Each sample's share of power at each angle. What arrives from behind folds forward."""
        centres = generator.uniform(-np.pi / 2, np.pi / 2, (self.paths, count, 1))
        powers = 1 - generator.random((self.paths, count, 1), np.float32)
        scale = np.float32(np.radians(self.angular_spread_deg) / 2**0.5)
        front = angles.astype(np.float32)
        density = np.zeros((count, len(angles)), np.float32)
        for centre, power in zip(centres.astype(np.float32), powers, strict=True):
            distances = np.abs(front - centre), np.pi - np.abs(front + centre)
            # The floor keeps far tails clear of subnormal numbers, which are slow.
            lobe = sum(np.exp(np.maximum(distance / -scale, -40)) for distance in distances)
            density += lobe * (power / np.sum(lobe, axis=1, keepdims=True))
        return density / powers.sum(axis=0)

    def _take(self, angles: np.ndarray, steering: np.ndarray, rows: Rows, seed: int) -> Grids:
        generator = generator_for(rows, seed)
        amplitudes = np.sqrt(self._densities(generator, len(rows), angles))
        channels = (amplitudes * complex_normal(generator, *amplitudes.shape)) @ steering
        return Grids(to_pairs(channels[:, :, None, None]))

    def _moments(self, angles: np.ndarray, steering: np.ndarray, rows: Rows, seed: int) -> Moments:
        densities = self._densities(generator_for(rows, seed), len(rows), angles)
        return Moments(densities @ steering, np.ones((1, 1)), np.ones((1, 1)))
