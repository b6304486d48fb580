"""Timing and reporting that all benchmarks share. Ratios come from one run on one machine."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

from linklearn.core.units import format_seconds


@dataclass(frozen=True)
class Timing:
    """The first call (compilation included) and the best warm one, each doing `items` of work."""

    first_s: float
    warm_s: float
    items: float

    @property
    def rate(self) -> float:
        return self.items / self.warm_s


def measure(work: Callable[[], object], items: float = 1, repeats: int = 5) -> Timing:
    """Times `work`, which must wait for its own result."""
    seconds = []
    for _ in range(repeats + 1):
        start = perf_counter()
        work()
        seconds.append(perf_counter() - start)
    return Timing(seconds[0], min(seconds[1:]), items)


def fastest(*timings: Timing) -> Timing:
    """The best of a peer's settings."""
    return max(timings, key=lambda timing: timing.rate)


def compare(work: str, ours: Timing, peer: str, theirs: Timing, accuracy: str = "") -> None:
    """Prints one row of the table in docs/benchmarks.md."""
    cells = [
        work,
        f"{ours.rate:,.4g}/s" if ours.rate < 1000 else f"{ours.rate:,.0f}/s",
        peer,
        f"{theirs.rate:,.4g}/s" if theirs.rate < 1000 else f"{theirs.rate:,.0f}/s",
        f"**{ours.rate / theirs.rate:.1f}x**",
        f"{format_seconds(ours.first_s)} ({format_seconds(ours.warm_s)} warm)",
        accuracy,
    ]
    print("| " + " | ".join(cells) + " |", flush=True)
