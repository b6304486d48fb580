"""Numeric arrays from NumPy, MATLAB, HDF5 and CSV files. Nothing is ever unpickled."""

import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from linklearn.core.errors import InputError, suggest
from linklearn.core.units import format_bytes
from linklearn.io.tables import read_matrix

MAX_BYTES = 16_000_000_000
"""Of an array that must be read whole. A `.npy` file is mapped, and may be any size."""


@dataclass(frozen=True)
class Variable:
    """An array in a file. Fields of structs and members of groups have dotted names."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    load: Callable[[], np.ndarray]

    @classmethod
    def holding(cls, name: str, array: np.ndarray) -> "Variable":
        return cls(name, array.shape, array.dtype, lambda: array)

    def __str__(self) -> str:
        return f"{self.name} ({' x '.join(map(str, self.shape)) or 'scalar'}, {self.dtype.name})"


@dataclass(frozen=True)
class ArrayFile:
    """The variables of one file, by name."""

    path: Path
    variables: Mapping[str, Variable]

    def read(self, name: str) -> np.ndarray:
        """One variable, which may hold text, as the names of groups do."""
        if name not in self.variables:
            raise InputError(
                f"{self.path}: has no variable {name!r}; {suggest(name, self.variables)}"
            )
        with _reading(self.path):
            return self.variables[name].load()

    def choose(self, name: str | None, suits: Callable[[Variable], bool] = lambda _: True) -> str:
        """`name` if given, or else the file's only numeric variable, or the only one that suits."""
        if name is not None:
            return name
        numeric = [each for each in self.variables.values() if each.dtype.kind in "iufc"]
        fitting = [each for each in numeric if suits(each)] or numeric
        if len(fitting) == 1:
            return fitting[0].name
        if not fitting:
            raise InputError(f"{self.path}: holds no array of numbers")
        choices = ", ".join(map(str, fitting))
        raise InputError(f"{self.path}: name the variable to use; the choices are {choices}")

    def numbers(self, name: str) -> np.ndarray:
        """One variable, which must be numeric and finite."""
        array = self.read(name)
        if array.dtype.kind not in "biufc" or array.size == 0:
            raise InputError(f"{self.path}: must hold numbers, got {self.variables[name]}")
        rows = np.atleast_1d(array)
        step = max(1, 2**22 // rows[0].size)
        for start in range(0, len(rows), step):
            for index in np.argwhere(~np.isfinite(rows[start : start + step]))[:1]:
                index[0] += start
                raise InputError(
                    f"{self.path}: {name} must be finite, got {rows[tuple(index)]} at index "
                    f"{index.tolist()} (counting from 0); remove or repair that sample"
                )
        return array


def open_arrays(path: Path) -> ArrayFile:
    """Lists a file's variables. The suffix gives the format."""
    if (lister := _LISTERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: must end in one of {', '.join(_LISTERS)}, got {path.suffix!r}")
    with _reading(path):
        path.open("rb").close()  # the readers word a missing file in their own ways
        return ArrayFile(path, {variable.name: variable for variable in lister(path)})


def read_array(path: Path, variable: str | None = None) -> np.ndarray:
    """The named array of finite numbers, or the file's only one."""
    file = open_arrays(path)
    return file.numbers(file.choose(variable))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except (
        OSError,
        ValueError,
        TypeError,
        EOFError,
        LookupError,
        zipfile.error,
        zlib.error,
    ) as error:
        raise InputError(
            f"{path}: damaged, cut short or not a {path.suffix} file: {error}"
        ) from None


def _check_size(path: Path, name: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
    if (size := prod(shape) * dtype.itemsize) > MAX_BYTES:
        raise InputError(
            f"{path}: {name} may take {format_bytes(MAX_BYTES)} in this format, got "
            f"{format_bytes(size)}; save it as .npy, which is read in parts"
        )


def _numpy_variable(path: Path, name: str, stream: Any, size: int, load: Any) -> Variable:
    """Reads a header alone, so that nothing is allocated on its word."""
    reader = np.lib.format
    old = reader.read_magic(stream) == (1, 0)
    shape, _, dtype = (reader.read_array_header_1_0 if old else reader.read_array_header_2_0)(
        stream
    )

    def checked() -> np.ndarray:
        if dtype.hasobject:
            raise InputError(
                f"{path}: {name} holds pickled Python objects, which are never loaded; "
                "save it as a plain array of numbers or text"
            )
        if (declared := prod(shape) * dtype.itemsize) > size:
            raise EOFError(f"{name} declares {format_bytes(declared)} and has {format_bytes(size)}")
        return load()

    return Variable(name, shape, dtype, checked)


def _list_npy(path: Path) -> Iterator[Variable]:
    with path.open("rb") as stream:
        load = partial(np.load, path, mmap_mode="r")
        variable = _numpy_variable(path, path.stem, stream, path.stat().st_size, load)
    yield Variable.holding(path.stem, variable.load())


def _list_npz(path: Path) -> Iterator[Variable]:
    def load(member: zipfile.ZipInfo) -> np.ndarray:
        _check_size(path, member.filename, (member.file_size,), np.dtype("u1"))
        with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
            return np.lib.format.read_array(stream)

    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as stream:
                name = member.filename.removesuffix(".npy")
                yield _numpy_variable(path, name, stream, member.file_size, partial(load, member))


def _list_mat(path: Path) -> Iterator[Variable]:
    import h5py
    import hdf5storage
    from scipy.io.matlab import MatReadError

    if h5py.is_hdf5(path):
        for variable in _list_hdf5(path):
            _check_size(path, variable.name, variable.shape, variable.dtype)
    try:
        with warnings.catch_warnings(action="ignore"):  # about objects that hold no arrays
            contents = hdf5storage.loadmat(str(path), appendmat=False)
    except MatReadError as error:
        raise ValueError(error) from None
    for name, value in contents.items():
        if not name.startswith("__"):
            yield from _unpack(name, value)


def _unpack(name: str, value: Any) -> Iterator[Variable]:
    if not isinstance(value, np.ndarray | np.generic):
        return
    array = np.asarray(value)
    if array.dtype.names and array.size == 1:
        for field in array.dtype.names:
            yield from _unpack(f"{name}.{field}", array[field].flat[0])
    elif array.dtype.kind in "biufcU":
        yield Variable.holding(name, array)
    elif array.dtype.kind == "O" and all(np.asarray(x).dtype.kind == "U" for x in array.flat):
        texts = ["".join(np.ravel(cell)) for cell in array.flat]
        yield Variable.holding(name, np.array(texts, dtype=str))


def _list_hdf5(path: Path) -> Iterator[Variable]:
    import h5py

    def load(name: str) -> np.ndarray:
        with h5py.File(path) as file:
            _check_size(path, name, file[name].shape, file[name].dtype)
            array = np.asarray(file[name])
        return array["real"] + 1j * array["imag"] if _is_split(array.dtype) else array

    with h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)
        for name in names:
            if isinstance(dataset := file[name], h5py.Dataset) and dataset.shape is not None:
                dtype = dataset.dtype
                dtype = np.result_type(dtype[0], np.complex64) if _is_split(dtype) else dtype
                yield Variable(name.replace("/", "."), dataset.shape, dtype, partial(load, name))


def _is_split(dtype: np.dtype) -> bool:
    """h5py itself reads the other spelling of complex numbers, (r, i)."""
    return dtype.names == ("real", "imag")


def _list_csv(path: Path) -> Iterator[Variable]:
    yield Variable.holding(path.stem, read_matrix(path))


_LISTERS = {
    ".npy": _list_npy,
    ".npz": _list_npz,
    ".mat": _list_mat,
    ".h5": _list_hdf5,
    ".hdf5": _list_hdf5,
    ".csv": _list_csv,
    ".tsv": _list_csv,
    ".txt": _list_csv,
}
