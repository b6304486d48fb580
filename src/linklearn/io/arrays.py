"""Numeric arrays from NumPy, MATLAB, HDF5 and CSV files. Nothing is ever unpickled."""

import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from linklearn.core.errors import InputError, suggest
from linklearn.core.units import format_bytes
from linklearn.io.tables import read_matrix

MAX_BYTES = 16_000_000_000
"""Of an array that must be read whole. `.npy` and HDF5 files can be read in parts instead."""

_MAPPED_BYTES = 4_000_000  # each map holds a file open, and a folder may have thousands
_MAX_COMPRESSION = 2000  # deflate reaches 1,032
_STREAM_IT = "channels in a .npy or HDF5 file are read in parts"
_PART_NAMES = (("real", "imag"), ("r", "i"), ("re", "im"))

Reader = Callable[[int, np.ndarray], np.ndarray]
"""Gives the entries at some ascending positions along an axis."""


@dataclass(frozen=True)
class Variable:
    """An array in a file. Fields of structs and members of groups have dotted names.

    Attributes:
        reader: Where the format can give a part without loading the whole.
    """

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    load: Callable[[], np.ndarray]
    reader: Reader | None = None

    @classmethod
    def holding(cls, name: str, array: np.ndarray) -> "Variable":
        return cls(name, array.shape, array.dtype, lambda: array)

    @property
    def lengths(self) -> tuple[int, ...]:
        """The shape without the axes of length 1, which MATLAB adds and drops freely."""
        return tuple(length for length in self.shape if length != 1)

    @property
    def is_numeric(self) -> bool:
        return self.dtype.kind in "iufc" and 0 not in self.shape

    def __str__(self) -> str:
        kind = "text" if self.dtype.kind in "SU" else self.dtype.name
        return f"{self.name} ({' x '.join(map(str, self.shape)) or 'scalar'}, {kind})"


@dataclass(frozen=True)
class ArrayFile:
    """The variables of one file, by name."""

    path: Path
    variables: Mapping[str, Variable]

    def __getitem__(self, name: str) -> Variable:
        if name not in self.variables:
            raise InputError(
                f"{self.path}: has no variable {name!r}; {suggest(name, self.variables)}"
            )
        return self.variables[name]

    def read(self, name: str) -> np.ndarray:
        """One variable, which may hold text, as the names of groups do."""
        with _reading(self.path):
            return self[name].load()

    def choose(self, name: str | None, suits: Callable[[Variable], bool] = lambda _: True) -> str:
        """`name` if given, or else the file's only numeric variable, or the only one that suits."""
        if name is not None:
            return self[name].name
        numeric = [each for each in self.variables.values() if each.is_numeric]
        fitting = [each for each in numeric if suits(each)] or numeric
        if len(fitting) == 1:
            return fitting[0].name
        if not fitting:
            for each in self.variables.values():
                self.read(each.name)  # pickled objects have a message of their own
            raise InputError(f"{self.path}: holds no array of numbers")
        choices = ", ".join(map(str, fitting))
        raise InputError(f"{self.path}: name the variable to use; the choices are {choices}")

    def numbers(self, name: str) -> np.ndarray:
        """One variable, which must be numeric and finite."""
        array = self._numeric(name)
        rows = np.atleast_1d(array)
        step = max(1, 2**22 // rows[0].size)
        for start in range(0, len(rows), step):
            self._require_finite(name, rows[start : start + step], 0, range(start, len(rows)))
        return array

    def reader(self, name: str) -> Reader:
        """The same numbers in parts, for an array that may not fit in memory."""
        variable = self[name]
        own = variable.reader if variable.is_numeric else None
        take = own or partial(_take, self._numeric(name))

        def read(axis: int, positions: np.ndarray) -> np.ndarray:
            with _reading(self.path):
                part = take(axis, positions)
            self._require_finite(name, part, axis, positions)
            return part

        return read

    def _numeric(self, name: str) -> np.ndarray:
        array = self.read(name)
        if array.dtype.kind not in "biufc" or array.size == 0:
            raise InputError(f"{self.path}: must hold numbers, got {self[name]}")
        return array

    def _require_finite(self, name: str, part: np.ndarray, axis: int, positions: Any) -> None:
        if not (finite := np.isfinite(part)).all():
            index = np.argwhere(~finite)[0]
            value, index[axis] = part[tuple(index)], positions[index[axis]]
            raise InputError(
                f"{self.path}: {name} must be finite, got {value} at index {index.tolist()} "
                "(counting from 0); remove or repair that sample"
            )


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
    except MemoryError:
        raise InputError(f"{path}: does not fit in memory; {_STREAM_IT}") from None
    except Exception as error:  # a damaged file makes these parsers raise errors of every kind
        raise InputError(
            f"{path}: damaged, cut short or not a {path.suffix} file: {error}"
        ) from None


def _take(array: Any, axis: int, positions: np.ndarray) -> np.ndarray:
    """Positions that lie close together are read as one run, which is far faster from a disk."""
    before, first, end = (slice(None),) * axis, int(positions[0]), int(positions[-1]) + 1
    if end - first > 2 * len(positions):
        return np.asarray(array[*before, positions])
    run = np.asarray(array[*before, first:end])
    return run if end - first == len(positions) else run[*before, positions - first]


def _check_size(path: Path, name: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
    if (size := prod(shape) * dtype.itemsize) > MAX_BYTES:
        raise InputError(
            f"{path}: {name} may take {format_bytes(MAX_BYTES)} in this format, got "
            f"{format_bytes(size)}; {_STREAM_IT}"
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
            raise EOFError(_shortfall(name, declared, size))
        return load()

    return Variable(name, shape, dtype, checked)


def _list_npy(path: Path) -> Iterator[Variable]:
    with path.open("rb") as stream:
        size = path.stat().st_size
        load = partial(np.load, path, mmap_mode="r" if size > _MAPPED_BYTES else None)
        variable = _numpy_variable(path, path.stem, stream, size, load)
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
    from scipy.io import whosmat

    with warnings.catch_warnings(action="ignore"):  # about objects that hold no arrays
        if h5py.is_hdf5(path):
            for variable in _list_hdf5(path):
                _check_size(path, variable.name, variable.shape, variable.dtype)
        else:
            with suppress(TypeError):  # SciPy cannot list a file that holds opaque objects
                for name, shape, kind in whosmat(path):
                    _check_size(path, name, shape * (kind != "sparse"), np.dtype(float))
        contents = hdf5storage.loadmat(str(path), appendmat=False)
    for name, value in contents.items():
        if not name.startswith("__") and name != "None":  # SciPy's name for opaque objects
            yield from starmap(Variable.holding, _unpack(name, value).items())


def _unpack(name: str, value: Any) -> dict[str, np.ndarray]:
    """The arrays in a MATLAB value. Those that all its cells or structs share are stacked."""
    if isinstance(value, Mapping):
        fields = (_unpack(f"{name}.{field}", each) for field, each in value.items())
        return {key: part for field in fields for key, part in field.items()}
    if not isinstance(value, np.ndarray | np.generic) or not value.size:
        return {}
    array: Any = np.asarray(value)
    if array.dtype.kind in "biufcU":
        return {name: array}
    if array.dtype.names and array.size == 1:
        return _unpack(name, {field: array[field].flat[0] for field in array.dtype.names})
    if not array.dtype.names and array.dtype.kind != "O":
        return {}
    items = [_unpack(name, item) for item in array.ravel("F")]
    return {
        key: np.stack([item[key] for item in items])
        for key, first in items[0].items()
        if all(key in item and item[key].shape == first.shape for item in items)
    }


def _list_hdf5(path: Path) -> Iterator[Variable]:
    import h5py

    @contextmanager
    def opened(name: str) -> Iterator[Any]:
        with h5py.File(path) as file:
            declared, size = file[name].nbytes, file[name].id.get_storage_size()
            if declared > _MAX_COMPRESSION * max(size, 100_000):
                raise EOFError(_shortfall(name, declared, size))
            yield file[name]

    def load(name: str) -> np.ndarray:
        with opened(name) as dataset:
            _check_size(path, name, dataset.shape, dataset.dtype)
            if h5py.check_string_dtype(dataset.dtype):
                return np.array(dataset.asstr()[()], str)
            return _joined(np.asarray(dataset))

    def read(name: str, axis: int, positions: np.ndarray) -> np.ndarray:
        with opened(name) as dataset:
            return _joined(_take(dataset, axis, positions))

    with h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)
        for name in names:
            if isinstance(dataset := file[name], h5py.Dataset) and dataset.shape is not None:
                is_text = h5py.check_string_dtype(dataset.dtype)
                dtype = _joined(np.empty(0, str if is_text else dataset.dtype)).dtype
                dotted = name.replace("/", ".")
                yield Variable(
                    dotted, dataset.shape, dtype, partial(load, name), partial(read, name)
                )


def _joined(array: np.ndarray) -> np.ndarray:
    """HDF5 holds a complex number as a record of its two parts."""
    if (names := array.dtype.names or ()) not in _PART_NAMES:
        return array
    return array[names[0]] + np.complex64(1j) * array[names[1]]


def _shortfall(name: str, declared: int, size: int) -> str:
    return f"{name} declares {format_bytes(declared)} and has {format_bytes(size)}"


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
