"""The estimation study on a channel file, with no study file."""

import re
from pathlib import Path
from typing import Annotated

import typer

from linklearn.cli import channel_options as keys
from linklearn.cli.channel_options import items, text
from linklearn.cli.study import OutFolder, Overwrite, run_and_print


def estimate(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Channels. Each file is a group.")
    ],
    variable: keys.Variable = None,
    imaginary: keys.Imaginary = None,
    axes: keys.Axes = None,
    fft_size: keys.FftSize = None,
    group: keys.Group = None,
    subcarriers: keys.Subcarriers = None,
    order: keys.Order = None,
    unused: keys.Unused = None,
    array: Annotated[str | None, text("ROWS,COLUMNS", "A planar array.")] = None,
    every: Annotated[
        int | None, text("N", "Pilot spacing in subcarriers: 4 if they are many.")
    ] = None,
    snr_db: Annotated[str, text("LIST", "The SNRs to score at.")] = "0,10,20",
    methods: Annotated[str | None, text("LIST", "Such as ls,lmmse,learned-lmmse.")] = None,
    out: OutFolder = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare learned and classical estimators on files of channels."""
    from linklearn.study.from_file import estimation_study

    channel = {
        "path": files,
        "variable": variable,
        "imaginary": imaginary,
        "axes": items(axes),
        "fft_size": fft_size,
        "group": group,
        "subcarriers": subcarriers,
        "order": order,
        "unused": unused,
        "array": items(array),
    }
    study = estimation_study(channel, every, {"snr_db": items(snr_db), "methods": items(methods)})
    run_and_print(study, re.sub(r"[][*?]", "", files[0].stem) or "channels", out, overwrite)


COMMANDS = (estimate,)
