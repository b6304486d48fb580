"""A Sionna channel model as a channel. Sionna is imported only when one is opened."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from threading import RLock
from typing import Any, Literal

import numpy as np

from linklearn.channels.base import AbstractChannel, Source, expand, required
from linklearn.channels.draws import Paths
from linklearn.channels.grid import ArrayShape, Grid, planar
from linklearn.core.errors import InputError
from linklearn.core.seeds import derive_seed
from linklearn.core.splits import Rows
from linklearn.io.code import OwnCode
from linklearn.learning.pairs import to_pairs

_POWER_SAMPLES = 2048
_DRAWN_AT_ONCE = 128  # Sionna holds every ray of every sample in memory

_DRAWING = RLock()


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Sionna has one random state for the whole process."""
    with _DRAWING:
        yield


class SionnaChannel(OwnCode, AbstractChannel):
    """Each link between a transmitter and a receiver is one sample.

    Its antennas are the receiver's, for each of the transmitter's in turn. Drawing sets Sionna's
    global seed.

    Attributes:
        use: A channel model, or a class or function that makes one. It is called as Sionna's are:
            `model(batch_size, num_time_steps, sampling_frequency)` gives gains and delays.
        array: [rows, columns], where the antennas form a plane.
    """

    model: Literal["sionna"] = "sionna"
    array: ArrayShape | None = None

    @cached_property
    def sampler(self) -> Any:
        try:
            return self.built()
        except Exception as error:  # it is the user's code
            raise InputError(f"use: {self.use.name} raised {error!r}") from error

    def open(self, grid: Grid | None) -> Source:
        grid = required(grid, self.model)
        axes = grid.axes(planar(self.array, self._draw(grid, 1, seed=0).gains.shape[1]))
        step = min(axes.batch_size, _DRAWN_AT_ONCE)
        batches = (self._draw(grid, step, seed) for seed in range(_POWER_SAMPLES // _DRAWN_AT_ONCE))
        grids = (np.square(expand(batch), dtype=float) for batch in batches)
        powers = np.concatenate([2 * each.mean(axis=(1, 2, 3, 4)) for each in grids])
        if not (power := float(powers.mean())) > 0:
            raise InputError(f"use: {self.use.name} must give channels with power, got {power}")
        # Most models are normalised, and then the exact figure is better than its estimate.
        if abs(power - 1) < min(0.2, 4 * powers.std() / len(powers) ** 0.5):
            power = 1.0

        def take(rows: Rows, seed: int) -> Paths:
            return self._draw(grid, len(rows), derive_seed(seed, int(rows[0])), power)

        return Source(f"Sionna's {type(self.sampler).__name__}", axes, take, power=power)

    @_one_at_a_time()
    def _draw(self, grid: Grid, count: int, seed: int, power: float = 1.0) -> Paths:
        try:
            import sionna.phy
        except ImportError:
            raise InputError("model: 'sionna' needs Sionna 2: pip install sionna-no-rt") from None

        sampler, symbol_s = self.sampler, grid.symbol_s
        sionna.phy.config.seed = seed
        gains: list[np.ndarray] = []
        delays_s: list[np.ndarray] = []
        while (missing := count - sum(map(len, gains))) > 0:
            drawn = sampler(min(missing, _DRAWN_AT_ONCE), grid.symbols, 1 / symbol_s)
            gain, delay = (each.detach().cpu().numpy() for each in drawn)
            if gain.ndim != 7 or delay.ndim != 4:
                raise InputError(
                    f"use: {self.use.name} must give gains with 7 axes and delays with 4, as "
                    f"Sionna's models do, got the shapes {gain.shape} and {delay.shape}"
                )
            by_link = gain.transpose(0, 1, 3, 4, 2, 6, 5)
            gains.append(by_link.reshape(delay[..., 0].size, -1, *by_link.shape[-2:]))
            delays_s.append(delay.reshape(-1, delay.shape[-1]))
        return Paths(
            to_pairs(np.concatenate(gains)[:count] / power**0.5),
            np.concatenate(delays_s)[:count].astype(np.float32),
            np.eye(grid.symbols, dtype=np.float32),
            grid.frequencies_hz.astype(np.float32),
        )
