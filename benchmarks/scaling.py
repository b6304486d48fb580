"""How the time and the peak memory of estimation grow with the grid and with the test."""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter

import linklearn
from linklearn.core.units import format_bytes, format_seconds


def study(array, subcarriers, method, samples, options):
    tables = {
        "task": "estimation",
        "snr_db": 10,
        "methods": [method],
        "method": {method: options},
        "channel": {"model": "cdl-c", "delay_spread_ns": 300, "speed_m_s": 3, "array": array},
        "grid": {"subcarriers": subcarriers, "symbols": 14},
        "pilots": {"every": 4, "symbols": [2, 11]},
        "samples": samples,
    }
    start = perf_counter()
    latency_s = linklearn.run(tables).sheets[method].cost.latency_s
    peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return latency_s, perf_counter() - start, peak_bytes


def row(array, subcarriers, method, test, **options):
    """Each study gets a process of its own, so that the peak is its own."""
    samples = {"train": 32, "validation": 4, "test": test}
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        job = pool.submit(study, array, subcarriers, method, samples, options)
        latency_s, total_s, peak_bytes = job.result()
    antennas = array[0] * array[1]
    cells = [
        f"{antennas} x 14 x {subcarriers}",
        method,
        f"{test:,}",
        format_seconds(latency_s),
        format_seconds(latency_s / (antennas * 14 * subcarriers)),
        format_seconds(total_s),
        format_bytes(peak_bytes),
    ]
    print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    print("| Grid | Method | Test samples | Per sample | Per element | Study | Peak memory |")
    for test in (10_000, 1_000_000):
        row([1, 1], 72, "lmmse", test)
    for array, subcarriers in (([2, 2], 156), ([4, 4], 624), ([8, 8], 3276)):
        row(array, subcarriers, "lmmse", 4)
        row(array, subcarriers, "learned-lmmse", 4, steps=10)
