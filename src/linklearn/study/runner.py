"""Runs the jobs that a study still needs, in this process or on Dask, and keeps each as it ends."""

import logging
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import groupby
from typing import Any

from linklearn.core.errors import InputError, blamed_on
from linklearn.core.progress import track
from linklearn.core.threads import one_blas_thread, usable_cores
from linklearn.study.file import Study
from linklearn.study.findings import summarise
from linklearn.study.jobs import Batch, Failure, Finished, as_they_end, batches
from linklearn.study.plan import StudyPlan, plan_study
from linklearn.study.result import Result
from linklearn.study.store import MemoryStore, Store


@one_blas_thread()
def run_study(
    study: Study, plan: StudyPlan | None = None, store: Store | None = None, client: Any = None
) -> Result:
    """Runs the jobs that `store` lacks, on the Dask `client` if there is one."""
    plan, store = plan or plan_study(study), store or MemoryStore()
    reused = sum(job in store for job in plan.jobs)
    pending = list(batches(study, plan.variants, store))
    if client is None:
        finished = _run_here(pending)
    else:
        from linklearn.study.remote import run_on

        finished = run_on(client, study, pending)

    causes: dict[str, str] = {}
    with closing(finished):
        for _ in track(pending, "jobs"):
            batch, outcomes = next(finished)
            for job, outcome in zip(batch.jobs, outcomes, strict=True):
                if isinstance(outcome, Failure):
                    _report(outcome, study, is_new=outcome.cause not in causes.values())
                    causes[job] = outcome.cause
                else:
                    store.keep(job, outcome)
    return summarise(study, plan, store, causes, reused)


def _report(failure: Failure, study: Study, *, is_new: bool) -> None:
    # In a sweep the fault may be one value's, and the others deserve to finish.
    if failure.is_bad_input and not study.sweep:
        with blamed_on(study.source):
            raise InputError(failure.cause)
    if failure.trace and is_new:
        logging.getLogger("linklearn").error("A job failed.\n%s", failure.trace)


def _run_here(pending: Sequence[Batch]) -> Finished:
    for threaded, alike in groupby(pending, lambda batch: batch.variants[0].method.threaded):
        yield from (_run_in_threads if threaded else _run_in_turn)(alike)


def _run_in_turn(pending: Iterable[Batch]) -> Finished:
    return ((batch, batch.run()) for batch in pending)


def _run_in_threads(pending: Iterable[Batch]) -> Finished:
    cores = len(usable_cores())
    pool = ThreadPoolExecutor(cores)
    try:
        for batch, future in as_they_end(pending, lambda each: pool.submit(each.run), 4 * cores):
            yield batch, future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
