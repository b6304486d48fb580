"""The model that every sparse method hands over."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from jaxtyping import Inexact, Int
from numpy.typing import ArrayLike

from linklearn.core.errors import InputError
from linklearn.core.model import AbstractModel, stored
from linklearn.sparse.signals import Matrix, Vectors, energies

Estimates = Inexact[np.ndarray, "sample mark unknown"]

_MAX_AMPLITUDE = 1e8
"""Over that of the study's measurements. Single precision overflows not far above it."""


class Solver(Protocol):
    """Works in the units of `Data`, on float32 for a real matrix and else on complex64."""

    def solve(self, measured: Vectors) -> Vectors: ...

    def trace(self, measured: Vectors) -> Estimates:
        """The estimates after each of `marks`."""

    @property
    def marks(self) -> Int[np.ndarray, " mark"]:
        """Numbers of layers or iterations, ascending to the last."""

    @property
    def flops(self) -> int: ...


@stored("recoverer")
@dataclass(frozen=True)
class Recoverer(AbstractModel):
    """Measurements y = Ax + noise to the signals x, in the user's units.

    Attributes:
        matrix: A.
        solvers: One for all SNRs, or for a baseline one that is tuned to each of `snrs_db`.
    """

    matrix: Matrix
    solvers: tuple[Solver, ...]
    snrs_db: tuple[float, ...]
    measurement_scale: float
    signal_scale: float
    parameters: int

    def __call__(self, y: ArrayLike, snr_db: float | None = None) -> Vectors:
        """From the axes (sample, measurement) to (sample, unknown).

        Args:
            snr_db: Picks a baseline's tuning. By default it is that for the study's highest SNR.
        """
        return self.solver(snr_db).solve(self._scaled(np.asarray(y))) * self.signal_scale

    def solver(self, snr_db: float | None = None) -> Solver:
        if snr_db is None or len(self.solvers) == 1:
            return self.solvers[-1]
        return self.solvers[np.abs(np.subtract(self.snrs_db, snr_db)).argmin()]

    def _scaled(self, y: np.ndarray) -> Vectors:
        is_complex = np.iscomplexobj(self.matrix)
        if y.dtype.kind not in ("biufc" if is_complex else "biuf"):
            kind = "numbers" if is_complex else "real numbers, as the model's matrix is"
            raise InputError(f"y: must be {kind}, got {y.dtype.name}")
        if y.ndim != 2 or y.shape[1] != len(self.matrix):
            raise InputError(
                f"y: must have the shape (samples, {len(self.matrix)}), one measurement for each "
                f"row of the matrix, got {y.shape}"
            )
        scaled = y / self.measurement_scale
        if not energies(scaled).max(initial=0) <= _MAX_AMPLITUDE**2:
            index = np.abs(scaled).argmax()
            raise InputError(
                f"y: must be finite, and in the study's units of about "
                f"{self.measurement_scale:.3g}, got {y.flat[index]} at index "
                f"{list(divmod(int(index), y.shape[1]))} (counting from 0)"
            )
        return np.ascontiguousarray(scaled, np.complex64 if is_complex else np.float32)

    @property
    def num_parameters(self) -> int:
        return self.parameters

    @property
    def flops(self) -> int:
        return self.solver().flops
