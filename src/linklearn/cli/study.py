"""The commands that run, size up and write out studies."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from linklearn.study.file import Study

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.")]
OutFolder = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The result folder. By default a new one under results/."),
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


def run(study: StudyFile, out: OutFolder = None, overwrite: Overwrite = False) -> None:
    """Run a study, and print its table and verdict."""
    from linklearn.study.file import read_study

    run_and_print(read_study(study), study.stem, out, overwrite)


def plan(study: StudyFile) -> None:
    """Show what a study needs, without training."""
    from linklearn.report.terminal import print_plan
    from linklearn.study.file import read_study
    from linklearn.study.plan import plan_study

    prepared = read_study(study)
    print_plan(prepared, plan_study(prepared))


def run_and_print(study: "Study", name: str, out: Path | None, overwrite: bool) -> None:
    """Exits with status 1 if a method failed."""
    from linklearn import api
    from linklearn.report.terminal import print_result, progress_bars
    from linklearn.study.folder import fresh_folder

    out = out or (Path("results", name) if overwrite else fresh_folder(name))
    with progress_bars():
        result = api.run(study, out, overwrite=overwrite)
    print_result(result)
    print(f"Report: {out / 'report.html'}")
    if result.verdict.failed:
        raise typer.Exit(1)


COMMANDS = (demo, new, run, plan)
