"""What files of grids and files of paths share: named axes, groups and empty rows."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Protocol

import numpy as np

from linklearn.core.errors import InputError, suggest
from linklearn.core.splits import Rows, contiguous_blocks, number_groups
from linklearn.io.arrays import ArrayFile


class Sliceable(Protocol):
    """An array, or something that reads rows of one on demand."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice | Rows, /) -> np.ndarray: ...


def axis_names(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """The names as `known` spells them."""
    names = [name.strip().lower().removesuffix("s") for name in names]
    for name in names:
        if name not in known:
            raise InputError(f"axes: unknown axis {name!r}; {suggest(name, known)}")
    if len(set(names)) < len(names) or "sample" not in names:
        raise InputError(f"axes: must include 'sample' and name no axis twice, got {names}")
    return names


def named_shape(shape: tuple[int, ...], names: Sequence[str]) -> tuple[int, ...]:
    """One length for each name. MATLAB drops trailing axes of length 1, and gives a vector two."""
    fitted = shape + (1,) * (len(names) - len(shape) == 1 and len(shape) > 1)
    if len(fitted) > len(names):
        fitted = tuple(length for length in shape if length > 1)
    if len(fitted) != len(names):
        raise InputError(f"axes: must name each axis of the shape {shape}, got {list(names)}")
    return fitted


def arrange(array: np.ndarray, names: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """A view with the axes `wanted` of an array with the axes `names`. Others get length 1."""
    names = axis_names(names, wanted)
    absent = [name for name in wanted if name not in names]
    padded = array.reshape(*named_shape(array.shape, names), *[1] * len(absent))
    return padded.transpose([[*names, *absent].index(name) for name in wanted])


def require_complex(array: Sliceable, name: str, remedy: str = "") -> None:
    least, most = np.inf, 0.0
    for part in chunks(array):
        if np.any(part.imag):
            return
        least, most = min(least, part.real.min()), max(most, np.abs(part.real).max())
    kind = "magnitudes, which lack the phase" if least >= 0 else f"real numbers{remedy}"
    raise InputError(f"{name} must hold complex channel values, got {kind if most else 'zeros'}")


def chunks(array: Sliceable, size: int | None = None) -> Iterator[np.ndarray]:
    """Runs of rows that are small enough to copy, since the whole may not fit in memory."""
    step = size or max(1, 2**20 // prod(array.shape[1:]))
    return (np.asarray(array[start : start + step]) for start in range(0, array.shape[0], step))


def row_powers(grids: Sliceable, bins: Sequence[int]) -> np.ndarray:
    """Each sample's mean power over some bins, in double precision, where it cannot overflow."""
    magnitudes = (np.abs(part)[..., list(bins)] for part in chunks(grids))
    return np.concatenate([np.square(x, dtype=float).mean(axis=(1, 2, 3)) for x in magnitudes])


def live_rows(powers: np.ndarray) -> tuple[Rows, list[str]]:
    """The rows with any power, and a remark on the others."""
    rows = np.flatnonzero(powers)
    if len(rows) < 3:
        raise InputError(f"needs at least 3 samples that are not all zero, got {len(rows)}")
    dropped = len(powers) - len(rows)
    remark = f"Dropped {dropped:,} all-zero row{'s' * (dropped > 1)} of {len(powers):,}."
    return rows, [remark] * bool(dropped)


def read_groups(file: ArrayFile, name: str, num_rows: int) -> np.ndarray:
    labels = file.read(name)
    if labels.size != num_rows or labels.squeeze().ndim > 1:
        raise InputError(
            f"group: must have one label for each of the {num_rows:,} samples, "
            f"got {file.variables[name]}"
        )
    return (file.numbers(name) if labels.dtype.kind == "f" else labels).ravel()


def groups_of(rows: Rows, labels: np.ndarray | None) -> Rows:
    """The group of each of `rows`, or else its contiguous block."""
    if labels is None:
        return contiguous_blocks(len(rows))
    groups = number_groups(labels[rows])
    if groups.max() < 2:
        raise InputError(
            f"group: training, validation and test need 3 groups or more, got {groups.max() + 1}"
        )
    return groups
