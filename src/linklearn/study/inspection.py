"""What `linklearn inspect` prints: it tells channels, constellations and models apart."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from linklearn.core.errors import InputError
from linklearn.io.arrays import open_arrays
from linklearn.study.handover import kind_of, load

_DESCRIBERS = {
    "modem": "linklearn.modulation.audit:describe_modem",
    "estimator": "linklearn.estimation.application:describe_estimator",
}
"""By kind of model: from it to sentences, beyond its size and cost."""

_MAX_POINT_COLUMNS = 3  # a label and two coordinates
_MAX_POINTS_BYTES = 1_000_000


def describe(paths: Sequence[Path], options: Mapping[str, Any]) -> list[str]:
    """Any of `options`, which are keys of `[channel]`, marks the files as channels."""
    if len(paths) == 1 and paths[0].is_dir():
        return _describe_model(paths[0])
    if len(paths) == 1 and not any(options.values()) and _may_hold_points(paths[0]):
        from linklearn.modulation.files import describe_file

        return describe_file(paths[0])
    from linklearn.channels.survey import survey

    return survey({"path": paths, **options})


def _describe_model(folder: Path) -> list[str]:
    model = load(folder)
    flops = f" and {model.flops:,} FLOPs a sample" if model.flops is not None else ""
    size = f"A model ({kind_of(model)}) with {model.num_parameters:,} fitted parameters{flops}."
    describer = _DESCRIBERS.get(kind_of(model))
    return [size, *(resolve_name(describer)(model) if describer else ())]


def _may_hold_points(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size > _MAX_POINTS_BYTES:
        return False
    try:
        shapes = [each.lengths for each in open_arrays(path).variables.values()]
    except InputError:
        return True  # a table of points may hold labels that are not numbers
    return all(len(s) < 2 or (len(s) == 2 and min(s) <= _MAX_POINT_COLUMNS) for s in shapes)
