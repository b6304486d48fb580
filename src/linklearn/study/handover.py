"""Saved models: opening them, and writing them out for other programs.

The tables name functions instead of holding them, so that a command imports only what it runs.
"""

from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from linklearn.core.errors import InputError, blamed_on
from linklearn.core.model import STORED, AbstractModel
from linklearn.io.atomic import require_free, staged
from linklearn.learning.files import ModelFile
from linklearn.study.tasks import task_class

_TABLES = {
    "modem": {
        ".csv": "linklearn.modulation.files:write_csv",
        ".mat": "linklearn.modulation.files:write_mat",
    },
    "table-policy": {".csv": "linklearn.rl.portable:write_table_policy"},
}
"""By kind of model and suffix: `write(model, path, *, replace)`. The first is the default."""

_PORTABLE = {
    "estimator": "linklearn.estimation.portable:portable",
    "recoverer": "linklearn.sparse.portable:portable",
    "modem": "linklearn.modulation.portable:portable",
    "graph-net": "linklearn.allocation.portable:portable",
    "network-policy": "linklearn.rl.portable:portable",
}
"""By kind of model: from it to the `Portable` that ONNX is made of."""


def load(folder: str | PathLike[str]) -> Any:
    """Opens a saved model, such as `"results/uwb/models/lmmse"`. No code is read from it."""
    file = ModelFile.read(Path(folder))
    task_class(file.task)  # importing the task makes its model classes known
    return file.build()


def kind_of(model: AbstractModel) -> str:
    return next((kind for kind, cls in STORED.items() if cls is type(model)), type(model).__name__)


def export(
    model: AbstractModel | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    overwrite: bool = False,
) -> str:
    """Writes a model, or the one in a folder, and says what was written.

    An ONNX file is kept only if it runs in onnxruntime and agrees with the model.

    Args:
        out: Its suffix gives the format. By default it is named after the model's folder.
    """
    folder = None if isinstance(model, AbstractModel) else Path(model)
    model = model if isinstance(model, AbstractModel) else load(model)
    kind = kind_of(model)
    suffixes = [*_TABLES.get(kind, ()), *[".onnx"] * (kind in _PORTABLE)]
    if not suffixes:
        raise InputError(
            f"{folder or 'model'}: {kind} is a fixed algorithm, and has no weights to export"
        )
    path = Path(out or (folder.resolve().name if folder else kind) + suffixes[0])
    if (suffix := path.suffix.lower()) not in suffixes:
        raise InputError(f"--out: must end in {' or '.join(suffixes)}, got {str(path)!r}")
    if suffix != ".onnx":
        resolve_name(_TABLES[kind][suffix])(model, path, replace=overwrite)
        return f"Wrote {path}."
    if not overwrite:
        require_free(path)
    with blamed_on(folder):
        graph, summary = resolve_name(_PORTABLE[kind])(model).exported()
    with staged(path, replace=overwrite) as draft:
        draft.write_bytes(graph)
    return f"Wrote {path}.\n{summary}"
