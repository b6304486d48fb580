"""What a study adds to its jobs: time, compilations and memory, and what a second worker gives.

Name parts to run only those: overhead, compiling, memory, workers.
"""

import resource
import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
from harness import compare, measure

import linklearn
from linklearn.study.cluster import local_cluster
from linklearn.study.file import read_study

JOBS = 1000
SMALL = {
    "task": "allocation",
    "methods": "full-power",
    "problem": {"model": "rayleigh", "links": 4},
    "samples": {"validation": 200, "test": 200},
}
NETWORK = {
    "task": "estimation",
    "methods": "mlp",
    "channel": {"model": "spatial", "antennas": 4},
    "samples": {"train": 256, "validation": 64, "test": 64},
    "method": {"mlp": {"hidden": [8], "steps": 40}},
}
SINGLE_CORE = {
    "task": "control",
    "methods": "q-learning",
    "problem": {"model": "harvesting"},
    "method": {"q-learning": {"steps": 10_000_000}},
}


def seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def run_into_folder(study: dict[str, Any], client: Any = None) -> tuple[float, float]:
    """The seconds for a run with its report, and for resuming it once it has finished."""
    with TemporaryDirectory() as scratch:

        def run() -> None:
            assert not linklearn.run(study, Path(scratch, "out"), client=client).verdict.failed

        return seconds(run), seconds(run)


def overhead() -> None:
    """Against a bare loop over the same jobs, which keeps nothing and reports nothing."""
    study = read_study(SMALL)
    method = study.methods["full-power"]
    run_into_folder(SMALL)
    bare = seconds(lambda: [study.task.evaluate(method, seed) for seed in range(JOBS)])
    print(f"{JOBS:,} small jobs in a bare loop: {1000 * bare / JOBS:.1f} ms each")
    seeds, sweep = {"seeds": JOBS}, {"sweep": {"snr_db": np.linspace(-10, 30, JOBS)}}
    for what, keys, workers in [("seeds", seeds, 0), ("seeds", seeds, 1), ("settings", sweep, 0)]:
        with local_cluster(workers) if workers else nullcontext() as client:
            linklearn.run(SMALL, client=client)
            fresh, resumed = run_into_folder(SMALL | keys, client)
        print(
            f"{JOBS:,} {what}, {'on a worker' if workers else 'in-process'}: "
            f"{1000 * (fresh - bare) / JOBS:.1f} ms of overhead a job; resumed in {resumed:.1f} s"
        )


def compiling() -> None:
    import jax.monitoring

    events: list[str] = []
    jax.monitoring.register_event_duration_secs_listener(lambda name, *_, **__: events.append(name))
    for keys in ({"seeds": 1}, {"seed": 1, "seeds": 20}):
        events.clear()
        taken = seconds(lambda keys=keys: linklearn.run(NETWORK | keys))
        count = sum(name.endswith("backend_compile_duration") for name in events)
        print(f"A network with {keys}: {count} compilations, {taken:.1f} s")


def memory() -> None:
    """The driver's peak, which includes the scheduler of the local cluster."""
    with local_cluster(2) as client:
        for settings in (2, 10, 40):
            study = SMALL | {"seeds": 100, "sweep": {"snr_db": range(settings)}}
            with TemporaryDirectory() as scratch:
                linklearn.run(study, Path(scratch, "out"), client=client)
            peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
            print(f"After {100 * settings:,} jobs the driver's peak is {peak_mb:.0f} MB")


def workers(jobs: int = 16) -> None:
    timings = []
    for count in (1, 2):
        with local_cluster(count) as client:
            run = partial(linklearn.run, SINGLE_CORE | {"seeds": jobs}, client=client)
            timings.append(measure(run, jobs, repeats=3))
    compare(f"{jobs} Q-learning jobs, two workers", timings[1], "one worker", timings[0])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, overhead, compiling, workers)}
    for name in sys.argv[1:] or parts:
        parts[name]()
