"""`vamp` is told the prior and the SNR. `learned-vamp` runs the same layers and learns both."""

from collections.abc import Callable
from typing import ClassVar

import jax
import numpy as np
import pydantic

from linklearn.core.units import from_db
from linklearn.learning.training import BatchSize, LearningRate, Steps
from linklearn.sparse.method import AbstractBaseline, AbstractLayered
from linklearn.sparse.planes import to_parts, to_planes
from linklearn.sparse.priors import Prior
from linklearn.sparse.signals import Data, Sizes
from linklearn.sparse.unfolding import AbstractUnfolded, Builder
from linklearn.sparse.vamp_network import Basis, Schedule, VampNetwork

_FIRST_DENSITY = 0.25
_FIRST_SNR = 100.0
_SHOWN_SIGNALS = 128


class Vamp(AbstractBaseline, AbstractLayered):
    knows: ClassVar[str] = (
        "the matrix, the SNR and the true prior (for a file of signals, a Bernoulli-Gaussian fit)"
    )
    setting: ClassVar[str] = "step (1 is no damping)"
    span: ClassVar[tuple[float, float]] = (0.3, 1.0)

    def family(self, data: Data, snr_db: float) -> Callable[[float], VampNetwork]:
        basis, told = Basis.of(data.matrix), data.prior
        mean = np.array([told.mean]).astype(data.matrix.dtype)
        prior = Prior.create(np.array([told.density]), to_parts(mean), np.array([told.variance]))

        def damped(step: float) -> VampNetwork:
            schedule = Schedule.create(
                self.depth, float(from_db(snr_db)), noise_trust=0, spread_trust=1, damping=1 - step
            )
            return VampNetwork(basis, prior, schedule)

        return damped


class LearnedVamp(AbstractUnfolded):
    """VAMP with a trained prior, and trained corrections in each layer.

    Attributes:
        slabs: The Gaussians that the learned prior has beside its spike at zero.
    """

    knows: ClassVar[str] = "the matrix and training signals, but neither their prior nor the SNR"
    guidance: ClassVar[float] = 0.1

    slabs: int = pydantic.Field(2, ge=1, le=16)
    steps: Steps = 400
    batch_size: BatchSize = 64
    learning_rate: LearningRate = 0.03

    def start(self, data: Data) -> tuple[tuple[Prior, Schedule], Builder]:
        """From a vague prior whose slabs lie apart, so that training can tell them apart."""
        turns = np.exp(2j * np.pi * np.arange(self.slabs) / self.slabs)
        means = 0.5 * (turns if np.iscomplexobj(data.matrix) else np.linspace(1, -1, self.slabs))
        shares = np.full(self.slabs, _FIRST_DENSITY / self.slabs)
        prior = Prior.create(shares, to_parts(means), np.geomspace(0.5, 1, self.slabs))
        schedule = Schedule.create(
            self.depth, _FIRST_SNR, noise_trust=1, spread_trust=1, damping=0.1
        )
        return (prior, schedule), jax.tree_util.Partial(_assembled, Basis.of(data.matrix))

    def count(self, sizes: Sizes) -> int:
        return self.slabs * (3 + sizes.is_complex) + 5 * self.depth

    def thresholds(self, network: VampNetwork, data: Data) -> np.ndarray:
        """The denoiser has no fixed threshold, so this is the typical error that it expects."""
        measured = data.split("validation").measured(data.snrs_db[-1])[:_SHOWN_SIGNALS]
        variances = jax.jit(VampNetwork.denoised_variances)(network, to_planes(measured))
        return np.sqrt(np.median(variances, axis=(1, 2)))


def _assembled(basis: Basis, parameters: tuple[Prior, Schedule]) -> VampNetwork:
    return VampNetwork(basis, *parameters)
