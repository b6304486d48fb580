"""The `[sweep]` table: dotted keys of a study, each with the values that it takes in turn."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from os import PathLike, fspath
from typing import Any

import numpy as np

from linklearn.core.errors import InputError
from linklearn.core.scores import Point

MAX_SETTINGS = 10_000

Sweep = Mapping[str, Sequence[Any]]

_FIXED = {
    "task": "write one study for each task",
    "metric": "write one study for each main metric",
    "methods": "list them all in one study",
    "seed": "set seeds = N to repeat the study",
    "seeds": "set seeds = N to repeat the study",
    "sweep": "a sweep cannot hold another",
    "method": 'name one option, as in "method.mlp.hidden"',
}
_UNITS = {
    "_db": "dB",
    "_ns": "ns",
    "_m_s": "m/s",
    "_khz": "kHz",
    "_ghz": "GHz",
    "_deg": "degrees",
}
_WORDS = {"snr_db": "SNR (dB)", "samples.train": "training samples"}


def read_sweep(table: Mapping[str, Any]) -> Sweep:
    sweep = {}
    for key, values in _flattened(table):
        if (head := key.partition(".")[0]) in _FIXED and (head != "method" or key == head):
            raise InputError(f"sweep.{key}: cannot be swept; {_FIXED[head]}")
        if not isinstance(values, list) or not values:
            raise InputError(f"sweep.{key}: must be a list of values, got {reprlib.repr(values)}")
        if key in sweep or len({cell(value) for value in values}) < len(values):
            raise InputError(f"sweep.{key}: must list no value twice, got {reprlib.repr(values)}")
        if key == "snr_db" and any(isinstance(value, list) for value in values):
            raise InputError(f"sweep.{key}: must list single SNRs, got {reprlib.repr(values)}")
        sweep[key] = values
    if (count := prod(map(len, sweep.values()))) > MAX_SETTINGS:
        raise InputError(f"sweep: may have {MAX_SETTINGS:,} combinations, got {count:,}")
    return sweep


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads a dotted key without quotes as tables within tables."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", _as_toml(value)


def _as_toml(value: Any) -> Any:
    """A dictionary may hold arrays, ranges and paths."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [_as_toml(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _as_toml(item) for key, item in value.items()}
    return fspath(value) if isinstance(value, PathLike) else value


def combinations(sweep: Sweep) -> list[dict[str, Any]]:
    """The last key changes fastest. Without keys there is one combination, which is empty."""
    return [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]


def applied(tables: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `tables` with each dotted key set. A whole table goes in before its own keys."""
    changed = dict(tables)
    for key in sorted(values, key=lambda key: key.count(".")):
        *outer, last = path_of(key, changed)
        table = changed
        for part in outer:
            if not isinstance(inner := table.get(part, {}), Mapping):
                raise InputError(f"{part}: must be a table to hold {key!r}, got {inner!r}")
            table[part] = dict(inner)
            table = table[part]
        table[last] = values[key]
    return changed


def path_of(key: str, tables: Mapping[str, Any]) -> list[str]:
    """The parts of a dotted key. A method's name may hold dots, and have any letter case."""
    for name in sorted(tables.get("method", ()), key=len, reverse=True):
        if f"{key}.".lower().startswith(head := f"method.{name}.".lower()):
            return ["method", name, *filter(None, key[len(head) :].split("."))]
    return key.split(".")


def cell(value: Any) -> float | str:
    """A swept value as it stands in a column of the results."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(str(cell(item)) for item in value)}]"
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{key} = {cell(item)}' for key, item in value.items())}}}"
    return value if isinstance(value, int | float) else str(value)


def spell(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"


def describe_point(point: Point) -> str:
    """`{"snr_db": 10}` reads "10 dB SNR"."""
    return ", ".join(
        f"{spell(value)} dB SNR" if column == "snr_db" else f"{column} = {spell(value)}"
        for column, value in point.items()
    )


def in_words(key: str) -> str:
    """For an axis: "channel.delay_spread_ns" reads "channel delay spread (ns)"."""
    ending = next(filter(key.endswith, _UNITS), "")
    words = key.removeprefix("method.").removesuffix(ending).replace(".", " ").replace("_", " ")
    return _WORDS.get(key, f"{words} ({_UNITS[ending]})" if ending else words)


def labelled(name: str, setting: Point) -> str:
    return f"{name} at {describe_point(setting)}" if setting else name


def common_part(settings: Sequence[Point], sweep: Sweep) -> Point:
    """The swept values that tell these settings from the others: all of them have these."""
    return {
        key: value
        for key, value in settings[0].items()
        if len(sweep[key]) > 1 and all(setting[key] == value for setting in settings)
    }
