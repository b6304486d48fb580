"""Validated, frozen options: the tables of a study file."""

import reprlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import pydantic
from pydantic_core import ErrorDetails, PydanticCustomError

from linklearn.core.errors import InputError, suggest


class Options(pydantic.BaseModel):
    """A frozen table of options that refuses unknown keys, NaN and infinity.

    A validator reports a broken rule by raising `InputError`; `parse` adds the key.
    """

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, Mapping) else ():
            if key not in cls.model_fields:
                raise unknown_key(key, suggest(str(key), cls.model_fields))
        return table


OptionsT = TypeVar("OptionsT", bound=Options)


def unknown_key(key: str, hint: str) -> PydanticCustomError:
    return PydanticCustomError("unknown_key", "unknown key; {hint}", {"key": key, "hint": hint})


def parse(kind: type[OptionsT], table: Any, *, key: str = "", folder: Path = Path()) -> OptionsT:
    """Validates `table`, found under `key` in a file whose paths are relative to `folder`."""
    try:
        return kind.model_validate(table, context=folder)
    except pydantic.ValidationError as error:
        raise InputError(_explain(error.errors()[0], key)) from None


def _explain(fault: ErrorDetails, key: str) -> str:
    path = [key, *(part for part in fault["loc"] if isinstance(part, str))]
    match fault["type"]:
        case "unknown_key":
            path.append(str(fault["ctx"]["key"]))
            rule = fault["msg"]
        case "missing":
            rule = "this key is required"
        case "value_error":
            rule = str(fault["ctx"]["error"])
        case kind:
            plain = {"tuple_type": "must be a list", "model_type": "must be a table"}
            rule = plain.get(kind, fault["msg"].replace("Input should", "must"))
            rule = rule.replace("Tuple should", "must").replace(" after validation", "")
            rule += f", got {reprlib.repr(fault['input'])}"
    return ": ".join(filter(None, [".".join(filter(None, path)), rule]))


def one_of(
    kinds: Mapping[str, type[Options]], *, by: str = "model", default: str | None = None
) -> pydantic.BeforeValidator:
    """Annotates a table whose key `by` chooses its class, as `model` does in `[channel]`.

    Args:
        default: Lets a table leave that key out. One that has a `path` is then a "file".
    """

    def choose(table: Any, info: pydantic.ValidationInfo) -> Any:
        if isinstance(table, Options):
            return table
        if default and isinstance(table, Mapping):
            table = {by: "file" if "path" in table else default, **table}
        if not isinstance(table, Mapping) or by not in table:
            raise InputError(f"must be a table with the key {by!r}; {suggest('', kinds)}")
        name = str(table[by]).lower()
        if name not in kinds:
            raise InputError(f"unknown {by} {table[by]!r}; {suggest(name, kinds)}")
        return kinds[name].model_validate({**table, by: name}, context=info.context)

    return pydantic.BeforeValidator(choose)


def _resolve(path: Path, info: pydantic.ValidationInfo) -> Path:
    return ((info.context or Path()) / path.expanduser()).resolve()


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, int | float | str) else value


def _as_range(values: tuple[float, ...]) -> tuple[float, float]:
    if len(values) not in (1, 2) or values[0] > values[-1]:
        raise InputError(f"must be one number or a range [low, high], got {list(values)}")
    return values[0], values[-1]


def _spell_path(path: Path, info: pydantic.SerializationInfo) -> str:
    return path.name if info.context == FOR_SHARING else str(path)


FOR_SHARING = "for sharing"
"""The serialisation context that leaves the user's folders out of paths."""

StudyPath = Annotated[
    Path, pydantic.AfterValidator(_resolve), pydantic.PlainSerializer(_spell_path)
]
"""A path that a study file gives relative to itself."""

ItemT = TypeVar("ItemT")

Several = Annotated[tuple[ItemT, ...], pydantic.BeforeValidator(_as_list)]
"""A list, of which a single item may be written bare."""

Range = Annotated[
    Several[ItemT],
    pydantic.AfterValidator(_as_range),
    pydantic.PlainSerializer(lambda ends: ends[0] if ends[0] == ends[-1] else list(ends)),
]
"""A number, or `[low, high]` to draw from. It is held as (low, high) either way."""


def _distinct(values: tuple[float, ...]) -> tuple[float, ...]:
    if not values or len(set(values)) < len(values):
        raise InputError(f"must list at least one value and none twice, got {list(values)}")
    return tuple(sorted(values))


Distinct = pydantic.AfterValidator(_distinct)
"""Annotates a list that holds at least one value and none twice. It comes back ascending."""

SnrList = Annotated[Several[Annotated[float, pydantic.Field(ge=-40, le=60)]], Distinct]
"""The SNRs of a study in dB, ascending. Single precision does not serve beyond these limits."""


def middle(snr_db: Sequence[float]) -> float:
    """The SNR that stands for a study's, where there can be only one."""
    return snr_db[len(snr_db) // 2]
