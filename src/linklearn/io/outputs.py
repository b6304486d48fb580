"""Arrays for other programs, as `.npy` or MATLAB files."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from linklearn.core.errors import InputError
from linklearn.core.units import format_bytes
from linklearn.io.atomic import require_free, staged

_MAX_MAT_BYTES = 2_000_000_000


@contextmanager
def new_array(
    path: Path, name: str, shape: tuple[int, ...], dtype: DTypeLike, *, replace: bool = False
) -> Iterator[np.ndarray]:
    """Yields an array to fill, which then appears at `path`. A `.npy` file may exceed memory.

    Args:
        name: Of the variable in a `.mat` file.
    """
    suffix, size = path.suffix.lower(), prod(shape) * np.dtype(dtype).itemsize
    if suffix not in (".npy", ".mat"):
        raise InputError(f"{path}: must end in .npy or .mat, got {path.suffix!r}")
    if suffix == ".mat" and size > _MAX_MAT_BYTES:
        raise InputError(
            f"{path}: a .mat file may hold {format_bytes(_MAX_MAT_BYTES)}, got "
            f"{format_bytes(size)}; write a .npy file"
        )
    if not replace:
        require_free(path)
    with staged(path, replace=replace) as draft:
        if suffix == ".npy":
            yield (mapped := np.lib.format.open_memmap(draft, "w+", dtype, shape))
            mapped.flush()
        else:
            from scipy.io import savemat

            yield (array := np.empty(shape, dtype))
            savemat(draft, {name: array}, appendmat=False, oned_as="column")
