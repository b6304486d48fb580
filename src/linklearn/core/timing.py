"""Wall-clock costs, for reports."""

from collections.abc import Callable
from time import perf_counter
from typing import ParamSpec, TypeVar

ArgumentsP = ParamSpec("ArgumentsP")
ResultT = TypeVar("ResultT")


def timed(
    work: Callable[ArgumentsP, ResultT], *args: ArgumentsP.args, **kwargs: ArgumentsP.kwargs
) -> tuple[ResultT, float]:
    """What one call returns, and the seconds that it took."""
    start = perf_counter()
    return work(*args, **kwargs), perf_counter() - start


def seconds_per_sample(apply: Callable[[], object], num_samples: int) -> float:
    """The best of a few warm calls of `apply`, which handles `num_samples` and waits for them."""
    apply()
    best, deadline = float("inf"), perf_counter() + 0.2
    for _ in range(20):
        best = min(best, timed(apply)[1])
        if perf_counter() > deadline:
            break
    return best / num_samples
