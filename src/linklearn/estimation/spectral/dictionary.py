"""Atoms over angle and delay, applied axis by axis as real matrix products.

Atoms have unit norm at the pilots. Coefficients are laid out (angle, mode, part, sample, delay),
so that neither product needs a transposition. `part` is real or imaginary, and `mode` counts the
eigenmodes in time, which are orthogonal at the pilots and so can be solved one by one.
"""

from dataclasses import replace
from functools import reduce
from math import ceil
from typing import Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from linklearn.channels.delays import num_delays
from linklearn.core.model import stored
from linklearn.estimation.filters import Estimates, Matrix, Observed, transform, transform_flops
from linklearn.estimation.pilots import Layout
from linklearn.estimation.statistics import Modes, Statistics
from linklearn.learning.pairs import exact_matmul, to_pairs

Coefficients = Float[Array, "angle mode 2 sample delay"]
Reduced = Float[Array, "antenna mode 2 sample rank"]
"""The pilots, in coordinates in which the atoms are real wherever they can be."""

_MAX_DELAYS = 4096


@stored("dictionary")
class Dictionary(eqx.Module):
    """The atoms that the training channels call for.

    Attributes:
        entries: Along symbols and subcarriers, from the pilots to the reduced coordinates.
        antennas: The same along antennas: even patterns, and then odd ones.
        angles: The even and the odd part of half the atoms, in those coordinates. The other
            half mirrors them, which saves half the work. A single antenna has none.
        delays: The real part of the atoms, and an imaginary one if the pilots are not symmetric.
        exits: From modes and delays to the grid's symbols and subcarriers.
        spectra: Along angle, mode and delay: logs of the atoms' mean powers, which add.
        plane: The angles as (rows, columns).
    """

    entries: tuple[Matrix, ...]
    antennas: Float[Array | np.ndarray, "antenna antenna"]
    angles: tuple[Float[Array | np.ndarray, "half_angle half_antenna"], ...]
    delays: tuple[Float[Array | np.ndarray, "rank delay"], ...]
    exits: tuple[Matrix, ...]
    spectra: tuple[Float[Array | np.ndarray, " atom"], ...]
    plane: tuple[int, int]

    @classmethod
    def fit(cls, statistics: Statistics, layout: Layout, *, stationary: bool) -> Self:
        plane = angle_plane(layout)
        steering = reduce(np.kron, map(_steering, layout.axes.array, plane))
        angles, antennas = _mirrored(steering)
        angle_powers = np.real(np.sum(steering @ statistics.antenna * steering.conj(), axis=1))

        modes = time_modes(statistics, layout)
        window = _delay_window(statistics.delays, layout)
        responses = delay_atoms(window, statistics, layout, stationary)
        delays, rotation = _factor(responses[:, layout.index[1]])

        parts = (delays.real, -delays.imag) if np.iscomplexobj(delays) else (delays,)

        powers = angle_powers, modes.powers, statistics.delays[window % len(statistics.delays)]
        spectra = [
            np.log(length * (power / power.sum() + 1e-4 / len(power))).astype(np.float32)
            for length, power in zip(layout.shape, powers, strict=True)
        ]
        return cls(
            tuple(map(to_pairs, (modes.basis, rotation.conj().T))),
            antennas.astype(np.float32),
            angles,
            tuple(np.ascontiguousarray(part.T, np.float32) for part in parts),
            tuple(map(to_pairs, (modes.extension, responses))),
            tuple(spectra),
            plane,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """Angles, modes and delays."""
        return tuple(map(len, self.spectra))

    def restricted(self, symbols: tuple[int, ...], subcarriers: tuple[int, ...]) -> Self:
        symbol, subcarrier = map(np.asarray, self.exits)
        return replace(self, exits=(symbol[:, symbols], subcarrier[:, subcarriers]))

    def reduce(self, observed: Observed) -> Reduced:
        values = _by_antenna(observed, self.entries).transpose(1, 2, 4, 0, 3)
        return self._odd_turned(_left(self.antennas, values), -1) if self.angles else values

    def analyse(self, values: Reduced) -> Coefficients:
        """Correlates with every atom."""
        values = _right(values, *self.delays)
        if not self.angles:
            return values
        even, odd = map(_left, self.angles, jnp.split(values, [self.angles[0].shape[1]]))
        return jnp.concatenate([even + odd, (even - odd)[::-1]])

    def synthesise(self, coefficients: Coefficients) -> Reduced:
        adjoint = (sign * part.T for sign, part in zip((1, -1), self.delays, strict=False))
        return _right(self._over_angles(coefficients), *adjoint)

    def expand(self, coefficients: Coefficients) -> Estimates:
        values = self._over_angles(coefficients)
        if self.angles:
            values = _left(self.antennas.T, self._odd_turned(values, 1))
        return _by_antenna(values.transpose(3, 0, 1, 4, 2), self.exits)

    def _odd_turned(self, values: Array, sign: int) -> Array:
        """The odd part of a response is imaginary."""
        even, odd = jnp.split(values, [self.angles[0].shape[1]])
        return jnp.concatenate([even, sign * turned(odd)])

    def _over_angles(self, coefficients: Coefficients) -> Array:
        if not self.angles:
            return coefficients
        (even, odd), (half, rest) = self.angles, jnp.split(coefficients, 2)
        return jnp.concatenate([_left(even.T, half + rest[::-1]), _left(odd.T, half - rest[::-1])])

    @property
    def product_flops(self) -> int:
        """Of `analyse` or `synthesise`."""
        rows = len(self.antennas) * self.shape[1]
        return self._angle_flops + 4 * rows * sum(
            each.size for each in self.delays if each.size > 1
        )

    @property
    def border_flops(self) -> int:
        """Of `reduce` and `expand`."""
        _, modes, delays = self.shape
        ends = len(self.antennas) * (transform_flops(self.entries) + transform_flops(self.exits))
        across = 4 * modes * (len(self.delays[0]) + delays) * self.antennas.size * bool(self.angles)
        return ends + across + self._angle_flops

    @property
    def _angle_flops(self) -> int:
        _, modes, delays = self.shape
        return 2 * modes * delays * sum(2 * each.size + len(each) for each in self.angles)


def angle_plane(layout: Layout) -> tuple[int, int]:
    """Two angles for each antenna along each side of an array, or three where that is cheap."""
    factor = 3 if layout.axes.shape[2] == 1 and 1 in layout.axes.array else 2
    rows, columns = (2 * ceil(factor * n / 2) if n > 1 else 1 for n in layout.axes.array)
    return rows, columns


def time_modes(statistics: Statistics, layout: Layout) -> Modes:
    return Modes.of(statistics.symbol, layout.index[0]).above(1e-6)


def delay_atoms(
    window: np.ndarray, statistics: Statistics, layout: Layout, stationary: bool
) -> Complex[np.ndarray, "delay subcarrier"]:
    """The response of a path at each delay of `window`, with unit norm at the pilots."""
    centred = np.array(layout.axes.indices) - layout.frequencies.mean()
    responses = np.exp(-2j * np.pi * np.outer(window / len(statistics.delays), centred))
    if not stationary:  # a capture's filters shape every path alike
        responses *= np.sqrt(statistics.powers + 1e-12)
    return responses / np.linalg.norm(responses[0, layout.index[1]])


def strongest_run(profile: np.ndarray, length: int) -> tuple[np.ndarray, float]:
    """The `length` delays in a row, around the period, with most of the power; and their share."""
    running = np.cumsum(np.r_[0, profile, profile] / profile.sum())
    shares = running[length : length + len(profile)] - running[: len(profile)]
    return shares.argmax() + np.arange(length), shares.max()


def turned(values: Coefficients) -> Coefficients:
    """j · values."""
    return jnp.stack([-values[:, :, 1], values[:, :, 0]], axis=2)


def _by_antenna(values: Array, matrices: tuple[Matrix, ...]) -> Array:
    product = transform(values.reshape(-1, *values.shape[2:]), matrices)
    return product.reshape(*values.shape[:2], *product.shape[1:])


def _left(matrix: Array | np.ndarray, values: Array) -> Array:
    return exact_matmul(matrix, values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def _right(values: Array, real: Array | np.ndarray, *imaginary: Array | np.ndarray) -> Array:
    if real.size == 1:
        return values * real[0, 0]
    product = exact_matmul(values.reshape(-1, len(real)), real).reshape(*values.shape[:-1], -1)
    if imaginary:
        product += turned(_right(values, *imaginary))
    return product


def _steering(antennas: int, angles: int) -> np.ndarray:
    places, turns = (np.arange(count) - (count - 1) / 2 for count in (antennas, angles))
    return np.exp(2j * np.pi * np.outer(turns / angles, places)) / antennas**0.5


def _mirrored(steering: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """Opposite angles have conjugate responses, which share an even part and an odd one."""
    if len(steering) == 1:
        return (), steering.real
    half = steering[: len(steering) // 2]
    (even, even_rows), (odd, odd_rows) = _factor(half.real), _factor(half.imag)
    return (even.astype(np.float32), odd.astype(np.float32)), np.vstack([even_rows, odd_rows])


def _factor(atoms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """atoms = coordinates @ rows, with orthonormal rows.

    Positions that are symmetric about the phase centre have a real Gram matrix. The coordinates
    are then real too, which halves the work.
    """
    gram = atoms @ atoms.conj().T
    powers, vectors = np.linalg.eigh(gram.real if np.abs(gram.imag).max() < 1e-9 else gram)
    kept = powers > 1e-8 * powers[-1]
    sizes, vectors = np.sqrt(powers[kept]), vectors[:, kept]
    return vectors * sizes, vectors.conj().T @ atoms / sizes[:, None]


def unambiguous_delays(layout: Layout) -> int:
    """How many delays of the profile lie in the range that the pilots tell apart."""
    span = layout.axes.indices[-1] - layout.axes.indices[0] + 1
    return ceil(num_delays(span) * layout.shape[2] / span)


def _delay_window(profile: np.ndarray, layout: Layout) -> np.ndarray:
    """The shortest run of delays that holds nearly all the power, and room after it.

    Delay spreads have a heavy tail. One unseen echo beyond the window, in one sample of a
    thousand, can outweigh all other errors at high SNR.
    """
    unambiguous = min(unambiguous_delays(layout), _MAX_DELAYS)
    longest = min(len(profile), max(256, unambiguous))
    for length in (*range(16, longest, 16), longest):
        window, share = strongest_run(profile, length)
        if share > 1 - 1e-5:
            break
    return window[0] + np.arange(max(length, min(2 * length, unambiguous)))
