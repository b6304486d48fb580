"""Timing and reporting that all benchmarks share. Ratios come from one run on one machine."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

from linklearn.core.units import format_bytes, format_seconds


@dataclass(frozen=True)
class Timing:
    """The first call (compilation included) and the best warm one, each doing `items` of work.

    Attributes:
        peak_bytes: How far the process's resident memory rose. Only Linux tells.
    """

    first_s: float
    warm_s: float
    items: float
    peak_bytes: int | None = None

    @property
    def rate(self) -> float:
        return self.items / self.warm_s


def measure(work: Callable[[], object], items: float = 1, repeats: int = 5) -> Timing:
    """Times `work`, which must wait for its own result."""
    seconds, resident = [], _restart_peak()
    for _ in range(repeats + 1):
        start = perf_counter()
        work()
        seconds.append(perf_counter() - start)
    peak_bytes = None if resident is None else _peak_bytes() - resident
    return Timing(seconds[0], min(seconds[1:]), items, peak_bytes)


def _restart_peak() -> int | None:
    if sys.platform != "linux":
        return None
    Path("/proc/self/clear_refs").write_text("5")
    return _peak_bytes()


def _peak_bytes() -> int:
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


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
        " / ".join(
            "–" if each.peak_bytes is None else format_bytes(max(each.peak_bytes, 0))
            for each in (ours, theirs)
        ),
        accuracy,
    ]
    print("| " + " | ".join(cells) + " |", flush=True)
