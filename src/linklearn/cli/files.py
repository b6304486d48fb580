"""The commands that look into files and models, and put models to use elsewhere."""

from pathlib import Path
from typing import Annotated

import typer

from linklearn.cli import channel_options as keys
from linklearn.cli.channel_options import items, text

ModelFolder = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model's folder, such as RESULT/models/NAME.")
]
Replace = Annotated[bool, typer.Option("--overwrite", help="Replace that file.")]


def inspect(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Channels, points or a model's folder.")
    ],
    variable: keys.Variable = None,
    imaginary: keys.Imaginary = None,
    axes: keys.Axes = None,
    fft_size: keys.FftSize = None,
    group: keys.Group = None,
    subcarriers: keys.Subcarriers = None,
    order: keys.Order = None,
    unused: keys.Unused = None,
) -> None:
    """Show what a channel file, constellation or model holds, and what looks wrong in it."""
    from linklearn.study.inspection import describe

    options = {
        "variable": variable,
        "imaginary": imaginary,
        "axes": items(axes),
        "fft_size": fft_size,
        "group": group,
        "subcarriers": subcarriers,
        "order": order,
        "unused": unused,
    }
    print(*describe(files, options), sep="\n")


def apply(
    model: ModelFolder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The model's inputs.")],
    variable: keys.Variable = None,
    imaginary: keys.Imaginary = None,
    axes: keys.Axes = None,
    noise_variance: Annotated[
        float | None, text("VALUE", "In the file's units. An estimator can measure it.")
    ] = None,
    out: Annotated[
        Path | None, text("FILE", "A .npy or .mat file. By default FILE-NAME.npy.")
    ] = None,
    overwrite: Replace = False,
) -> None:
    """Use a model on a file, and write what it gives."""
    from linklearn.study.application import Inputs, apply_model

    out = out or Path(f"{file.stem}-{model.resolve().name}.npy")
    inputs = Inputs(file, variable, imaginary, items(axes), noise_variance)
    print(*apply_model(model, inputs, out, overwrite=overwrite), sep="\n")


def export(
    model: ModelFolder,
    out: Annotated[
        Path | None, text("FILE", "Its suffix gives the format: .onnx, .csv or .mat.")
    ] = None,
    overwrite: Replace = False,
) -> None:
    """Write a model as ONNX, or its points or Q-table as a table."""
    from linklearn.study.handover import export

    print(export(model, out, overwrite=overwrite))


COMMANDS = (inspect, apply, export)
