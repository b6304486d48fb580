"""The use of the cores: threads for work that releases the GIL, and a limit on those of BLAS."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

_MIN_VALUES_PER_THREAD = 20_000
"""Below this, starting a thread takes longer than the work."""


def usable_cores() -> list[int]:
    """Those that this process may run on. A cluster job often has few of its machine's."""
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def in_threads(work: Callable[[ItemT], ResultT], items: Sequence[ItemT]) -> list[ResultT]:
    """`work` on each item, side by side."""
    if len(items) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(len(usable_cores())) as pool:
        return list(pool.map(work, items))


def one_ahead(items: Iterator[ItemT]) -> Iterator[ItemT]:
    """Yields `items`, and makes the next in another thread while the caller uses this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(lambda: list(islice(items, 1)))
        while made := coming.result():
            coming = pool.submit(lambda: list(islice(items, 1)))
            yield from made


def across_cores(
    kernel: Callable[..., np.ndarray], batches: Sequence[np.ndarray], *options: object
) -> np.ndarray:
    """`kernel(*batches, *options)`, with one run of the samples for each core."""
    count = min(len(usable_cores()), len(batches[0]), batches[0].size // _MIN_VALUES_PER_THREAD)
    if count < 2:
        return kernel(*batches, *options)
    parts = list(zip(*(np.array_split(batch, count) for batch in batches), strict=True))
    return np.concatenate(in_threads(lambda part: kernel(*part, *options), parts))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Holds NumPy's and SciPy's linear algebra to one thread, in the whole process.

    The number of threads changes how their sums round, and training amplifies that. With one, every
    process gives the same numbers, and small products leave no idle threads spinning.
    """
    with _libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (only libraries that are loaded can be found)

    return ThreadpoolController()
