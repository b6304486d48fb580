"""Holds NumPy's and SciPy's linear algebra to one thread while a study works.

The number of threads changes how their sums round, and training amplifies that. With one thread,
this process and a worker give the same numbers.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from importlib.util import find_spec
from typing import Any


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Does nothing without the `cluster` extra, where there are no workers to agree with."""
    with _libraries().limit(limits=1, user_api="blas") if _libraries() else nullcontext():
        yield


@cache
def _libraries() -> Any:
    if find_spec("threadpoolctl") is None:
        return None
    import scipy.linalg  # noqa: F401 (only libraries that are loaded can be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
