"""The contracts of allocation methods and of their models."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from linklearn.allocation.rates import (
    MAX_GAIN,
    Gains,
    PerLink,
    check_gains,
    relative_weights,
    sum_rate,
)
from linklearn.core.method import AbstractMethod, Role
from linklearn.core.model import AbstractModel
from linklearn.core.scores import Curve, Point
from linklearn.core.splits import Rows
from linklearn.core.task import Plan
from linklearn.core.units import from_db


@dataclass(frozen=True, kw_only=True)
class AbstractAllocator(AbstractModel):
    """Gain matrices to transmit powers, for any number of links.

    Attributes:
        links: The number that `flops` is counted for.
        weights: The link weights that apply when a call gives none.
    """

    links: int = 1
    weights: tuple[float, ...] | None = None

    def __call__(self, gains: ArrayLike, weights: ArrayLike | None = None) -> PerLink:
        """Powers in [0, 1], as shares of the maximum.

        Args:
            gains: Power gains over the noise power at full power, with the axes (sample,
                receiver, transmitter).
            weights: Of the links' rates, with the axes (link) or (sample, link).
        """
        gains = np.asarray(gains)
        check_gains(gains, "gains")
        shares = relative_weights(self.weights if weights is None else weights, *gains.shape[:2])
        return self.allocate(np.ascontiguousarray(gains, np.float32), shares)

    @abstractmethod
    def allocate(self, gains: Gains, weights: PerLink) -> PerLink:
        """The same for checked, contiguous float32 arrays."""

    @property
    def num_parameters(self) -> int:
        return 0


@dataclass(frozen=True)
class Networks:
    """The gain matrices of one split, and the conditions that a study puts them in.

    Attributes:
        gains: At an SNR of 0 dB, with the most links of the study.
        units: Each network's unit for intervals.
        sizes: The numbers of links. A smaller network is the first links of a larger one.
    """

    gains: Gains
    units: Rows
    snrs_db: tuple[float, ...]
    sizes: tuple[int, ...]
    weights: tuple[float, ...] | None

    def at(self, snr_db: float, links: int) -> Gains:
        gains = self.gains[:, :links, :links] * np.float32(from_db(snr_db))
        return np.minimum(gains, np.float32(MAX_GAIN), out=gains)  # a simulation's far tail

    def outcomes(self, model: AbstractAllocator) -> Iterator[tuple[Point, np.ndarray, PerLink]]:
        """For each condition: its point, every network's sum rate, and the powers."""
        for links, snr_db in product(self.sizes, self.snrs_db):
            gains = self.at(snr_db, links)
            powers = model(gains, self.weights)
            point = {"snr_db": snr_db} | ({"links": links} if len(self.sizes) > 1 else {})
            yield point, sum_rate(gains, powers, self.weights or 1.0), powers


@dataclass(frozen=True)
class Fitted:
    model: AbstractAllocator
    curves: Sequence[Curve] = ()


class AbstractAllocation(AbstractMethod):
    """A method of the allocation task."""

    role: ClassVar[Role] = Role.BASELINE
    knows: ClassVar[str] = "every gain of the network"

    def plan(self, links: int, samples: int) -> Plan:
        """Sizes the method up for networks of `links`, with `samples` of them to train on."""
        return Plan()

    @abstractmethod
    def fit(self, networks: Callable[[str], Networks], seed: int) -> Fitted:
        """`networks` gives the "train" or the "validation" split."""


class AbstractFixed(AbstractAllocation):
    """A baseline with nothing to fit. Its options are the fields of its `allocator`."""

    allocator: ClassVar[type[AbstractAllocator]]

    def fit(self, networks: Callable[[str], Networks], seed: int) -> Fitted:
        return Fitted(self.allocator(**self.model_dump()))
