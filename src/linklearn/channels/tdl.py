"""The tapped delay line models of 3GPP."""

from functools import partial

import numpy as np
from scipy.special import j0

from linklearn.channels.base import Moments, Source, complex_normal, generator_for, required
from linklearn.channels.draws import Paths
from linklearn.channels.fading import AbstractFading, terms_needed
from linklearn.channels.grid import Antennas, Grid
from linklearn.core.splits import Rows
from linklearn.learning.pairs import to_pairs

_DIRECT_DOPPLER_SHARE = 0.7


class Tdl(AbstractFading):
    """TDL-A to E of TR 38.901, and the fixed profiles A30, B100 and C300 of TS 38.101-4.

    Each tap is complex Gaussian with the time correlation J₀(2π · f_D · t) of Jakes's spectrum.
    TDL-D and E add a direct path of fixed amplitude and random phase, at 0.7 of the maximum
    Doppler shift. The mean power over the ensemble is 1, and antennas fade independently.

    Example:
        >>> channel = Tdl(model="tdl-a", delay_spread_ns=100, speed_m_s=30)
        >>> channel.sample(5, Grid(subcarriers=72, symbols=14)).shape
        (5, 1, 14, 72)
    """

    antennas: Antennas = 1

    def open(self, grid: Grid | None) -> Source:
        grid = required(grid, self.model)
        return Source(
            self.description,
            grid.axes((self.antennas,)),
            partial(self._take, grid, *self.time_nodes(grid)),
            partial(self._moments, grid),
        )

    def _conditions(self, generator: np.random.Generator, count: int) -> tuple[np.ndarray, ...]:
        """The units of delay, the Doppler shifts, and the phases of any direct path."""
        return *self.draw_conditions(generator, count), generator.random((count, self.antennas))

    def _take(
        self, grid: Grid, times_s: np.ndarray, interpolation: np.ndarray, rows: Rows, seed: int
    ) -> Paths:
        generator = generator_for(rows, seed)
        units_s, doppler_hz, turns = self._conditions(generator, len(rows))
        table, powers, has_direct = self.table()

        # Equal tones at the nodes of Gauss-Chebyshev quadrature have Jakes's correlation.
        num_tones = (terms_needed(self.peak_phase(grid) / 2, 1e-6) + 1) // 2
        shifts_hz = doppler_hz[:, None] * np.polynomial.chebyshev.chebpts1(num_tones)
        tones = np.exp(2j * np.pi * shifts_hz[:, :, None] * times_s).astype(np.complex64)
        amplitudes = complex_normal(generator, len(rows), self.antennas, len(table), num_tones)
        gains = amplitudes.reshape(len(tones), -1, num_tones) @ tones
        gains = gains.reshape(*amplitudes.shape[:3], -1).swapaxes(2, 3)
        gains = np.multiply(gains, np.sqrt(powers / num_tones, dtype=np.float32), order="C")
        if has_direct:
            gains[..., 0] = _direct_path(powers[0], doppler_hz, turns, times_s)
        delays_s = np.outer(units_s, table[:, 0]).astype(np.float32)
        frequencies_hz = grid.frequencies_hz.astype(np.float32)
        return Paths(to_pairs(gains), delays_s, interpolation, frequencies_hz)

    def _moments(self, grid: Grid, rows: Rows, seed: int) -> Moments:
        units_s, doppler_hz, turns = self._conditions(generator_for(rows, seed), len(rows))
        table, powers, has_direct = self.table()
        delays_s = np.outer(units_s, table[has_direct:, 0])
        lags_hz = grid.frequencies_hz - grid.frequencies_hz[0]
        direct = _direct_path(powers[0], doppler_hz, turns, grid.times_s)
        return Moments(
            antenna=np.eye(1, self.antennas),
            symbol=j0(2 * np.pi * np.outer(doppler_hz, grid.times_s)),
            subcarrier=powers[has_direct:] @ np.exp(-2j * np.pi * delays_s[:, :, None] * lags_hz),
            mean=direct[..., None] if has_direct else None,
        )


def _direct_path(
    power: float, doppler_hz: np.ndarray, turns: np.ndarray, times_s: np.ndarray
) -> np.ndarray:
    drift = _DIRECT_DOPPLER_SHARE * doppler_hz[:, None, None] * times_s
    return power**0.5 * np.exp(2j * np.pi * (turns[:, :, None] + drift))
