"""What files of grids and files of paths share: named axes, groups and empty rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from linklearn.core.errors import InputError, suggest
from linklearn.core.splits import Rows, contiguous_blocks, number_groups
from linklearn.io.arrays import ArrayFile


def arrange(array: np.ndarray, names: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """A view with the axes `wanted` of an array with the axes `names`. Others get length 1."""
    names = [name.strip().lower().removesuffix("s") for name in names]
    for name in names:
        if name not in wanted:
            raise InputError(f"axes: unknown axis {name!r}; {suggest(name, wanted)}")
    if len(set(names)) < len(names) or "sample" not in names:
        raise InputError(f"axes: must include 'sample' and name no axis twice, got {names}")
    # MATLAB drops trailing axes of length 1, and gives a vector two.
    shape = array.shape + (1,) * (len(names) - array.ndim == 1 and array.ndim > 1)
    if len(shape) > len(names):
        shape = tuple(length for length in shape if length > 1)
    if len(shape) != len(names):
        raise InputError(f"axes: must name each axis of the shape {array.shape}, got {names}")
    absent = [name for name in wanted if name not in names]
    padded = array.reshape(*shape, *[1] * len(absent))
    return padded.transpose([[*names, *absent].index(name) for name in wanted])


def require_complex(array: np.ndarray, name: str) -> None:
    if not any(np.any(part.imag) for part in chunks(array)):
        kind = "magnitudes, which lack the phase" if np.min(array.real) >= 0 else "real numbers"
        raise InputError(
            f"{name} must hold complex channel values, got {kind if np.any(array) else 'zeros'}"
        )


def chunks(array: np.ndarray) -> Iterator[np.ndarray]:
    """Runs of rows that are small enough to copy, since the whole may not fit in memory."""
    step = max(1, 2**21 * len(array) // array.size)
    return (np.asarray(array[start : start + step]) for start in range(0, len(array), step))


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
