"""`greedy`: on/off search that starts from one strong link and repeats the best single flip."""

from dataclasses import dataclass
from typing import ClassVar

import numba
import numpy as np
import pydantic
from jaxtyping import Float

from linklearn.allocation.method import AbstractAllocator, AbstractFixed
from linklearn.allocation.rates import Gains, PerLink
from linklearn.core.model import stored
from linklearn.core.threads import across_cores

_LEAST_GAIN = 1e-9
"""Relative to the sum rate. Less may be rounding, on which a search could go in circles."""


@stored("greedy")
@dataclass(frozen=True, kw_only=True)
class GreedyAllocator(AbstractAllocator):
    """Keeps the best result of a search from each of the `starts` strongest links."""

    starts: int = 32

    def allocate(self, gains: Gains, weights: PerLink) -> PerLink:
        alone = weights * np.log1p(np.diagonal(gains, axis1=1, axis2=2))
        firsts = np.ascontiguousarray(np.argsort(-alone, axis=1)[:, : self.starts])
        return across_cores(_search, (gains, weights, firsts))

    @property
    def flops(self) -> int:
        """For searches that switch every link on: most end far sooner."""
        return min(self.starts, self.links) * 4 * self.links**3


class Greedy(AbstractFixed):
    allocator: ClassVar[type[AbstractAllocator]] = GreedyAllocator

    starts: int = pydantic.Field(GreedyAllocator.starts, ge=1)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _search(gains: Gains, weights: PerLink, firsts: np.ndarray) -> PerLink:
    num_links = gains.shape[1]
    result = np.zeros_like(weights)
    signs, disturbance = np.empty(num_links), np.empty(num_links)
    ratios, changes = np.empty(num_links), np.empty(num_links)
    for sample in range(len(gains)):
        own, best = gains[sample], -1.0
        for first in firsts[sample]:
            signs[:], disturbance[:] = 1, 1  # a sign is what a flip would add to the power
            flip, rate = first, 0.0
            change = weights[sample, first] * np.log(1.0 + own[first, first])
            for _ in range(4 * num_links):
                for j in range(num_links):
                    if j != flip:
                        disturbance[j] += signs[flip] * own[j, flip]
                signs[flip], rate = -signs[flip], rate + change
                _weigh_flips(own, weights[sample], signs, disturbance, ratios, changes)
                flip = np.argmax(changes)
                change = changes[flip]
                if change <= _LEAST_GAIN * rate:
                    break
            if rate > best:
                best = rate
                for k in range(num_links):
                    result[sample, k] = signs[k] < 0
    return result


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _weigh_flips(
    gains: Float[np.ndarray, "receiver transmitter"],
    weights: Float[np.ndarray, " link"],
    signs: Float[np.ndarray, " link"],
    disturbance: Float[np.ndarray, " link"],
    ratios: Float[np.ndarray, " link"],
    changes: Float[np.ndarray, " link"],
) -> None:
    """Sets `changes` to what flipping each link would add to the weighted sum rate, in nats.

    Logarithms are most of the cost, so the ratios of 1 + SINR, after to before, are multiplied
    over each run of links with one weight, and only then is the logarithm taken.
    """
    num_links = len(signs)
    weight, ratios[:] = weights[0], 1
    for k in range(num_links):
        changes[k] = signs[k] * weights[k] * np.log(1 + gains[k, k] / disturbance[k])
    for j in range(num_links):
        if signs[j] > 0:
            continue
        if weights[j] != weight:
            for k in range(num_links):
                ratios[k], changes[k] = 1.0, changes[k] + weight * np.log(ratios[k])
            weight = weights[j]
        signal, before, kept = gains[j, j], disturbance[j], ratios[j]
        for k in range(num_links):
            after = max(before + signs[k] * gains[j, k], 1.0)
            ratios[k] *= (after + signal) * before / (after * (before + signal))
        ratios[j] = kept
    for k in range(num_links):
        changes[k] += weight * np.log(ratios[k])
