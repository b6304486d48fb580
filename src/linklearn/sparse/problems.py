"""Where the matrix and the signals come from: the `[problem]` table."""

from abc import abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import pydantic

from linklearn.channels.recordings import groups_of, read_groups
from linklearn.core.errors import InputError, blamed_on
from linklearn.core.options import Options, StudyPath, one_of
from linklearn.core.splits import Rows
from linklearn.io.arrays import ArrayFile, open_arrays
from linklearn.sparse.signals import Matrix, Vectors, unit_normal

MAX_MEASUREMENTS = 4096
MAX_UNKNOWNS = 8192
_DENSITY = 0.1


class AbstractProblem(Options):
    """Signals are Bernoulli-Gaussian, unless `signals` names a file with one in each row.

    Attributes:
        complex: By default, whether the matrix or the signals are.
        density: The chance that a generated entry is not zero.
        group: The variable of that file that labels each signal's run or site.
    """

    model: str
    complex: bool | None = None
    density: float | None = pydantic.Field(None, gt=0, le=1)
    signals: StudyPath | None = None
    signals_variable: str | None = None
    group: str | None = None

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The numbers of measurements and of unknowns."""

    @property
    @abstractmethod
    def description(self) -> str:
        """A few words for the report's title."""

    @abstractmethod
    def matrix(self, seed: int = 0) -> Matrix:
        """In the user's units."""

    @property
    def _complex_by_default(self) -> bool:
        return False

    @property
    def is_complex(self) -> bool:
        if self.complex is not None:
            return self.complex
        return self._complex_by_default or (bool(self.signals) and np.iscomplexobj(self.recorded))

    def completed(self) -> Self:
        """Reads and checks any files, and fills in the defaults."""
        if self.signals is None:
            for key in {"signals_variable", "group"} & self.model_fields_set:
                raise InputError(f"problem.{key}: needs a file of signals; set problem.signals")
        elif self.density is not None:
            raise InputError(f"problem.density: is that of the file's signals, got {self.density}")
        elif np.iscomplexobj(self.recorded) and not self.is_complex:
            raise InputError(f"problem.complex: {self.signals} is complex, got false")
        density = None if self.signals else self.density or _DENSITY
        return self.model_copy(update={"complex": self.is_complex, "density": density})

    @cached_property
    def _signal_file(self) -> ArrayFile:
        assert self.signals is not None
        return open_arrays(self.signals)

    @cached_property
    def recorded(self) -> Vectors:
        """The file's signals."""
        file, unknowns = self._signal_file, self.shape[1]
        name = file.choose(
            self.signals_variable,
            lambda each: each.shape[1:] == (unknowns,) and each.shape != self.shape,
        )
        values = file.numbers(name)
        if values.ndim != 2 or values.shape[1] != unknowns or len(values) < 3:
            hint = "; transpose it" if values.shape[:1] == (unknowns,) else ""
            raise InputError(
                f"{file.path}: {name} must have 3 or more signals as rows, each with one entry for "
                f"each of the matrix's {unknowns} columns, got the shape {values.shape}{hint}"
            )
        return values

    @cached_property
    def groups(self) -> Rows:
        count = len(self.recorded)
        with blamed_on("problem", separator="."):
            labels = read_groups(self._signal_file, self.group, count) if self.group else None
            return groups_of(np.arange(count), labels)


class AbstractGenerated(AbstractProblem):
    """A matrix with unit columns, drawn anew for each seed."""

    measurements: int = pydantic.Field(250, ge=1, le=MAX_MEASUREMENTS)
    unknowns: int = pydantic.Field(500, ge=1, le=MAX_UNKNOWNS)

    @property
    def shape(self) -> tuple[int, int]:
        return self.measurements, self.unknowns

    def matrix(self, seed: int = 0) -> Matrix:
        drawn = self._draw(np.random.default_rng(seed))
        return drawn / np.linalg.norm(drawn, axis=0)

    @abstractmethod
    def _draw(self, generator: np.random.Generator) -> Matrix: ...


class Gaussian(AbstractGenerated):
    """Independent Gaussian entries.

    Attributes:
        condition: Replaces the singular values with log-spaced ones of this ratio, before the
            columns are normalised.
    """

    model: Literal["gaussian"] = "gaussian"
    condition: float | None = pydantic.Field(None, ge=1, le=1e6)

    @property
    def description(self) -> str:
        return f"matrix of condition {self.condition:g}" if self.condition else "Gaussian matrix"

    def _draw(self, generator: np.random.Generator) -> Matrix:
        drawn = unit_normal(generator, self.shape, is_complex=self.is_complex) * np.float64(1)
        if self.condition is None:
            return drawn
        left, singular, right = np.linalg.svd(drawn, full_matrices=False)
        return (left * np.geomspace(1, 1 / self.condition, len(singular))) @ right


class Fourier(AbstractGenerated):
    """Random rows of the discrete Fourier transform, or if it is to be real, of the DCT-IV."""

    model: Literal["fourier"] = "fourier"

    @pydantic.model_validator(mode="after")
    def _check_rows(self) -> Self:
        if self.measurements > self.unknowns:
            raise InputError(
                f"measurements must be at most the {self.unknowns} unknowns, whose transform has "
                f"no more rows, got {self.measurements}"
            )
        return self

    @property
    def description(self) -> str:
        return "partial Fourier matrix" if self.is_complex else "partial cosine transform"

    @property
    def _complex_by_default(self) -> bool:
        return True

    def _draw(self, generator: np.random.Generator) -> Matrix:
        columns = np.arange(self.unknowns)
        rows = np.sort(generator.permutation(columns)[: self.measurements])
        if self.is_complex:
            return np.exp(-2j * np.pi / self.unknowns * np.outer(rows, columns))
        return np.cos(np.pi / self.unknowns * np.outer(rows + 0.5, columns + 0.5))


class MatrixFile(AbstractProblem):
    """The user's matrix, with the axes (measurement, unknown)."""

    model: Literal["file"] = "file"
    path: StudyPath
    variable: str | None = None

    @cached_property
    def _given(self) -> Matrix:
        file = open_arrays(self.path)
        name = file.choose(self.variable, lambda each: len(each.shape) == 2 and min(each.shape) > 1)
        matrix = file.numbers(name)
        _check_matrix(matrix, name, self.path)
        if np.iscomplexobj(matrix) and self.complex is False:
            raise InputError(f"problem.complex: {self.path} is complex, got false")
        return matrix

    @property
    def shape(self) -> tuple[int, int]:
        return self._given.shape

    @property
    def description(self) -> str:
        return f"matrix from {self.path.name}"

    @property
    def _complex_by_default(self) -> bool:
        return np.iscomplexobj(self._given)

    def matrix(self, seed: int = 0) -> Matrix:
        return np.array(self._given, np.complex128 if self.is_complex else np.float64)


def _check_matrix(matrix: np.ndarray, name: str, path: Path) -> None:
    if matrix.ndim != 2 or len(matrix) > MAX_MEASUREMENTS or matrix.shape[1] > MAX_UNKNOWNS:
        raise InputError(
            f"{path}: {name} must be a matrix of up to {MAX_MEASUREMENTS:,} measurements by "
            f"{MAX_UNKNOWNS:,} unknowns, got the shape {matrix.shape}"
        )
    peaks = np.abs(matrix * 1.0).max(axis=0)
    if len(zeros := np.flatnonzero(peaks <= 1e-6 * peaks.max())):
        raise InputError(
            f"{path}: {name} must have no zero column, since nothing can be learned of its "
            f"unknown, got {len(zeros)}; the first is column {zeros[0]} (counting from 0), with "
            f"entries up to {peaks[zeros[0]]:.3g} against {peaks.max():.3g}"
        )


Problem = Annotated[
    pydantic.SerializeAsAny[AbstractProblem],
    one_of({"gaussian": Gaussian, "fourier": Fourier, "file": MatrixFile}, default="gaussian"),
]
