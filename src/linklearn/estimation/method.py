"""The contract of an estimation method, and what it is given to fit on."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from linklearn.core.method import AbstractMethod
from linklearn.core.scores import Curve
from linklearn.core.task import Plan
from linklearn.estimation.data import Data
from linklearn.estimation.filters import AbstractFilter
from linklearn.estimation.pilots import Layout
from linklearn.estimation.statistics import Statistics


@dataclass
class Training:
    """One fit. It holds no test data.

    Attributes:
        validation: None in the last fit after cross-validation, which trains on everything.
        settled: For that last fit, the medians of what the folds chose.
        chosen, curves, notes: Filled in while fitting.
    """

    data: Data
    validation: Data | None
    snr_db: tuple[float, ...]
    seed: int
    settled: Mapping[str, np.ndarray] = field(default_factory=dict)
    chosen: dict[str, ArrayLike] = field(default_factory=dict)
    curves: list[Curve] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def layout(self) -> Layout:
        return self.data.layout

    @cached_property
    def statistics(self) -> Statistics:
        return Statistics.of(self.data)

    def choose(self, name: str, search: Callable[[Data], ArrayLike]) -> np.ndarray:
        """A setting that `search` tunes on validation data."""
        if self.validation is None:
            return self.settled[name]
        self.chosen[name] = search(self.validation)
        return np.asarray(self.chosen[name])


class AbstractEstimation(AbstractMethod):
    """A way to estimate channels from pilots."""

    def completed(self, layout: Layout, num_samples: int) -> Self:
        """The same method, with the defaults that depend on the problem filled in."""
        return self

    def plan(self, layout: Layout) -> Plan:
        """Raises `MethodSkipped` if the method cannot run at this size."""
        return Plan(parameters=0)

    @abstractmethod
    def fit(self, training: Training) -> AbstractFilter: ...
