"""`wmmse`: the weighted minimum mean-square error iteration (Shi, Razaviyayn, Luo and He, 2011).

With amplitudes v = √p, noise and interference Iₖ and signal Sₖ = gₖₖ·pₖ, its three updates fold
into one:

    vₖ ← min(1, vₖ · (wₖ·gₖₖ / Iₖ) / Σⱼ gⱼₖ·wⱼ·Sⱼ / (Iⱼ·(Iⱼ + Sⱼ)))

From full power it climbs to a stationary point of the weighted sum rate.
"""

from dataclasses import dataclass
from typing import ClassVar

import pydantic

from linklearn.allocation.method import AbstractAllocator, AbstractFixed
from linklearn.allocation.rates import Gains, PerLink
from linklearn.allocation.wmmse_kernels import solve
from linklearn.core.model import stored
from linklearn.core.threads import across_cores


@stored("wmmse")
@dataclass(frozen=True, kw_only=True)
class WmmseAllocator(AbstractAllocator):
    """Iterates until no amplitude falls by `tolerance`, nor grows by that share of itself.

    Growth is relative because a link that has all but faded out may yet come back.
    """

    iterations: int = 1000
    tolerance: float = 1e-4

    def allocate(self, gains: Gains, weights: PerLink) -> PerLink:
        return across_cores(solve, (gains, weights), self.iterations, float(self.tolerance))

    @property
    def flops(self) -> int:
        """At most: nearly all networks converge sooner."""
        return self.iterations * (4 * self.links**2 + 12 * self.links)


class Wmmse(AbstractFixed):
    allocator: ClassVar[type[AbstractAllocator]] = WmmseAllocator

    iterations: int = pydantic.Field(WmmseAllocator.iterations, ge=1, le=1_000_000)
    tolerance: float = pydantic.Field(WmmseAllocator.tolerance, ge=0, lt=1)
