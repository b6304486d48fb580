"""Names for work, which change whenever anything changes that could alter its outcome."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from linklearn.core.errors import InputError
from linklearn.core.options import Options


def fingerprint(value: Any, files: Mapping[Path, str], without: Collection[str] = ()) -> str:
    """A digest of options and plain values. A file counts by its content, and not by its path.

    Any other object gives a new digest each time, since nothing tells whether it has changed.

    Args:
        files: The digest of each file that `value` names.
        without: Dotted keys of `value` to leave out.
    """

    def plain(part: Any, prefix: str) -> Any:
        if (table := _table(part)) is not None:
            kept = (key for key in table if f"{prefix}{key}" not in without)
            return {str(key): plain(table[key], f"{prefix}{key}.") for key in kept}
        if isinstance(part, list | tuple):
            return [plain(item, prefix) for item in part]
        if isinstance(part, Path):
            return files[part]
        if isinstance(part, np.generic | np.ndarray):
            return plain(part.tolist(), prefix)
        if isinstance(part, float) and part.is_integer():
            return int(part)  # a default may be written 10 where a file gives 10.0
        return part if isinstance(part, str | int | float | None) else uuid4().hex

    text = json.dumps(plain(value, ""), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def named_files(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif (table := _table(value)) is not None:
        yield from named_files(list(table.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from named_files(item)


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def _table(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Options):
        return {key: getattr(value, key) for key in type(value).model_fields}
    return value if isinstance(value, Mapping) else None
