"""Wall-clock costs, for reports."""

from collections.abc import Callable
from time import perf_counter


def seconds_per_sample(apply: Callable[[], object], num_samples: int) -> float:
    """The best of a few warm calls of `apply`, which handles `num_samples` and waits for them."""
    apply()
    best, deadline = float("inf"), perf_counter() + 0.2
    for _ in range(20):
        start = perf_counter()
        apply()
        best = min(best, perf_counter() - start)
        if perf_counter() > deadline:
            break
    return best / num_samples
