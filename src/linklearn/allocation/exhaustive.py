"""`exhaustive`: the best of all on/off patterns.

It is no bound: with three links or more, or with weights, partial powers can do better.
"""

from dataclasses import dataclass
from typing import ClassVar

import numba
import numpy as np

from linklearn.allocation.method import AbstractAllocator, AbstractFixed
from linklearn.allocation.rates import Gains, PerLink
from linklearn.core.errors import InputError, MethodSkipped
from linklearn.core.model import stored
from linklearn.core.task import Plan
from linklearn.core.threads import across_cores

MAX_SEARCHED_LINKS = 20


@stored("exhaustive")
@dataclass(frozen=True, kw_only=True)
class ExhaustiveAllocator(AbstractAllocator):
    def allocate(self, gains: Gains, weights: PerLink) -> PerLink:
        if (links := gains.shape[1]) > MAX_SEARCHED_LINKS:
            raise InputError(f"gains: {_too_many(links)}")
        return across_cores(_search, (gains, weights))

    @property
    def flops(self) -> int:
        """At most: the search passes over most patterns."""
        return 2**self.links * 5 * self.links


class Exhaustive(AbstractFixed):
    allocator: ClassVar[type[AbstractAllocator]] = ExhaustiveAllocator

    def plan(self, links: int, samples: int) -> Plan:
        if links > MAX_SEARCHED_LINKS:
            raise MethodSkipped(_too_many(links))
        return Plan(counts={"on/off patterns": 2**links})


def _too_many(links: int) -> str:
    return f"exhaustive search takes at most {MAX_SEARCHED_LINKS} links, got {links}; use greedy"


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _search(gains: Gains, weights: PerLink) -> PerLink:
    """Depth first, switching links on in ascending order.

    Switching on more links only lowers each link's rate. A pattern's rate, plus what each later
    link would get if it alone joined, therefore bounds every pattern that extends it.
    """
    num_links = gains.shape[1]
    result = np.zeros_like(weights)
    disturbance = np.ones((num_links + 1, num_links))
    on = np.empty(num_links, np.int64)
    for sample in range(len(gains)):
        own, weight = gains[sample], weights[sample]
        best, depth, link = -1.0, 0, 0
        while depth or link < num_links:
            if link == num_links:
                depth -= 1
                link = on[depth] + 1
                continue
            on[depth] = link
            for j in range(num_links):
                disturbance[depth + 1, j] = disturbance[depth, j] + (j != link) * own[j, link]
            rate = 0.0
            for j in on[: depth + 1]:
                rate += weight[j] * np.log(1 + own[j, j] / disturbance[depth + 1, j])
            if rate > best:
                best, result[sample] = rate, 0
                for j in on[: depth + 1]:
                    result[sample, j] = 1
            for j in range(link + 1, num_links):
                rate += weight[j] * np.log(1 + own[j, j] / disturbance[depth + 1, j])
                if rate > best:
                    depth += 1
                    break
            link += 1
    return result
