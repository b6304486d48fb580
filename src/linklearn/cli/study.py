"""The commands that run, size up and write out studies."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from linklearn.core.errors import InputError

if TYPE_CHECKING:
    from linklearn.study.file import Study

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.")]
OutFolder = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The result folder, or one to resume. By default a new one under results/.",
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result.")]


def demo(out: OutFolder = None, overwrite: Overwrite = False) -> None:
    """Run a first study, in under a minute."""
    from linklearn.study.packaged import packaged_path

    run(packaged_path("demo"), out, overwrite)


def new(
    name: Annotated[str | None, typer.Argument(help="The packaged study to write out.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default NAME.toml.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
) -> None:
    """List the packaged studies, or write one out to edit."""
    from linklearn.study.packaged import packaged_studies, write_packaged

    if name is None:
        for known, summary in packaged_studies().items():
            print(f"{known:<20}{summary}")
    else:
        path = write_packaged(name, out, overwrite=overwrite)
        print(f"Wrote {path}. Run it with: linklearn run {path}")


def run(
    study: StudyFile,
    out: OutFolder = None,
    overwrite: Overwrite = False,
    update: Annotated[
        bool, typer.Option("--update", help="Replace an earlier result, but reuse unchanged jobs.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Run on N Dask workers on this machine.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on an existing Dask cluster.")
    ] = None,
) -> None:
    """Run or resume a study, and print its table and verdict."""
    from linklearn.study.file import read_study

    if overwrite and update:
        raise InputError("--overwrite, --update: give one of them, not both")
    dask = _client(workers, scheduler)
    run_and_print(read_study(study), study.stem, out, overwrite, update, dask)


def plan(study: StudyFile) -> None:
    """Show what a study needs, without training."""
    from linklearn.report.terminal import print_plan
    from linklearn.study.file import read_study
    from linklearn.study.plan import plan_study

    prepared = read_study(study)
    print_plan(prepared, plan_study(prepared))


def report(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")]) -> None:
    """Rebuild the report and figures of a result folder."""
    from linklearn.api import rebuild_report
    from linklearn.report.terminal import print_result

    print_result(rebuild_report(folder))
    print(f"Report: {folder / 'report.html'}")


def run_and_print(
    study: "Study",
    name: str,
    out: Path | None,
    overwrite: bool,
    update: bool = False,
    dask: AbstractContextManager[Any] | None = None,
) -> None:
    """Exits with status 1 if a job failed, and with 130 on Ctrl-C."""
    from linklearn import api
    from linklearn.report.terminal import print_result, progress_bars
    from linklearn.study.folder import fresh_folder

    out = out or (Path("results", name) if overwrite or update else fresh_folder(name))
    try:
        with dask or nullcontext() as client, progress_bars():
            result = api.run(study, out, overwrite=overwrite, update=update, client=client)
    except KeyboardInterrupt:
        _stop(out)
    print_result(result)
    if result.num_reused:
        print(f"Reused {result.num_reused:,} of {result.num_jobs:,} jobs from an earlier run.")
    print(f"Report: {out / 'report.html'}")
    if result.verdict.failed:
        raise typer.Exit(1)


def _client(workers: int | None, scheduler: str | None) -> AbstractContextManager[Any] | None:
    if workers is None and scheduler is None:
        return None
    if workers is not None and scheduler is not None:
        raise InputError("--workers, --scheduler: give one of them, not both")
    from linklearn.study.cluster import connected, local_cluster

    return connected(str(scheduler)) if workers is None else local_cluster(workers)


def _stop(out: Path) -> NoReturn:
    advice = f" Finished jobs are kept: resume with --out {out}" if out.exists() else ""
    print(f"Stopped.{advice}", file=sys.stderr, flush=True)
    os._exit(130)  # an ordinary exit would wait for the jobs that are running in threads


COMMANDS = (demo, new, run, plan, report)
