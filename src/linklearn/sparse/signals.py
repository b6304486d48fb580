"""The signals of a study and their measurements, in units in which the solvers need no scale."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Inexact

from linklearn.core.splits import Rows
from linklearn.core.units import from_db
from linklearn.sparse.planes import from_parts

Matrix = Inexact[np.ndarray, "measurement unknown"]
Vectors = Inexact[np.ndarray, "sample entry"]


@dataclass(frozen=True)
class Sizes:
    """What is known of a study before its data is drawn. `train` and `snrs` are counts."""

    measurements: int
    unknowns: int
    is_complex: bool
    train: int = 0
    snrs: int = 1

    @property
    def value_bytes(self) -> int:
        return 8 if self.is_complex else 4


@dataclass(frozen=True)
class BernoulliGaussian:
    """Each entry is zero, or with probability `density` a Gaussian of this mean and variance."""

    density: float
    mean: complex = 0.0
    variance: float = 1.0


@dataclass(frozen=True)
class Signals:
    """One split of the data.

    Attributes:
        units: Each signal's unit for intervals.
        seed: Of the noise, which differs between SNRs only in its level.
    """

    matrix: Matrix
    values: Vectors
    units: Rows
    seed: int

    @cached_property
    def clean(self) -> Vectors:
        return self.values @ self.matrix.T.astype(self.values.dtype)

    @cached_property
    def _unit_noise(self) -> Vectors:
        generator = np.random.default_rng(self.seed)
        return unit_normal(generator, self.clean.shape, is_complex=np.iscomplexobj(self.clean))

    def noise_variances(self, snr_db: float) -> Float[np.ndarray, " sample"]:
        """Every signal has the SNR itself, as is the custom in this field."""
        return energies(self.clean) / len(self.matrix) / from_db(snr_db)

    def measured(self, snr_db: float) -> Vectors:
        deviations = np.sqrt(self.noise_variances(snr_db), dtype=np.float32)
        return self.clean + deviations[:, None] * self._unit_noise

    def errors(self, estimates: Vectors) -> Float[np.ndarray, " sample"]:
        return energies(estimates - self.values)

    def nmse(self, estimates: Vectors) -> float:
        return float(self.errors(estimates).sum() / energies(self.values).sum())


@dataclass(frozen=True)
class Data:
    """What a method is fitted to.

    Attributes:
        matrix: Its columns have unit mean energy, as the entries of a signal's support have.
        prior: The true one, or the nearest to a file's training signals.
        split: Gives "train", "validation" or "test", each made when it is first asked for.
        matrix_scale, signal_scale: What turns the two back into the user's units.
    """

    matrix: Matrix
    prior: BernoulliGaussian
    snrs_db: tuple[float, ...]
    split: Callable[[str], Signals]
    matrix_scale: float = 1.0
    signal_scale: float = 1.0


def energies(values: Inexact[np.ndarray, "*batch entry"]) -> Float[np.ndarray, "*batch"]:
    with np.errstate(over="ignore", invalid="ignore"):  # a diverged estimate's is not finite
        return np.vecdot(values, values).real.astype(float)


def unit_normal(
    generator: np.random.Generator, shape: tuple[int, ...], *, is_complex: bool
) -> np.ndarray:
    parts = 1 + is_complex
    return from_parts(generator.standard_normal((*shape, parts), np.float32) / parts**0.5)
