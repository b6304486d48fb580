"""Filters whose arithmetic runs outside JAX."""

from abc import abstractmethod
from typing import Any

import jax
import numpy as np

from linklearn.estimation.filters import AbstractFilter, Estimates


class AbstractOutsideFilter(AbstractFilter):
    """It cannot be compiled or differentiated. A cost that is not known is None."""

    @abstractmethod
    def estimate(self, observed: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """On pairs, as a filter's call is."""

    def __call__(self, observed: Any, variances: Any) -> Estimates:
        estimates = self.estimate(np.asarray(observed), np.asarray(variances))
        return jax.device_put(estimates.astype(np.float32, copy=False))

    def apply(self, observed: Any, variances: Any) -> Estimates:
        return self(observed, variances)
