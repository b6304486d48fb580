"""The Python interface: `run` joins a study to its report; `load` and `export` hand models over."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from linklearn.report.page import ShownResult, write_report
from linklearn.study.exports import read_summary, write_result
from linklearn.study.file import Study, read_study
from linklearn.study.folder import ResultFolder, drafted, locked
from linklearn.study.handover import export, load
from linklearn.study.plan import plan_study
from linklearn.study.result import Result, Summary
from linklearn.study.runner import run_study

__all__ = ["export", "load", "rebuild_report", "run"]


def run(
    study: str | PathLike[str] | Mapping[str, Any] | Study,
    out: str | PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    update: bool = False,
    client: Any = None,
) -> Result:
    """Fits every method of a study, scores all on the same unseen data, and gives the verdict.

    A job that fails does not stop the others. `result.verdict.failed` lists it with its cause.

    Args:
        study: A study file, or its tables as a dictionary. Paths in a dictionary are relative to
            the working directory.
        out: The result folder. Without it nothing is written. If it holds a part of this study,
            only the rest is run.
        overwrite: Replace an earlier result at `out`, and run every job anew.
        update: Replace an earlier result at `out`, but reuse its jobs that have not changed.
        client: A Dask client to run the jobs on. By default they run in this process.

    Raises:
        InputError: On bad input, with nothing written. Also if the disk is full or the scheduler
            is lost, with the finished jobs kept.
    """
    study = study if isinstance(study, Study) else read_study(study)
    plan = plan_study(study)
    if out is None:
        return ShownResult(**vars(run_study(study, plan, client=client)))
    folder = ResultFolder(Path(out), study.task_name)
    with folder.held_for(plan.jobs, "overwrite" if overwrite else "update" if update else "resume"):
        result = run_study(study, plan, folder, client)
        with folder.publishing() as draft:
            write_result(result, folder, draft)
            write_report(result, draft)
    return ShownResult(**vars(result))


def rebuild_report(folder: Path) -> Summary:
    """Draws the report and the figures of a result folder again, without its study's data."""
    read_summary(folder)  # refuses any other folder before a lock is put there
    with locked(folder), drafted(folder) as draft:
        write_report(summary := read_summary(folder), draft)
    return summary
