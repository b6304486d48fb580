"""One set of tables for all the cases of a study, as its result folder keeps them."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from linklearn.study.sweep import Sweep, combinations, path_of


def resolved_tables(filled: Sequence[Mapping[str, Any]], sweep: Sweep) -> dict[str, Any]:
    """What all cases have in common, and the sweep.

    A default that follows a swept key is left out, so that it follows that key again.

    Args:
        filled: The tables of each case with every default filled in, in the sweep's order.
    """
    tables = reduce(_shared, filled, dict(filled[0]))
    if not sweep:
        return tables
    values: dict[str, dict[str, Any]] = {key: {} for key in sweep}
    for case, combination in zip(filled, combinations(sweep), strict=True):
        for key, value in combination.items():
            read = reduce(lambda table, part: table.get(part, {}), path_of(key, case), case)
            values[key].setdefault(repr(value), _respelt(value, read))
    return tables | {"sweep": {key: list(own.values()) for key, own in values.items()}}


def _shared(one: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    shared = {}
    for key, value in one.items():
        if isinstance(value, Mapping) and isinstance(other.get(key), Mapping):
            shared[key] = _shared(value, other[key])
        elif value == other.get(key):
            shared[key] = value
    return shared


def _respelt(given: Any, read: Any) -> Any:
    """The given value with its texts as they were read, which makes a path absolute."""
    if isinstance(given, Mapping) and isinstance(read, Mapping):
        return {key: _respelt(value, read.get(key)) for key, value in given.items()}
    return read if isinstance(given, str) and isinstance(read, str) else given
