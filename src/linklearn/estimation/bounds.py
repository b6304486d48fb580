"""Bounds: estimators that are told what no receiver knows."""

from abc import abstractmethod

import jax.numpy as jnp
import numpy as np

from linklearn.channels.base import Moments, Source
from linklearn.channels.noise import Noise
from linklearn.core.errors import MethodSkipped
from linklearn.core.method import AbstractMethod, Role
from linklearn.estimation.data import Batch, Data
from linklearn.estimation.filters import Estimates
from linklearn.estimation.pilots import Layout
from linklearn.estimation.scoring import Estimate
from linklearn.learning.pairs import from_pairs, to_pairs

_MAX_ENTRIES = 2**16


class AbstractBound(AbstractMethod):
    role = Role.BOUND

    def check(self, source: Source, layout: Layout, noise: Noise) -> None:
        """Raises `MethodSkipped` if the bound does not hold, or cannot be computed."""

    @abstractmethod
    def on(self, data: Data) -> Estimate: ...


class PerfectCsi(AbstractBound):
    """The true channel, for the error rate of a link."""

    knows = "the channel itself"

    def on(self, data: Data) -> Estimate:
        return lambda batch, variance: batch.truth


class Genie(AbstractBound):
    """LMMSE under each sample's own covariance and any direct path: the optimum given those."""

    knows = "each sample's own covariance, and the noise variance"

    def check(self, source: Source, layout: Layout, noise: Noise) -> None:
        if source.moments is None:
            raise MethodSkipped("this channel does not give each sample's covariance")
        if noise.model != "gaussian":
            raise MethodSkipped("it is a bound only in Gaussian noise")
        laws = _correlations(source.moments(np.arange(2), 0))
        for law, pilots, elements in zip(laws, layout.shape, layout.axes.shape, strict=True):
            if pilots * elements > _MAX_ENTRIES * (1 if len(law) > 1 else 256):
                raise MethodSkipped(
                    f"it would take a {pilots:,} x {elements:,} covariance along one axis"
                )

    def on(self, data: Data) -> Estimate:
        solved: dict[int, _Solution] = {}

        def estimate(batch: Batch, variance: float) -> Estimates:
            if (first := int(batch.rows[0])) not in solved:  # all SNRs share the eigenvectors
                assert data.source.moments
                solved.clear()
                solved[first] = _Solution(data.source.moments(batch.rows, data.seed), data.layout)
            return jnp.asarray(
                to_pairs(solved[first](from_pairs(batch.observed(variance)), variance))
            )

        return estimate


def _correlations(moments: Moments) -> tuple[np.ndarray, ...]:
    return moments.antenna, moments.symbol, moments.subcarrier


class _Solution:
    """The covariance is a Kronecker product, so its eigenvectors come axis by axis."""

    def __init__(self, moments: Moments, layout: Layout) -> None:
        self._layout, self._mean = layout, moments.mean
        self._bases, self._crosses = [], []
        self._powers = np.ones((1, 1, 1, 1))
        pilots = np.arange(layout.shape[0]), np.array(layout.symbols), np.array(layout.subcarriers)
        for axis, (law, places) in enumerate(zip(_correlations(moments), pilots, strict=True), 1):
            two_sided = np.concatenate([law, law[:, :0:-1].conj()], axis=1)
            cross = two_sided[:, np.arange(law.shape[1]) - places[:, None]]
            powers, basis = np.linalg.eigh(cross[:, :, places])
            shape = [len(powers), 1, 1, 1]
            shape[axis] = -1
            self._powers = self._powers * np.maximum(powers, 0).reshape(shape)
            self._bases.append(basis)
            self._crosses.append(cross)

    def __call__(self, observed: np.ndarray, variance: float) -> np.ndarray:
        if self._mean is not None:
            observed = observed - self._mean[:, :, self._layout.index[0]]
        weights = _transform(observed, self._bases) / (self._powers + variance)
        weights = _transform(weights.conj(), [basis.swapaxes(1, 2) for basis in self._bases]).conj()
        return _transform(weights, self._crosses) + (0 if self._mean is None else self._mean)


def _transform(values: np.ndarray, matrices: list[np.ndarray]) -> np.ndarray:
    """Each turn multiplies the last axis and moves it forward, so three restore the order."""
    for matrix in reversed(matrices):
        product = values.reshape(len(matrix), -1, values.shape[-1]) @ matrix
        values = np.moveaxis(product.reshape(*values.shape[:-1], -1), -1, 1)
    return values
