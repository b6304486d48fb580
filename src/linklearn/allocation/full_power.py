"""`full-power`: no power control."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from linklearn.allocation.method import AbstractAllocator, AbstractFixed
from linklearn.allocation.rates import Gains, PerLink
from linklearn.core.model import stored


@stored("full-power")
@dataclass(frozen=True, kw_only=True)
class FullPowerAllocator(AbstractAllocator):
    """Every link transmits at its maximum."""

    def allocate(self, gains: Gains, weights: PerLink) -> PerLink:
        return np.ones_like(weights)

    @property
    def flops(self) -> int:
        return 0


class FullPower(AbstractFixed):
    knows: ClassVar[str] = "nothing"
    allocator: ClassVar[type[AbstractAllocator]] = FullPowerAllocator
