"""Jobs on Dask. Study tables go out and records come back, so no file system need be shared."""

from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from distributed import Client, KilledWorker

from linklearn.core.errors import InputError, MethodFailed
from linklearn.core.threads import one_blas_thread
from linklearn.study import records
from linklearn.study.file import Case, Study, build_study
from linklearn.study.jobs import Batch, Failure, Finished, as_they_end, run_jobs
from linklearn.study.store import RunStopped
from linklearn.study.variants import own_version

_LEAST_WINDOW = 256
"""A cluster that starts empty, or adapts to its load, must see more work than it has threads."""

_KILLED = Failure("each worker that ran it died, which most often means that memory ran out")


@dataclass(frozen=True)
class _Recipe:
    """A case as it travels. Tasks hold open files and large arrays, so they stay behind."""

    token: str
    tables: Mapping[str, Any] = field(compare=False)
    folder: Path = field(compare=False)
    files: Mapping[Path, str] = field(compare=False)
    version: str = field(compare=False)


def run_on(client: Client, study: Study, pending: Sequence[Batch]) -> Finished:
    recipes = {
        id(case): _Recipe(uuid4().hex, case.tables, study.folder, case.files, own_version())
        for case in study.cases
    }
    executor = client.get_executor(pure=False)

    def submit(batch: Batch) -> Future[Any]:
        work = [(recipes[id(variant.case)], variant.name) for variant in batch.variants]
        return executor.submit(run_batch, work, study.task_name, batch.master_seed, batch.repeat)

    def check() -> None:
        if client.status != "running":
            raise CancelledError

    try:
        window, suspects = max(_LEAST_WINDOW, 4 * sum(client.nthreads().values())), []
        for batch, future in as_they_end(pending, submit, window, check):
            if isinstance(future.exception(), KilledWorker):
                suspects.append(batch)
            else:
                yield batch, future.result()
        # Dask also blames the jobs that were queued on a dying worker. Alone, those succeed.
        for batch, future in as_they_end(suspects, submit, 1, check):
            is_guilty = isinstance(future.exception(), KilledWorker)
            yield batch, [_KILLED] * len(batch.variants) if is_guilty else future.result()
    except Exception as error:
        # A job's own errors come back as values, so this one is the cluster's.
        is_lost = isinstance(error, CancelledError) or client.status != "running"
        why = "the scheduler was lost or cancelled the jobs" if is_lost else Failure.of(error).cause
        raise RunStopped(
            f"Dask: {why}; a result folder keeps the finished jobs, so run again to resume"
        ) from error


def run_batch(
    work: Sequence[tuple[_Recipe, str]], task: str, master_seed: int, repeat: int
) -> list[bytes | Failure]:
    """Runs on a worker. It raises nothing, since Dask would log an error at length."""
    try:
        cases = [(_prepared(recipe), name) for recipe, name in work]
        with one_blas_thread():
            outcomes = run_jobs(cases, master_seed, repeat)
        return [o if isinstance(o, Failure) else records.encode(o, task) for o in outcomes]
    except Exception as error:
        return [Failure.of(error)] * len(work)


@lru_cache(maxsize=4)
def _prepared(recipe: _Recipe) -> Case:
    if recipe.version != own_version():
        raise MethodFailed(f"its worker has linklearn {own_version()}, not {recipe.version}")
    try:
        case = build_study(recipe.tables, "", recipe.folder).cases[0]
    except InputError as error:
        raise MethodFailed(f"on its worker, {error}") from None
    for path, digest in recipe.files.items():
        if case.files.get(path) != digest:
            raise MethodFailed(f"on its worker, {path} is not the file that the run started with")
    return case
