"""Spreads work that releases the GIL over the cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

_MIN_VALUES_PER_THREAD = 20_000
"""Below this, starting a thread takes longer than the work."""


def in_threads(work: Callable[[ItemT], ResultT], items: Sequence[ItemT]) -> list[ResultT]:
    """`work` on each item, side by side."""
    if len(items) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, items))


def across_cores(
    kernel: Callable[..., np.ndarray], batches: Sequence[np.ndarray], *options: object
) -> np.ndarray:
    """`kernel(*batches, *options)`, with one run of the samples for each core."""
    count = min(os.cpu_count() or 1, len(batches[0]), batches[0].size // _MIN_VALUES_PER_THREAD)
    if count < 2:
        return kernel(*batches, *options)
    parts = list(zip(*(np.array_split(batch, count) for batch in batches), strict=True))
    return np.concatenate(in_threads(lambda part: kernel(*part, *options), parts))
