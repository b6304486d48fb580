"""The user's own Python code, named as "module:Class" or given as an object."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from importlib import import_module
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Annotated, Any, Self

import pydantic

from linklearn.core.errors import InputError
from linklearn.core.options import Options


@dataclass(frozen=True, eq=False)
class Code:
    """Nothing tells whether code has changed, so a job that holds any is never reused.

    Attributes:
        name: As a study file gives it. An object's is a description, which no file can give.
    """

    name: str
    target: Any

    @property
    def is_maker(self) -> bool:
        return isinstance(self.target, type | FunctionType | partial)


def _loaded(given: Any, info: pydantic.ValidationInfo) -> Code:
    if isinstance(given, Code):
        return given
    if isinstance(given, int | float | list | Mapping | None):
        raise InputError(f'must be a name such as "module:Class", got {given!r}')
    if not isinstance(given, str):
        kind = getattr(given, "__name__", type(given).__name__)
        return Code(f"{kind} (a Python object)", given)
    module, _, attribute = given.partition(":")
    if not all(word.isidentifier() for word in f"{module}.{attribute}".split(".")):
        raise InputError(f'must be a name such as "module:Class", got {given!r}')
    try:
        found = _module(module, info.context or Path.cwd())
        return Code(given, reduce(getattr, attribute.split("."), found))
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise InputError(f"cannot import {given!r}: {type(error).__name__}: {error}") from None


def _module(name: str, folder: Path) -> ModuleType:
    """A file beside the study is read afresh, so that an edit counts in a running notebook too."""
    path = folder.joinpath(*name.split(".")).with_suffix(".py")
    sys.path.insert(0, str(folder))
    try:
        if not path.is_file():
            return import_module(name)
        module = sys.modules[f"own_code.{name}"] = ModuleType(f"own_code.{name}")
        module.__file__, module.__package__ = str(path), name.rpartition(".")[0]
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
        return module
    finally:
        sys.path.remove(str(folder))


class OwnCode(Options):
    """A table that names code. Keys that it does not know are the arguments of that code.

    Attributes:
        use: A class or function, which is called, or an object that is ready. A module is looked
            for beside the study file first.
    """

    use: Annotated[
        Code, pydantic.PlainValidator(_loaded), pydantic.PlainSerializer(lambda code: code.name)
    ]
    arguments: dict[str, Any] = pydantic.Field(default_factory=dict)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        """In place of refusing them, gathers them."""
        if not isinstance(table, Mapping):
            return table
        known = {key: value for key, value in table.items() if key in cls.model_fields}
        others = {key: value for key, value in table.items() if key not in known}
        return known | {"arguments": {**known.get("arguments", {}), **others}}

    @pydantic.model_validator(mode="after")
    def _check_arguments(self) -> Self:
        if self.arguments and not self.use.is_maker:
            raise InputError(f"{self.use.name} is ready, and takes no {', '.join(self.arguments)}")
        try:
            if self.arguments:
                inspect.signature(self.use.target).bind_partial(**self.arguments)
        except TypeError as error:
            raise InputError(f"{self.use.name} {error}") from None
        return self

    def built(self, **offered: Any) -> Any:
        """The object. A class or function also gets those of `offered` that it names."""
        if not self.use.is_maker:
            return self.use.target
        return self.use.target(**named_by(self.use.target, offered) | self.arguments)


def named_by(function: Callable[..., Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments that `function` asks for by name."""
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in offered.items() if name in parameters}
