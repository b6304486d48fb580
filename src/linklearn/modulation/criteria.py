"""Smooth losses of a constellation as it arrives, for gradient methods to lower."""

from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from typing import Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from linklearn.core.units import from_db, to_db
from linklearn.modulation import families
from linklearn.modulation.channels import AbstractChannel
from linklearn.modulation.codebooks import as_codebook, energies
from linklearn.modulation.information import information
from linklearn.modulation.link import Link
from linklearn.modulation.soft import sum_by_bit

Objective = Literal["gmi", "mi", "min-distance"]

METRIC_OF: dict[Objective, str] = {
    "gmi": "gmi_bits",
    "mi": "mi_bits",
    "min-distance": "min_distance_sq",
}

_DENSITIES_PER_BLOCK = 2**17
_MARGIN = 3.5
"""How far a grid goes beyond the outermost point, in standard deviations of the noise."""


class Equivocation(eqx.Module):
    """The logarithm of the bits that the channel loses, by the trapezoid rule on a fixed grid.

    The integrand is smooth, so cells as wide as the noise's standard deviation are good to about
    1e-4 bit. All points share the cells, which makes this some fifty times cheaper than a
    quadrature round each point.

    Attributes:
        masses: Turn a likelihood into the chance of the cell.
        reach: The radius beyond which a point would leave the grid.
    """

    cells: Float[Array, "block 1 2 cell"]
    variances: Float[Array, "block 1 cell"]
    masses: Float[Array, "block cell"]
    reach: float
    channel: AbstractChannel = eqx.field(static=True)
    bitwise: bool = eqx.field(static=True)

    def __call__(self, arriving: Float[Array, "message 1 2"]) -> Float[Array, ""]:
        receiver = self.channel.receiver(arriving)

        def lost(block: tuple[Array, Array, Array]) -> Array:
            cells, variances, masses = block
            logs = receiver.log_likelihoods(cells, variances)
            parts = jnp.exp(logs)
            if self.bitwise:
                parts = sum_by_bit(parts) + 1e-20
                total, logs = parts[:1, :1] + parts[1:, :1], jnp.log(parts)
            else:
                total = parts.sum(axis=0, keepdims=True) + 1e-20
            return jnp.sum(parts * (jnp.log(total) - logs) * masses.reshape(total.shape))

        blocks = self.cells, self.variances, self.masses
        # Recomputing each block for the gradient keeps the work in the cache.
        nats = jax.lax.map(jax.checkpoint(lost, prevent_cse=False), blocks).sum()
        # Off the grid nothing seems to be lost, which must not tempt a point there.
        stray = jax.nn.relu(energies(arriving) - self.reach**2)
        return jnp.log(nats / len(arriving) + 1e-6) + jnp.sum(stray**2)

    def work(self, count: int) -> int:
        return count * self.masses.size * (1 + 2 * self.channel.extra_normals)


class Crowding(eqx.Module):
    """A soft maximum of −ln d² over all pairs, which tends to −ln d²_min as it sharpens."""

    sharpness: float

    def __call__(self, arriving: Float[Array, "message 1 2"]) -> Float[Array, ""]:
        x, y = arriving[..., 0], arriving[..., 1]
        gaps = (x - x.T) ** 2 + (y - y.T) ** 2 + 1e-12 + 1e3 * jnp.eye(len(arriving))
        return jax.nn.logsumexp(-self.sharpness * jnp.log(gaps)) / self.sharpness

    def work(self, count: int) -> int:
        return 4 * count**2


Criterion = Equivocation | Crowding


@dataclass(frozen=True)
class Criteria:
    """One objective on one link, in a rough form for searching and finer ones for finishing."""

    link: Link
    objective: Objective
    snr_db: float

    def rough(self, *, mirrored: bool = False) -> Criterion:
        """With `mirrored`, only for constellations that are symmetric about both axes."""
        return Crowding(12.0) if self.objective == "min-distance" else self._grid(1.0, mirrored)

    def finer(self) -> list[Criterion]:
        if self.objective == "min-distance":
            return [Crowding(sharpness) for sharpness in (60.0, 400.0, 3000.0)]
        return [self._grid(0.7, mirrored=False)]

    def _grid(self, step: float, mirrored: bool) -> Equivocation:
        link = self.link
        steady, variances, chances = link.channel.fades(float(from_db(-self.snr_db)))
        # The strongest fades lose next to nothing, and would need the most cells.
        counted = (variances * link.count > 1 / 4) | (chances == 1)
        reach = 1.05 if link.power_limit == "peak" else 1.4 + 0.12 * np.log2(link.count)
        reach = link.channel.amplify(np.array([reach])).item()
        columns = []
        for variance, chance in zip(variances[counted], chances[counted], strict=True):
            deviation = np.sqrt(variance / 2)
            cells = step * deviation * _disc((reach / deviation + _MARGIN) / step, mirrored)
            mass = chance * step**2 / (2 * np.pi) * (4 if mirrored else 1)
            columns.append(np.stack(np.broadcast_arrays(cells.real, cells.imag, variance, mass)))
        table = np.hstack(columns)
        num_blocks = ceil(table.shape[1] * link.count / _DENSITIES_PER_BLOCK)
        padding = np.tile([[0], [0], [1], [0]], -table.shape[1] % num_blocks)
        blocks = np.hstack([table, padding]).reshape(4, num_blocks, -1).swapaxes(0, 1)
        arrays = blocks[:, None, :2], blocks[:, None, 2], blocks[:, 3]
        centres, noise, masses = (jnp.asarray(each.astype(np.float32)) for each in arrays)
        return Equivocation(centres, noise, masses, reach, steady, self.objective == "gmi")


def objective_for(metric: str) -> Objective:
    """Error rates have no gradient, and follow the information of the same unit closely."""
    if metric == "min_distance_sq":
        return "min-distance"
    return "gmi" if metric in ("gmi_bits", "ber") else "mi"


@lru_cache(maxsize=256)
def informative_snr_db(link: Link, snr_db: float) -> float:
    """`snr_db`, lowered until the channel loses enough to tell codebooks apart."""
    if link.is_code:
        return min(snr_db, link.bits_per_use_db + (12 if link.channel.extra_normals else 6))
    crowded_db = float(to_db(link.count))
    snr_db = min(snr_db, crowded_db + 13)
    even = link.channel.amplify(link.full_power(as_codebook(families.sunflower(link.count))))
    while snr_db > crowded_db + 3:
        if np.log2(link.count) - information(link.channel, even, snr_db).mi_bits > 0.005:
            break
        snr_db -= 1
    return snr_db


def _disc(radius: float, mirrored: bool) -> np.ndarray:
    """The centres of the unit squares within `radius`, or those of one quadrant."""
    line = np.arange(0 if mirrored else -ceil(radius), ceil(radius)) + 0.5
    cells = (line[:, None] + 1j * line).ravel()
    return cells[np.abs(cells) < radius]
