"""The clustered delay line models of 3GPP, with an antenna array at the base station."""

from functools import partial
from math import prod
from typing import Literal

import numpy as np

from linklearn.channels.base import Source, generator_for, required
from linklearn.channels.draws import Paths
from linklearn.channels.fading import AbstractFading, profiles
from linklearn.channels.grid import Antennas, ArrayShape, Grid, planar
from linklearn.core.splits import Rows


class Cdl(AbstractFading):
    """CDL-A to E of TR 38.901, between a base station's array and one omnidirectional antenna.

    The elements are vertically polarised and half a wavelength apart, in a vertical plane that
    faces azimuth 0. Each sample draws the coupling and the phases of its 20 rays per cluster, and
    the terminal's direction of travel. The mean power is 1 with the element pattern included.

    Attributes:
        antennas: Of a horizontal line.
        array: [rows, columns] of a plane, numbered row by row from the top.
        pattern: Of the base station's elements.

    Example:
        >>> channel = Cdl(model="cdl-c", delay_spread_ns=300, array=[2, 4])
        >>> channel.sample(5, Grid(subcarriers=64)).shape
        (5, 8, 1, 64)
    """

    antennas: Antennas | None = None
    array: ArrayShape | None = None
    pattern: Literal["38.901", "omni"] = "38.901"

    def open(self, grid: Grid | None) -> Source:
        grid = required(grid, self.model)
        array = planar(self.array, self.antennas or prod(self.array or (1,)))
        take = partial(self._take, grid, *self.time_nodes(grid), *self._rays(array))
        return Source(self.description, grid.axes(array), take)

    def _rays(self, array: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """For every cluster, azimuth and zenith: the array's response, and the terminal's angle."""
        table, powers, has_direct = self.table()
        offsets = np.outer(profiles()["ray_offsets"], [1, -1]).ravel()
        spreads = np.tile(profiles()[self.model]["spread_deg"], (len(table), 1))
        spreads[:has_direct] = 0
        angles = np.radians(table[:, 2:, None] + spreads[:, :, None] * offsets)
        station = _directions(angles[:, 0, :, None], angles[:, 2, None, :])
        terminal = _directions(angles[:, 1, :, None], angles[:, 3, None, :])

        gains = powers[:, None, None] * self._element_gain(station)
        gains /= gains.mean(axis=(1, 2)).sum() * len(offsets)
        # The direct path is one ray: the kernel takes the first of its equal copies.
        gains[:has_direct] *= len(offsets)
        rows, columns = np.indices(array).reshape(2, -1)
        phases = np.pi * (station[..., 1:2] * columns - station[..., 2:3] * rows)
        responses = np.sqrt(gains)[..., None] * np.exp(1j * phases)
        planes = np.stack([responses.real, responses.imag], axis=-2)
        return planes.astype(np.float32), terminal.astype(np.float32)

    def _element_gain(self, directions: np.ndarray) -> np.ndarray:
        """Table 7.3-1 of TR 38.901, less its constant factor."""
        if self.pattern == "omni":
            return np.ones(directions.shape[:-1])
        azimuth_deg = np.degrees(np.arctan2(directions[..., 1], directions[..., 0]))
        elevation_deg = np.degrees(np.arcsin(directions[..., 2]))
        return 10 ** (-np.minimum(12 * (azimuth_deg**2 + elevation_deg**2) / 65**2, 30) / 10)

    def _take(
        self,
        grid: Grid,
        times_s: np.ndarray,
        interpolation: np.ndarray,
        responses: np.ndarray,
        arrivals: np.ndarray,
        rows: Rows,
        seed: int,
    ) -> Paths:
        from linklearn.channels.rays import sum_rays  # only this model needs Numba

        generator = generator_for(rows, seed)
        table, _, has_direct = self.table()
        units_s, doppler_hz = self.draw_conditions(generator, len(rows))
        headings = _directions(*generator.random((2, len(rows))) * [[2 * np.pi], [np.pi]])
        gains = sum_rays(
            responses,
            arrivals,
            (doppler_hz[:, None] * headings).astype(np.float32),
            times_s.astype(np.float32),
            generator.random((len(rows), len(table), 4, responses.shape[1]), np.float32),
            has_direct,
        )
        delays_s = np.outer(units_s, table[:, 0]).astype(np.float32)
        return Paths(gains, delays_s, interpolation, grid.frequencies_hz.astype(np.float32))


def _directions(azimuth: np.ndarray, zenith: np.ndarray) -> np.ndarray:
    """Unit vectors (x, y, z)."""
    parts = np.sin(zenith) * np.cos(azimuth), np.sin(zenith) * np.sin(azimuth), np.cos(zenith)
    return np.stack(np.broadcast_arrays(*parts), axis=-1)
