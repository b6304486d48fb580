"""Second moments of training channels. Samples are rows, so a covariance is E[xᴴ · y]."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Complex, Float

from linklearn.channels.delays import delay_profile
from linklearn.estimation.data import Data
from linklearn.estimation.pilots import Layout

_MAX_SAMPLES = 20_000
_MAX_ANTENNAS = 16


class Modes(NamedTuple):
    """The eigenvectors of a covariance at the pilots, strongest first.

    Attributes:
        extension: The best linear prediction of every element from each mode's coefficient.
    """

    basis: Complex[np.ndarray, "pilot mode"]
    powers: Float[np.ndarray, " mode"]
    extension: Complex[np.ndarray, "mode element"]

    @classmethod
    def of(cls, cross: Complex[np.ndarray, "pilot element"], pilots: slice | np.ndarray) -> "Modes":
        """From the covariance between the pilots and all elements, among which they lie."""
        powers, basis = np.linalg.eigh(cross[:, pilots])
        powers, basis = powers[::-1], basis[:, ::-1]
        powers = np.maximum(powers, 1e-9 * powers[0] + 1e-30)
        return cls(basis, powers, basis.conj().T @ cross / powers[:, None])

    def above(self, share: float) -> "Modes":
        """Those with more than `share` of the strongest one's power."""
        rank = np.count_nonzero(self.powers > share * self.powers[0])
        return Modes(self.basis[:, :rank], self.powers[:rank], self.extension[:rank])


@dataclass(frozen=True)
class Statistics:
    """Means over samples, axis by axis. None is as large as a covariance of the grid.

    Attributes:
        antenna, symbol, subcarrier: Covariances between that axis's pilots and its elements.
        powers: Of each subcarrier.
        delays: Power by delay, over one period sampled at twice the resolution or more.
    """

    antenna: Complex[np.ndarray, "antenna antenna"]
    symbol: Complex[np.ndarray, "pilot_symbol symbol"]
    subcarrier: Complex[np.ndarray, "pilot_subcarrier subcarrier"]
    powers: Float[np.ndarray, " subcarrier"]
    delays: Float[np.ndarray, " delay"]

    @classmethod
    def of(cls, data: Data) -> Self:
        data = data.at_most(_MAX_SAMPLES)
        sums = [0.0] * 5
        for grids in data.grids():
            means = _means(grids, data.layout)
            sums = [
                sum + len(grids) * np.float64(1) * x for sum, x in zip(sums, means, strict=True)
            ]
        return cls(*(np.asarray(sum) / len(data) for sum in sums))

    def modes(self, layout: Layout) -> tuple[Modes, Modes, Modes]:
        symbols, subcarriers = layout.index
        return (
            Modes.of(self.antenna, slice(None)),
            Modes.of(self.symbol, symbols),
            Modes.of(self.subcarrier, subcarriers),
        )

    @property
    def mean_delay(self) -> float:
        """The circular mean of the delays, in turns of phase per subcarrier."""
        turns = np.arange(len(self.delays)) / len(self.delays)
        return float(np.angle(self.delays @ np.exp(2j * np.pi * turns)) / (2 * np.pi))


def _means(grids: np.ndarray, layout: Layout) -> list[np.ndarray]:
    def cross(values: np.ndarray, axis: int, pilots: slice | np.ndarray) -> np.ndarray:
        rows = np.moveaxis(values, axis, -1).reshape(-1, values.shape[axis])
        return rows[:, pilots].conj().T @ rows / len(rows)

    symbols, subcarriers = layout.index
    # Many antennas add little to what is known of the other axes.
    some = grids[:, :: -(-grids.shape[1] // _MAX_ANTENNAS)]
    rows = some[:, :, symbols].reshape(-1, grids.shape[-1])
    return [
        cross(layout.pick(grids), 1, slice(None)),
        cross(some[..., subcarriers], 2, symbols),
        cross(rows, 1, subcarriers),
        np.mean(np.abs(rows) ** 2, axis=0),
        delay_profile(rows, np.array(layout.axes.indices)),
    ]


def joint_covariance(data: Data) -> Complex[np.ndarray, "pilot element"]:
    """Between all pilots and all elements: for small grids only."""
    pilots = data.layout.flat_index
    total = np.zeros((len(pilots), data.layout.axes.size), complex)
    for grids in data.grids():
        rows = grids.reshape(len(grids), -1)
        total += rows[:, pilots].conj().T @ rows
    return total / len(data)
