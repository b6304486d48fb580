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
from jaxtyping import Float

from linklearn.allocation.method import AbstractAllocator, FixedMethod
from linklearn.allocation.rates import Gains, PerLink
from linklearn.core.model import stored
from linklearn.core.threads import across_cores

_ONE = np.float32(1)
_TINY = np.float32(1e-30)
_FLOOR = np.float32(1e-10)
"""An amplitude that has sunk this low counts as off. Lower ones would soon be slow subnormals."""

Lanes = Float[np.ndarray, "*shape lane"]

_LANES = 64
_VECTOR = 16
_MAX_VALUES = 2**24
_DIRECT, _WEIGHT, _AMPLITUDE = range(3)
_NUM_ROWS = 7
"""Of the state of the lanes: the three above, and four of scratch."""


@stored("wmmse")
@dataclass(frozen=True, kw_only=True)
class WmmseAllocator(AbstractAllocator):
    """Iterates until no amplitude falls by `tolerance`, nor grows by that share of itself.

    Growth is relative because a link that has all but faded out may yet come back.
    """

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


@numba.njit(cache=True, nogil=True)
def _solve(gains: Gains, weights: PerLink, iterations: int, tolerance: float) -> PerLink:
    """Networks iterate side by side in lanes, and one that has converged yields to the next."""
    num_samples, num_links = weights.shape
    live = min(num_samples, _LANES, _MAX_VALUES // num_links**2)
    # Links without gains, and lanes whose results go unread, fill up the last pass and vector.
    padded, width = _rounded_up(num_links, 4), _rounded_up(live, _VECTOR)
    cross = np.zeros((padded, padded, width), np.float32)
    state = np.zeros((_NUM_ROWS, padded, width), np.float32)
    state[_AMPLITUDE] = _FLOOR
    changes, samples, ages = np.empty(width, np.float32), np.arange(live), np.zeros(live, np.int64)
    for lane in range(live):
        _load(gains[lane], weights[lane], cross, state, lane)

    result, waiting = np.empty_like(weights), live
    while live:
        _iterate(cross, state, changes, _rounded_up(live, _VECTOR))
        for lane in range(live - 1, -1, -1):
            ages[lane] += 1
            if changes[lane] > tolerance and ages[lane] < iterations:
                continue
            for k in range(num_links):
                amplitude = state[_AMPLITUDE, k, lane]
                result[samples[lane], k] = amplitude**2 if amplitude > _FLOOR else 0
            if waiting < num_samples:
                _load(gains[waiting], weights[waiting], cross, state, lane)
                samples[lane], ages[lane], waiting = waiting, 0, waiting + 1
            else:
                live -= 1
                cross[:, :, lane], state[:, :, lane] = cross[:, :, live], state[:, :, live]
                samples[lane], ages[lane] = samples[live], ages[live]
    return result


@numba.njit(cache=True, nogil=True)
def _rounded_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


@numba.njit(cache=True, nogil=True)
def _load(gains: np.ndarray, weights: np.ndarray, cross: Lanes, state: Lanes, lane: int) -> None:
    for j in range(len(gains)):
        for k in range(len(gains)):
            cross[j, k, lane] = gains[j, k]
        cross[j, j, lane], state[_DIRECT, j, lane] = 0, gains[j, j]
        state[_WEIGHT, j, lane], state[_AMPLITUDE, j, lane] = weights[j], 1


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _iterate(cross: Lanes, state: Lanes, changes: np.ndarray, live: int) -> None:
    """One update of the first `live` lanes. The innermost loops run over lanes, and vectorise.

    Sums take four terms to a pass, which then share one load and one store.
    """
    direct, weight, amplitude = state[_DIRECT], state[_WEIGHT], state[_AMPLITUDE]
    power, benefit, price, cost = state[3], state[4], state[5], state[6]
    num_links = len(cross)
    for k in range(num_links):
        for n in range(live):
            power[k, n], cost[k, n] = amplitude[k, n] ** 2, _TINY

    for first in range(0, num_links, 4):
        for j in range(first, first + 4):
            row, disturbance = cross[j], changes
            for n in range(live):
                disturbance[n] = _ONE
            for k in range(0, num_links, 4):
                for n in range(live):
                    total = disturbance[n]
                    for term in range(4):
                        total += row[k + term, n] * power[k + term, n]
                    disturbance[n] = total
            for n in range(live):
                benefit[j, n] = weight[j, n] * direct[j, n] / disturbance[n]
            for n in range(live):
                signal = direct[j, n] * power[j, n]
                price[j, n] = benefit[j, n] * power[j, n] / (disturbance[n] + signal)
        for k in range(num_links):
            for n in range(live):
                total = cost[k, n]
                for term in range(4):
                    total += cross[first + term, k, n] * price[first + term, n]
                cost[k, n] = total

    changes[:] = 0
    for k in range(num_links):
        for n in range(live):
            cost[k, n] = benefit[k, n] / (cost[k, n] + direct[k, n] * price[k, n])
        for n in range(live):
            old = amplitude[k, n]
            new = amplitude[k, n] = max(min(old * cost[k, n], _ONE), _FLOOR)
            changes[n] = max(changes[n], old - new, (new - old) / old)
