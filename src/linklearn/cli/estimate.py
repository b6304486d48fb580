"""The estimation study on a channel file, with no study file."""

from pathlib import Path
from typing import Annotated, Any

import typer

from linklearn.cli.study import OutFolder, Overwrite, run_and_print


def _text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def estimate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Complex channels.")],
    variable: Annotated[str | None, _text("NAME", "The array, if there are several.")] = None,
    axes: Annotated[str | None, _text("LIST", "Such as sample,subcarrier,antenna.")] = None,
    group: Annotated[str | None, _text("NAME", "Labels of positions or runs to split by.")] = None,
    subcarriers: Annotated[str | None, _text("NAME", "Uneven subcarrier indices.")] = None,
    order: Annotated[str, _text("ORDER", "Of the subcarriers: ascending or fft.")] = "ascending",
    unused: Annotated[str | None, _text("BINS", "Such as 0-5,127, or none.")] = None,
    array: Annotated[str | None, _text("ROWS,COLUMNS", "A planar array.")] = None,
    every: Annotated[
        int | None, _text("N", "Pilot spacing in subcarriers: 4 if they are many.")
    ] = None,
    snr_db: Annotated[str, _text("LIST", "The SNRs to score at.")] = "0,10,20",
    methods: Annotated[str | None, _text("LIST", "Such as ls,lmmse,learned-lmmse.")] = None,
    out: OutFolder = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare learned and classical estimators on a file of channels."""
    from linklearn.study.from_file import estimation_study

    def items(text: str | None) -> list[str] | None:
        return None if text is None else [item.strip() for item in text.split(",")]

    channel = {
        "path": file,
        "variable": variable,
        "axes": items(axes),
        "group": group,
        "subcarriers": subcarriers,
        "order": order,
        "unused": unused,
        "array": items(array),
    }
    study = estimation_study(channel, every, {"snr_db": items(snr_db), "methods": items(methods)})
    run_and_print(study, file.stem, out, overwrite)


COMMANDS = (estimate,)
