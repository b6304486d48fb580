"""The ranges and sizes that solvers and learners accept."""

from collections.abc import Sequence

from linklearn.core.errors import InputError, suggest
from linklearn.core.units import format_bytes

DEFAULT_DISCOUNT = 0.99
MAX_BYTES = 4_000_000_000
MAX_REWARD = 1e100


def require_share(name: str, value: float, *, positive: bool = False) -> float:
    """Refuses a value outside [0, 1], or outside (0, 1] if it must be `positive`."""
    if not 0 <= value <= 1 or (positive and value == 0):
        rule = "above 0 and at most 1" if positive else "from 0 to 1"
        raise InputError(f"{name}: must be {rule}, got {value:g}")
    return float(value)


def require_room(what: str, num_bytes: float, remedy: str) -> None:
    if num_bytes > MAX_BYTES:
        raise InputError(
            f"{what} would take {format_bytes(num_bytes)}, and the limit is "
            f"{format_bytes(MAX_BYTES)}; {remedy}"
        )


def require_choice(name: str, value: str, choices: Sequence[str]) -> int:
    """The position of `value` among `choices`."""
    if value.lower() not in choices:
        raise InputError(f"{name}: unknown {name} {value!r}; {suggest(value, choices)}")
    return choices.index(value.lower())
