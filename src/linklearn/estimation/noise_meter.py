"""Estimates the noise variance from the pilots alone."""

from functools import reduce
from typing import Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from linklearn.core.model import stored
from linklearn.core.units import from_db
from linklearn.estimation.data import Data
from linklearn.estimation.filters import Matrix, Observed, Variances, transform
from linklearn.estimation.method import Training
from linklearn.learning import pairs

_CUT = 3.0
_MEAN_BELOW_CUT = 1 - _CUT / np.expm1(_CUT)  # of an exponential variable with mean 1


@stored("noise-meter")
class NoiseMeter(eqx.Module):
    """The mean power in directions that hold little of the channel, less those that stand out.

    Attributes:
        bases: For each axis, directions of unit norm.
        quiet: The combinations of them that are used.
    """

    bases: tuple[Matrix, ...]
    quiet: Int[Array | np.ndarray, " direction"]

    @classmethod
    def fit(cls, training: Training) -> Self:
        """Picks the better of two sets of directions.

        The weakest eigenvectors suit channels that share a subspace. Tapered Fourier directions
        suit those that are each sparse in their own way.
        """
        modes = training.statistics.modes(training.layout)
        powers = reduce(np.kron, (each.powers for each in modes))
        weak = np.count_nonzero(powers < 0.05 * from_db(-training.snr_db[-1]))
        quiet = np.sort(np.argsort(powers)[: max(weak, len(powers) // 4, 1)])
        bases = [each.basis for each in modes]
        tapered = [_tapered(len(basis)) if len(basis) >= 8 else basis for basis in bases]
        meters = [
            cls(tuple(map(pairs.to_pairs, matrices)), directions.astype(np.int32))
            for matrices, directions in ((bases, quiet), (tapered, np.arange(len(powers))))
        ]

        def search(data: Data) -> int:
            few = data.at_most(max(16, data.layout.axes.batch_size))
            return int(np.argmin([meter._error(few, training.snr_db) for meter in meters]))

        return meters[round(float(training.choose("noise meter", search)))]

    @eqx.filter_jit
    def __call__(self, observed: Observed | np.ndarray) -> Variances:
        coefficients = transform(jnp.asarray(observed), self.bases)
        powers = pairs.power(coefficients).reshape(len(observed), -1)[:, self.quiet]
        variances = powers.mean(axis=1)
        for _ in range(8):
            kept = powers <= _CUT * variances[:, None]
            variances = jnp.sum(powers * kept, axis=1) / kept.sum(axis=1) / _MEAN_BELOW_CUT
        return jnp.maximum(variances, 1e-8)

    def _error(self, data: Data, snr_db: tuple[float, ...]) -> float:
        return sum(
            np.square(np.log(np.asarray(self(batch.observed(truth)))[: batch.count] / truth)).sum()
            for batch in data.batches()
            for truth in from_db(np.negative(snr_db))
        )


def _tapered(count: int) -> np.ndarray:
    taper = np.sin(np.pi * np.arange(1, count + 1) / (count + 1)) ** 2
    return np.fft.fft(np.diag(taper / np.linalg.norm(taper)))
