"""Unfolded sparse recovery over an oversampled dictionary of delays."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import pydantic
from jaxtyping import Array, Float

from linklearn.core.errors import MethodSkipped
from linklearn.core.model import stored
from linklearn.core.task import Plan
from linklearn.estimation.filters import (
    AbstractFilter,
    Estimates,
    Matrix,
    Observed,
    Variances,
    along,
    per_sample,
)
from linklearn.estimation.method import Training
from linklearn.estimation.pilots import Layout
from linklearn.estimation.spectral.dictionary import (
    delay_atoms,
    strongest_run,
    time_modes,
    unambiguous_delays,
)
from linklearn.estimation.trained import AbstractTrained, AbstractTrainedFilter
from linklearn.learning.pairs import to_pairs
from linklearn.learning.training import LearningRate
from linklearn.sparse import lista_network
from linklearn.sparse.thresholding import Thresholding

_MAX_ATOMS = 512


@stored("delay-recovery")
class DelayRecovery(AbstractFilter):
    """Recovers the taps of each antenna and each mode in time on their own.

    Attributes:
        exponent: The thresholds grow with this power of the noise variance.
        basis, extension: Of the modes in time.
    """

    network: Thresholding
    exponent: Float[Array | np.ndarray, ""]
    basis: Matrix
    extension: Matrix
    atoms: Matrix
    antennas: int
    trained: int

    def __call__(self, observed: Observed, variances: Variances) -> Estimates:
        scales = per_sample(jnp.exp(self.exponent * jnp.log(variances)), observed)
        modes = along(observed / scales, self.basis, 2)
        taps = self.network(modes.reshape(-1, *modes.shape[3:]))
        responses = along(taps.reshape(*modes.shape[:3], -1, 2), self.atoms, 3)
        return along(responses * scales, self.extension, 2)

    @property
    def num_parameters(self) -> int:
        return self.trained

    @property
    def flops(self) -> int:
        in_time = 4 * self.extension.size * self.atoms.shape[1] * (self.extension.size > 2)
        by_mode = self.network.flops + 4 * self.atoms.size
        return self.antennas * (len(self.extension) * by_mode + in_time)


class _Unfolded(AbstractTrainedFilter):
    """The form that is trained: offsets from ISTA, and the exponent."""

    weights: tuple[lista_network.Offsets, Any]
    lista: lista_network.Lista
    matrices: tuple[Matrix, Matrix, Matrix]
    antennas: int
    trained: int

    def finished(self) -> DelayRecovery:
        offsets, exponent = self.weights
        return DelayRecovery(
            self.lista(offsets), exponent, *self.matrices, self.antennas, self.trained
        )

    def __call__(self, observed: Observed, variances: Variances) -> Estimates:
        return self.finished()(observed, variances)

    @property
    def flops(self) -> int:
        return self.finished().flops


class Lista(AbstractTrained):
    """For channels of a few paths. It starts as ISTA.

    Attributes:
        learn: The "thresholds" only, "tied" matrices too, or "all" for each layer.
    """

    knows = "the training channels, the pilots' frequencies, and the noise variance"

    layers: int = pydantic.Field(10, ge=1, le=100)
    learn: lista_network.Learn = "tied"
    learning_rate: LearningRate = lista_network.LEARNING_RATE

    def schedule(self, layout: Layout, num_samples: int) -> tuple[int, int]:
        rows = layout.shape[0] * min(layout.shape[1], 4)
        steps = int(np.clip(2**25 // unambiguous_delays(layout) ** 2, 500, 2000))
        return steps, max(4, 32 // rows)

    def plan(self, layout: Layout) -> Plan:
        if not 1 < unambiguous_delays(layout) <= _MAX_ATOMS:
            raise MethodSkipped(
                f"it needs from 2 to {_MAX_ATOMS} delays in its dictionary, and these pilots "
                f"give {unambiguous_delays(layout):,}"
            )
        return Plan(self._parameters(layout), memory_bytes=20 * self._parameters(layout))

    def untrained(self, training: Training) -> _Unfolded:
        layout, statistics = training.layout, training.statistics
        window, _ = strongest_run(statistics.delays, unambiguous_delays(layout))
        atoms = delay_atoms(window, statistics, layout, training.data.source.stationary)
        modes = time_modes(statistics, layout)
        lista = lista_network.Lista.create(atoms[:, layout.index[1]].T, 1, self.layers, self.learn)
        return _Unfolded(
            (lista.no_offsets(), np.array(0.3, np.float32)),
            lista,
            (to_pairs(modes.basis), to_pairs(modes.extension), to_pairs(atoms)),
            layout.shape[0],
            self._parameters(layout),
        )

    def _parameters(self, layout: Layout) -> int:
        sizes = layout.shape[2], unambiguous_delays(layout), self.layers
        return 1 + lista_network.lista_parameters(*sizes, self.learn, is_complex=True)
