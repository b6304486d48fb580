"""`omp`: orthogonal matching pursuit, which adds atoms until the residual is down to the noise."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numba
import numpy as np
from jaxtyping import Float, Inexact, Int

from linklearn.core.model import stored
from linklearn.core.threads import across_cores
from linklearn.core.units import from_db
from linklearn.sparse.method import AbstractBaseline
from linklearn.sparse.model import Estimates
from linklearn.sparse.signals import Data, Matrix, Vectors, energies

_MAX_MARKS = 100
_LEAST_PIVOT = 1e-5
"""An atom with less of its energy outside the span of the chosen ones depends on them."""


@stored("pursuit")
@dataclass(frozen=True)
class Pursuit:
    """The solver, with what it can compute before any signal.

    Attributes:
        atoms: The matrix with unit columns, conjugated. `norms` are those that they had.
        gram: Row i holds the correlations of atom i with all.
        floor: The share of the measurements' energy at which to stop.
        typical_atoms: The count that `flops` assumes.
    """

    atoms: Matrix
    norms: Float[np.ndarray, " unknown"]
    gram: Inexact[np.ndarray, "unknown unknown"]
    floor: float
    typical_atoms: int

    def solve(self, measured: Vectors) -> Vectors:
        return self._run(measured, self.marks[-1:])[:, 0]

    def trace(self, measured: Vectors) -> Estimates:
        return self._run(measured, self.marks)

    def _run(self, measured: Vectors, marks: np.ndarray) -> Estimates:
        batches = measured @ self.atoms, energies(measured)
        return across_cores(_pursue, batches, self.gram, self.norms, self.floor, marks)

    @property
    def marks(self) -> Int[np.ndarray, " mark"]:
        return np.unique(np.geomspace(1, min(self.atoms.shape), _MAX_MARKS).round().astype(int))

    @property
    def flops(self) -> int:
        measurements, unknowns = self.atoms.shape
        products = unknowns * (measurements + self.typical_atoms * (self.typical_atoms + 3) // 2)
        return (8 if np.iscomplexobj(self.atoms) else 2) * products


class Omp(AbstractBaseline):
    setting: ClassVar[str] = "residual at which to stop, over the noise"
    span: ClassVar[tuple[float, float]] = (0.2, 1e4)

    def family(self, data: Data, snr_db: float) -> Callable[[float], Pursuit]:
        dtype = np.complex64 if np.iscomplexobj(data.matrix) else np.float32
        norms = np.linalg.norm(data.matrix, axis=0)
        unit = data.matrix / norms
        atoms, gram = unit.conj().astype(dtype), (unit.T @ unit.conj()).astype(dtype)
        typical = min(round(data.prior.density * len(norms)), len(unit))
        share = 1 / (1 + float(from_db(snr_db)))
        return lambda factor: Pursuit(atoms, norms, gram, factor * share, typical)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _pursue(
    correlations: Vectors,
    totals: Float[np.ndarray, " sample"],
    gram: np.ndarray,
    norms: np.ndarray,
    floor: float,
    marks: np.ndarray,
) -> Estimates:
    """Gram-Schmidt on correlations alone: `rows[k]` holds those of the k-th orthonormal vector."""
    num_samples, unknowns = correlations.shape
    result = np.zeros((num_samples, len(marks), unknowns), gram.dtype)
    rows = np.empty((marks[-1], unknowns), gram.dtype)
    along, chosen = np.empty(marks[-1], gram.dtype), np.empty(marks[-1], np.int64)
    for sample in range(num_samples):
        left, residual, count = correlations[sample].copy(), totals[sample], 0
        for mark in range(len(marks)):
            while count < marks[mark] and residual > floor * totals[sample]:
                atom = chosen[count] = _strongest(left)
                row = rows[count]
                for j in range(unknowns):
                    row[j] = gram[atom, j]
                for k in range(count):
                    overlap, earlier = np.conj(rows[k, atom]), rows[k]
                    for j in range(unknowns):
                        row[j] -= overlap * earlier[j]
                if row[atom].real < _LEAST_PIVOT:
                    residual = 0.0
                    break
                scale = np.float32(1 / np.sqrt(row[atom].real))
                step = along[count] = left[atom] * scale
                for j in range(unknowns):
                    row[j] *= scale
                    left[j] -= step * row[j]
                residual, count = residual - abs(step) ** 2, count + 1
            _substitute(rows, along, chosen[:count], norms, result[sample, mark])
    return result


@numba.njit(cache=True, nogil=True, fastmath=True)
def _strongest(values: np.ndarray) -> int:
    best, most = 0, -1.0
    for index in range(len(values)):
        power = (values[index] * np.conj(values[index])).real
        if power > most:
            best, most = index, power
    return best


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _substitute(
    rows: np.ndarray, along: np.ndarray, chosen: np.ndarray, norms: np.ndarray, out: np.ndarray
) -> None:
    """Solves the triangular system for the weights of the chosen atoms."""
    for k in range(len(chosen) - 1, -1, -1):
        rest = along[k]
        for later in chosen[k + 1 :]:
            rest -= np.conj(rows[k, later]) * out[later]
        out[chosen[k]] = rest / rows[k, chosen[k]].real
    for atom in chosen:
        out[atom] /= norms[atom]
