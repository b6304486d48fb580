"""`linklearn apply`: a saved model on a user's file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from linklearn.core.errors import InputError, blamed_on
from linklearn.io.arrays import read_array
from linklearn.io.outputs import new_array
from linklearn.study.handover import kind_of, load

_OUTPUT_NAMES = {"modem": "labels", "network-policy": "actions", "table-policy": "actions"}


@dataclass(frozen=True)
class Inputs:
    """A file and how to read it. `ChannelFile` describes the fields."""

    path: Path
    variable: str | None = None
    imaginary: str | None = None
    axes: Sequence[str] | None = None
    noise_variance: float | None = None


def apply_model(folder: Path, inputs: Inputs, out: Path, *, overwrite: bool) -> list[str]:
    """Writes the model's outputs, and says what was done."""
    if out.resolve() == inputs.path.resolve():
        raise InputError(f"--out: must not be the file that is read, got {out}")
    model = load(folder)
    if (kind := kind_of(model)) == "estimator":
        from linklearn.estimation.application import estimate_file

        return estimate_file(model, **vars(inputs), out=out, overwrite=overwrite)
    if inputs.imaginary or inputs.axes:
        raise InputError(f"--imaginary, --axes: are for channel estimators, got a {kind}")
    if (inputs.noise_variance is None) == (kind == "modem"):
        rule = "needs it" if kind == "modem" else "does not take it"
        raise InputError(f"--noise-variance: a {kind} {rule}, got {inputs.noise_variance}")
    values = read_array(inputs.path, inputs.variable)
    with blamed_on(inputs.path):
        results = model(values, inputs.noise_variance) if kind == "modem" else model(values)
    name = _OUTPUT_NAMES.get(kind, "estimates" if kind == "recoverer" else "powers")
    with new_array(out, name, results.shape, results.dtype, replace=overwrite) as array:
        array[...] = results
    return [f"Wrote {out}: {name} with the shape {results.shape}."]
