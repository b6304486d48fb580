"""Applies a compiled function to any number of samples, in bounded memory."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from linklearn.learning.compilation import cache_compilations


def in_batches(function: Callable[..., Any], arrays: Sequence[np.ndarray], size: int) -> np.ndarray:
    """`function(*arrays)`, which must treat each sample alone, on up to `size` samples at a time.

    Batches are padded with zeros to a power of two, since each new shape is compiled anew.
    """
    cache_compilations()
    reuse_buffers()
    count = len(arrays[0])
    size = 1 << min(max(size, 1).bit_length() - 1, max(count - 1, 0).bit_length())
    results = [
        function(*(_padded(array[start : start + size], size) for array in arrays))
        for start in range(0, max(count, 1), size)
    ]
    return np.concatenate(results)[:count]


def reuse_buffers() -> None:
    """Keeps the memory of one batch for the next, where page faults would triple the time.

    glibc hands freed memory back to the system, unless it is less than twice the largest block
    under 32 MiB that was ever freed. So this frees one such block, without touching it.
    """
    np.empty(30 * 2**20, np.uint8)


def _padded(batch: np.ndarray, size: int) -> np.ndarray:
    if len(batch) == size:
        return batch
    return np.concatenate([batch, np.zeros((size - len(batch), *batch.shape[1:]), batch.dtype)])
