"""The commands that look into files and models, and write models out for other programs.

The tables name functions instead of holding them, so that a command imports only what it runs.
"""

from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from linklearn.core.errors import InputError

_FILE_DESCRIBER = "linklearn.modulation.files:describe_file"

_MODEL_DESCRIBERS = {"modulation": "linklearn.modulation.audit:describe_modem"}
"""By task: from a model to sentences, beyond its size and cost."""

_WRITERS = {
    "modulation": {
        ".csv": "linklearn.modulation.files:write_csv",
        ".mat": "linklearn.modulation.files:write_mat",
    },
}
"""By task and suffix: `write(model, path, *, replace)`. A task's first is its default."""


def inspect(
    file: Annotated[Path, typer.Argument(help="A file of points, or a model's folder.")],
) -> None:
    """Show what a constellation or model holds, and what looks wrong in it."""
    if not file.is_dir():
        print(*resolve_name(_FILE_DESCRIBER)(file), sep="\n")
        return
    from linklearn.api import load
    from linklearn.learning.files import ModelFile

    task, model = ModelFile.read(file).task, load(file)
    print(
        f"A model of the {task} task, with {model.num_parameters:,} fitted parameters and "
        f"{model.flops:,} FLOPs a sample."
    )
    if task in _MODEL_DESCRIBERS:
        print(*resolve_name(_MODEL_DESCRIBERS[task])(model), sep="\n")


def export(
    model: Annotated[Path, typer.Argument(help="A model's folder, such as RESULT/models/NAME.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Its suffix gives the format. By default NAME.csv."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
) -> None:
    """Write a model's points as a CSV or MATLAB file."""
    from linklearn.api import load
    from linklearn.learning.files import ModelFile

    task = ModelFile.read(model).task
    if not (writers := _WRITERS.get(task)):
        raise InputError(f"{model}: models of the {task} task have no format to export to")
    out = out or Path(model.resolve().name + next(iter(writers)))
    if (writer := writers.get(out.suffix.lower())) is None:
        raise InputError(f"--out: must end in {' or '.join(writers)}, got {str(out)!r}")
    resolve_name(writer)(load(model), out, replace=overwrite)
    print(f"Wrote {out}.")


COMMANDS = (inspect, export)
