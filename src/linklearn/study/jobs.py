"""A job fits and scores one variant with one seed. This code runs it, here or on a worker."""

import traceback
from collections import defaultdict
from collections.abc import Callable, Container, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from linklearn.core.errors import InputError, MethodFailed, MethodSkipped
from linklearn.core.seeds import derive_seed
from linklearn.core.task import Outcome
from linklearn.study.file import Case, Study
from linklearn.study.variants import Variant


@dataclass(frozen=True)
class Failure:
    """Why a job gave no outcome. `trace` is the traceback of an error that nobody foresaw."""

    cause: str
    is_bad_input: bool = False
    trace: str = ""

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, MethodFailed | MethodSkipped | InputError):
            return cls(str(error), isinstance(error, InputError))
        cause = traceback.format_exception_only(error)[0].strip().partition("\n")[0]
        return cls(cause, trace="".join(traceback.format_exception(error)))


@dataclass(frozen=True)
class Batch:
    """The jobs of one seed that share a fit. Most batches are a single job."""

    variants: Sequence[Variant]
    master_seed: int
    repeat: int

    @property
    def jobs(self) -> list[str]:
        return [variant.job(self.repeat) for variant in self.variants]

    def run(self) -> list[Outcome | Failure]:
        work = [(variant.case, variant.name) for variant in self.variants]
        return run_jobs(work, self.master_seed, self.repeat)


Finished = Generator[tuple[Batch, Sequence[Outcome | bytes | Failure]], None, None]
"""Batches as they end, with an outcome, its record or a failure for each of their jobs."""


def batches(study: Study, variants: Sequence[Variant], done: Container[str]) -> Iterator[Batch]:
    """The jobs that are still to run, each once. Seeds follow each other to share compiled code."""
    by_fit: dict[str, dict[str, Variant]] = defaultdict(dict)
    for variant in variants:
        by_fit[variant.fit_key].setdefault(variant.key, variant)
    for alike in by_fit.values():
        for repeat in range(study.seeds):
            if left := [each for each in alike.values() if each.job(repeat) not in done]:
                yield Batch(left, study.seed, repeat)


def as_they_end(
    pending: Iterable[Batch],
    submit: Callable[[Batch], Future[Any]],
    window: int,
    check: Callable[[], None] = lambda: None,
) -> Generator[tuple[Batch, Future[Any]], None, None]:
    """Keeps `window` batches in flight, so that memory does not grow with their number.

    Args:
        check: Called each second of waiting. It raises if the futures will never end.
    """
    waiting = iter(pending)
    flying: dict[Future[Any], Batch] = {}
    ended: SimpleQueue[Future[Any]] = SimpleQueue()
    try:
        while True:
            for batch in islice(waiting, window - len(flying)):
                flying[future := submit(batch)] = batch
                future.add_done_callback(ended.put)
            if not flying:
                return
            try:
                future = ended.get(timeout=1)
            except Empty:
                check()
            else:
                yield flying.pop(future), future
    finally:
        for future in flying:
            future.cancel()


def run_jobs(
    work: Sequence[tuple[Case, str]], master_seed: int, repeat: int
) -> list[Outcome | Failure]:
    """Runs methods, each given by its case and its name, that have the same fit."""
    seed, (first, name) = derive_seed(master_seed, repeat), work[0]
    try:
        fitted = first.task.fit(first.methods[name], seed)
    except Exception as error:
        return [Failure.of(error)] * len(work)
    return [_scored(case, name, fitted, seed, repeat) for case, name in work]


def _scored(case: Case, name: str, fitted: Any, seed: int, repeat: int) -> Outcome | Failure:
    try:
        outcome = case.task.score(case.methods[name], fitted, seed)
    except Exception as error:
        return Failure.of(error)
    if not all(np.isfinite(score.totals).all() for score in [*outcome.test, *outcome.validation]):
        return Failure("it diverged: its scores are not finite")
    return replace(outcome, model=None, exhibits={}) if repeat else outcome
