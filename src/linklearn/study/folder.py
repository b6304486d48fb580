"""The result folder. It appears whole or not at all, and never in place of a user's files."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from linklearn.core.errors import InputError
from linklearn.io.atomic import require_free, staged
from linklearn.learning.files import save_model
from linklearn.study.result import Result
from linklearn.study.scoresheet import Scoresheet

FORMAT_VERSION = 1
_INDEX = Path("scores", "index.json")
_ENTRIES = {
    *("report.html", "results.csv", "curves.csv", "study.toml", "verdict.json"),
    *("scores", "figures", "models"),
}


def fresh_folder(name: str) -> Path:
    """`results/NAME`, or the first of `results/NAME-2`, `-3` and so on that does not exist."""
    paths = (Path("results", name if run == 1 else f"{name}-{run}") for run in count(1))
    return next(path for path in paths if not path.exists())


@contextmanager
def result_folder(out: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yields an empty draft, which becomes `out` if the block ends well."""
    earlier = (out / _INDEX).is_file()
    if not earlier:
        try:
            require_free(out)
        except InputError:
            raise InputError(
                f"{out}: exists and is not a linklearn result; give a new or empty folder"
            ) from None
    elif not overwrite:
        require_free(out)
    with staged(out.resolve(), replace=earlier) as draft:
        draft.mkdir()
        yield draft
        if earlier:
            _keep_additions(out, draft)


def _keep_additions(earlier: Path, draft: Path) -> None:
    """Carries over what the user has put beside an earlier result."""
    shutil.copytree(
        earlier,
        draft,
        symlinks=True,
        dirs_exist_ok=True,
        ignore=lambda folder, _: _ENTRIES if Path(folder) == earlier else (),
    )


def write_result(result: Result, folder: Path) -> None:
    """Writes everything but the report and its figures."""
    result.table.to_csv(folder / "results.csv", index=False)
    result.curves.to_csv(folder / "curves.csv", index=False)
    (folder / "study.toml").write_text(result.study.to_toml(), encoding="utf-8")
    _write_json(folder / "verdict.json", asdict(result.verdict))
    for name, model in result.models.items():
        save_model(model, folder / "models" / name, result.study.task_name)

    (folder / "scores").mkdir()
    index = {
        "format_version": FORMAT_VERSION,
        "title": result.title,
        "metrics": [asdict(metric) for metric in result.metrics],
        "methods": {
            name: _write_sheet(sheet, folder / "scores" / f"{name}.safetensors")
            for name, sheet in result.sheets.items()
        },
        "figures": [figure.model_dump(mode="json") for figure in result.figures],
        "remarks": result.remarks,
        "notes": result.notes,
    }
    _write_json(folder / _INDEX, index)


def _write_sheet(sheet: Scoresheet, path: Path) -> dict[str, Any]:
    """Writes a method's arrays to `path`, and returns the index entry that describes them."""
    arrays = {f"exhibit.{name}": array for name, array in sheet.outcomes[0].exhibits.items()}
    entry: dict[str, Any] = {"role": sheet.role, "knows": sheet.knows}
    for split, by_key in {"test": sheet.test, "validation": sheet.validation}.items():
        entry[split] = [{"metric": metric, "point": dict(point)} for metric, point in by_key]
        for number, by_seed in enumerate(by_key.values()):
            arrays[f"{split}.{number}"] = np.array([[s.totals, s.weights] for s in by_seed], float)
    entry["seeds"] = []
    for repeat, outcome in enumerate(sheet.outcomes):
        curves = [{"metric": c.metric, "axis": c.axis, "point": c.point} for c in outcome.curves]
        entry["seeds"].append(asdict(outcome.cost) | {"curves": curves, "notes": outcome.notes})
        for number, curve in enumerate(outcome.curves):
            arrays[f"curve.{repeat}.{number}"] = np.array([curve.steps, curve.values], float)
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    path.write_bytes(safetensors.numpy.save(contiguous))
    return entry


def _write_json(path: Path, content: Any) -> None:
    text = json.dumps(content, indent=1, ensure_ascii=False, default=np.generic.item)
    path.write_text(text, encoding="utf-8")
