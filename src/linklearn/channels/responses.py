"""Frequency responses from users' arrays, read and converted a few rows at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Complex

from linklearn.channels.recordings import arrange, axis_names, named_shape
from linklearn.core.errors import InputError, blamed_on
from linklearn.core.splits import Rows
from linklearn.io.arrays import ArrayFile

AXES = ("sample", "antenna", "symbol", "subcarrier")
KNOWN_AXES = (*AXES, "tap", "part")

Responses = Complex[np.ndarray, "sample antenna symbol bin"]


@dataclass(frozen=True)
class Spelling:
    """How files hold their channels. `ChannelFile` describes the fields."""

    axes: Sequence[str]
    imaginary: str | None = None
    fft_size: int | None = None
    ascending: bool = True


class FileResponses:
    """One variable of one file."""

    def __init__(self, file: ArrayFile, variable: str, spelling: Spelling) -> None:
        self.path, self._spelling = file.path, spelling
        self._stored = file[variable].shape
        self._readers = [file.reader(name) for name in (variable, spelling.imaginary) if name]
        self._names = axis_names(spelling.axes, KNOWN_AXES)
        with blamed_on(file.path):
            self._lengths = dict(zip(self._names, self._named_shape(), strict=True))
            self._check(file, variable)
        bins = spelling.fft_size or self._lengths.get("tap") or self._lengths.get("subcarrier", 1)
        self.shape = (*(self._lengths.get(name, 1) for name in AXES[:3]), bins)

    def __getitem__(self, rows: Rows) -> Responses:
        """The rows must ascend."""
        parts = [read(*self._where(rows)) for read in self._readers]
        shape = tuple((self._lengths | {"sample": len(rows)}).values())
        names = ["subcarrier" if name == "tap" else name for name in self._names]
        arranged = [arrange(part.reshape(shape), names, ("part", *AXES)) for part in parts]
        real, *imaginary = (plane for planes in arranged for plane in planes)
        values = real + np.complex64(1j) * imaginary[0] if imaginary else real
        values = values.astype(np.result_type(values, np.complex64), copy=False)
        if "tap" not in self._names:
            return values
        bins = np.fft.fft(values, self.shape[-1])
        return np.fft.fftshift(bins, -1) if self._spelling.ascending else bins

    def _where(self, rows: Rows) -> tuple[int, Rows]:
        """The stored axis and the positions on it. Axes of length 1 need not be stored."""
        if self._lengths["sample"] == 1:
            return 0, np.arange(self._stored[0])
        rank = [name for name, length in self._lengths.items() if length > 1].index("sample")
        return [axis for axis, length in enumerate(self._stored) if length > 1][rank], rows

    def _named_shape(self) -> tuple[int, ...]:
        """In a table, the columns may hold both parts: in turn, or in two halves."""
        names, stored = self._names, self._stored
        is_table = len(stored) == 2 and len(names) == 3 and names[0] == "sample"
        if is_table and "part" in names and stored[1] % 2 == 0:
            return stored[0], *(2 if name == "part" else stored[1] // 2 for name in names[1:])
        return named_shape(stored, names)

    def _check(self, file: ArrayFile, variable: str) -> None:
        lengths, imaginary = self._lengths, self._spelling.imaginary
        if "tap" in lengths and "subcarrier" in lengths:
            raise InputError(f"axes: may name 'tap' or 'subcarrier', got both in {self._names}")
        if (size := self._spelling.fft_size) and size < lengths.get("tap", size + 1):
            raise InputError(
                f"fft_size: needs an axis 'tap' that is no longer than it, got {size} for {lengths}"
            )
        if lengths.get("part", 2) != 2:
            raise InputError(f"axes: 'part' must have length 2, got {lengths}")
        if imaginary and "part" in lengths:
            raise InputError("imaginary: give that variable or an axis 'part', not both")
        if imaginary and (imaginary == variable or file[imaginary].shape != self._stored):
            raise InputError(
                f"imaginary: must be another variable with the shape of {file[variable]}, "
                f"got {file[imaginary]}"
            )
        for name in (variable, imaginary or variable) if imaginary or "part" in lengths else ():
            if file[name].dtype.kind == "c":
                raise InputError(f"real and imaginary parts must be real, got {file[name]}")


class JoinedResponses:
    """Several files end to end. It is indexed like an array, by a slice or by row numbers."""

    def __init__(self, files: Sequence[FileResponses]) -> None:
        first = files[0]
        for other in files:
            if other.shape[1:] != first.shape[1:]:
                raise InputError(
                    f"{other.path}: must have the antennas, symbols and bins of "
                    f"{first.path.name}, {first.shape[1:]}, got {other.shape[1:]}"
                )
        self._files = files
        self.counts = [file.shape[0] for file in files]
        self._starts = np.cumsum([0, *self.counts])
        self.shape = (len(self), *first.shape[1:])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, rows: slice | Rows) -> Responses:
        wanted = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        ascending, places = np.unique(wanted, return_inverse=True)
        by_file = np.split(ascending, np.searchsorted(ascending, self._starts[1:-1]))
        parts = [
            file[own - start]
            for file, own, start in zip(self._files, by_file, self._starts, strict=False)
            if len(own)
        ]
        joined = np.concatenate(parts) if len(parts) > 1 else parts[0]
        return joined if np.array_equal(ascending, wanted) else joined[places]
