"""A finished job as bytes, in which form it leaves a worker and lies in the result folder.

A record is a NumPy `.npz` archive without pickles. Its checksums reveal a damaged one.
"""

import json
import zipfile
from dataclasses import asdict
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from linklearn.core.findings import Cost
from linklearn.core.scores import Curve, Score
from linklearn.core.task import Outcome
from linklearn.learning.files import ModelFile, NotStorable, save_model

_EXHIBIT, _MODEL = "exhibit.", "model."


def encode(outcome: Outcome, task: str) -> bytes:
    # One array for all scores and curves, since each member of the archive costs time.
    pairs: list[np.ndarray] = [np.empty((2, 0))]

    def entry(each: Score | Curve, *rows: np.ndarray) -> dict[str, Any]:
        pairs.append(np.array(rows, float))
        return {"metric": each.metric, "point": dict(each.point), "length": len(rows[0])}

    try:
        model, notes = _model_files(outcome.model, task), list(outcome.notes)
    except NotStorable as reason:
        model, notes = {}, [*outcome.notes, f"No model is saved: {reason}."]
    index = {
        "test": [entry(each, each.totals, each.weights) for each in outcome.test],
        "validation": [entry(each, each.totals, each.weights) for each in outcome.validation],
        "curves": [entry(c, c.steps, c.values) | {"axis": c.axis} for c in outcome.curves],
        "cost": asdict(outcome.cost),
        "notes": notes,
    }
    arrays: dict[str, Any] = {
        "index": np.frombuffer(json.dumps(index, default=np.generic.item).encode(), np.uint8),
        "numbers": np.concatenate(pairs, axis=1),
    }
    arrays |= {_EXHIBIT + name: np.asarray(array) for name, array in outcome.exhibits.items()}
    arrays |= model
    np.savez(record := BytesIO(), **arrays)
    return record.getvalue()


def _model_files(model: Any, task: str) -> dict[str, np.ndarray]:
    if model is None:
        return {}
    with TemporaryDirectory() as scratch:
        save_model(model, folder := Path(scratch, "model"), task)
        return {_MODEL + file.name: np.fromfile(file, np.uint8) for file in folder.iterdir()}


def decode(record: bytes) -> Outcome:
    """The outcome without its model."""
    archive = np.load(BytesIO(record), allow_pickle=False)
    index, numbers = json.loads(archive["index"].tobytes()), archive["numbers"]
    lengths = [each["length"] for part in ("test", "validation", "curves") for each in index[part]]
    pairs = iter(np.split(numbers, np.cumsum(lengths), axis=1))

    def scores(entries: list[dict[str, Any]]) -> list[Score]:
        read = zip(entries, pairs, strict=False)
        return [Score(each["metric"], pair[0], pair[1], each["point"]) for each, pair in read]

    return Outcome(
        test=scores(index["test"]),
        validation=scores(index["validation"]),
        curves=[
            Curve(each["metric"], each["axis"], pair[0], pair[1], each["point"])
            for each, pair in zip(index["curves"], pairs, strict=False)
        ],
        cost=Cost(**index["cost"]),
        exhibits=_members(archive, _EXHIBIT),
        notes=index["notes"],
    )


def unpack_model(record: bytes, folder: Path) -> bool:
    """Writes the record's model into the new `folder`, if it has one."""
    files = _members(np.load(BytesIO(record), allow_pickle=False), _MODEL)
    for name, content in files.items():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / Path(name).name).write_bytes(content.tobytes())
    return bool(files)


def model_of(record: bytes) -> Any:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        return ModelFile.read(folder).build() if unpack_model(record, folder) else None


def is_whole(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "index.npy" in archive.namelist() and archive.testzip() is None
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile):
        return False


def _members(archive: Any, prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): archive[name] for name in archive if name.startswith(prefix)}
