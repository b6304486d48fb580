"""`wmmse`: the weighted minimum mean-square error iteration (Shi, Razaviyayn, Luo and He, 2011).

With amplitudes v = √p, noise and interference Iₖ and signal Sₖ = gₖₖ·pₖ, its three updates fold
into one:

    vₖ ← min(1, vₖ · (wₖ·gₖₖ / Iₖ) / Σⱼ gⱼₖ·wⱼ·Sⱼ / (Iⱼ·(Iⱼ + Sⱼ)))

From full power it climbs to a stationary point of the weighted sum rate.
"""

from dataclasses import dataclass
from typing import ClassVar

import numba
import numpy as np
import pydantic

from linklearn.allocation.method import AbstractAllocator, FixedMethod
from linklearn.allocation.rates import Gains, PerLink
from linklearn.core.model import stored
from linklearn.core.threads import across_cores

_ONE = np.float32(1)
_TINY = np.float32(1e-30)
_FLOOR = np.float32(1e-10)
"""An amplitude that has sunk this low counts as off. Lower ones would soon be slow subnormals."""


@stored("wmmse")
@dataclass(frozen=True, kw_only=True)
class WmmseAllocator(AbstractAllocator):
    """Iterates until no amplitude moves by more than `tolerance`."""

    iterations: int = 1000
    tolerance: float = 1e-4

    def allocate(self, gains: Gains, weights: PerLink) -> PerLink:
        return across_cores(_solve, (gains, weights), self.iterations, float(self.tolerance))

    @property
    def flops(self) -> int:
        """At most: nearly all networks converge sooner."""
        return self.iterations * (4 * self.links**2 + 12 * self.links)


class Wmmse(FixedMethod):
    allocator: ClassVar[type[AbstractAllocator]] = WmmseAllocator

    iterations: int = pydantic.Field(WmmseAllocator.iterations, ge=1, le=1_000_000)
    tolerance: float = pydantic.Field(WmmseAllocator.tolerance, ge=0, lt=1)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _solve(gains: Gains, weights: PerLink, iterations: int, tolerance: float) -> PerLink:
    """Most links fade out early, so the `live` ones are kept packed at the front of each array."""
    num_links = gains.shape[1]
    result = np.zeros_like(weights)
    cross = np.empty((num_links, num_links), np.float32)
    direct, weight, amplitude, power, benefit, price, cost = [
        np.empty(num_links, np.float32) for _ in range(7)
    ]
    link, survivors = np.arange(num_links), np.arange(num_links)
    for sample in range(len(gains)):
        live = num_links
        for j in range(live):
            for k in range(live):
                cross[j, k] = gains[sample, j, k]
            direct[j], weight[j], link[j] = cross[j, j], weights[sample, j], j
            cross[j, j], amplitude[j], power[j] = 0, 1, 1

        for _ in range(iterations):
            for j in range(live):
                disturbance = _ONE
                for k in range(live):
                    disturbance += cross[j, k] * power[k]
                benefit[j] = weight[j] * direct[j] / disturbance
                price[j] = benefit[j] * power[j] / (disturbance + direct[j] * power[j])
                cost[j] = direct[j] * price[j] + _TINY
            for j in range(live):
                unit_price = price[j]
                for k in range(live):
                    cost[k] += cross[j, k] * unit_price

            moved, count = np.float32(0), 0
            for k in range(live):
                updated = max(min(amplitude[k] * benefit[k] / cost[k], _ONE), _FLOOR)
                moved = max(moved, abs(updated - amplitude[k]))
                amplitude[k], power[k], survivors[count] = updated, updated * updated, k
                count += updated > _FLOOR
            if moved <= tolerance:
                break
            if 4 * count <= 3 * live:
                live = count
                for j in range(live):
                    old = survivors[j]
                    direct[j], weight[j], link[j] = direct[old], weight[old], link[old]
                    amplitude[j], power[j] = amplitude[old], power[old]
                    for k in range(live):
                        cross[j, k] = cross[old, survivors[k]]

        for k in range(live):
            result[sample, link[k]] = power[k]
    return result
