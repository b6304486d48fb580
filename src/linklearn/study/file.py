"""Study files: reading and checking them, and writing them back with every default filled in."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pydantic
import tomli_w

from linklearn.core.errors import InputError, blamed_on, suggest
from linklearn.core.method import AbstractMethod
from linklearn.core.options import Options, Several, parse
from linklearn.core.task import AbstractTask
from linklearn.study.tasks import task_class


class _CommonKeys(Options):
    task: str
    seed: int = pydantic.Field(0, ge=0)
    seeds: int = pydantic.Field(1, ge=1, le=100_000)
    methods: Several[str] | None = None
    method: dict[str, dict[str, Any]] = pydantic.Field(default_factory=dict)


@dataclass(frozen=True)
class Study:
    """A prepared task, its methods by name, and the seeds to repeat them with.

    Attributes:
        source: The file's name for messages, or "study" for a dictionary.
    """

    source: str
    task_name: str
    task: AbstractTask
    methods: Mapping[str, AbstractMethod]
    seed: int
    seeds: int

    def to_toml(self, context: str | None = None) -> str:
        """A study file that gives the same result, whatever the defaults later become."""

        def dump(options: Options) -> dict[str, Any]:
            return options.model_dump(mode="json", exclude_none=True, context=context)

        uses = {kind: name for name, kind in self.task.method_table.items()}
        tables = {
            name: ({} if uses[type(method)] == name else {"use": uses[type(method)]}) | dump(method)
            for name, method in self.methods.items()
        }
        common = {"task": self.task_name, "seed": self.seed, "seeds": self.seeds}
        own = {"method": {name: table for name, table in tables.items() if table}}
        return tomli_w.dumps(common | {"methods": list(self.methods)} | dump(self.task) | own)


def read_study(
    study: str | PathLike[str] | Mapping[str, Any], source: str = "study", *, prepared: bool = True
) -> Study:
    """Reads a study file or dictionary, and the data that it names.

    Args:
        source: What messages call a dictionary.
        prepared: False leaves the data unread and its defaults unset, as where it lies elsewhere.
    """
    if isinstance(study, Mapping):
        with blamed_on(source):
            return _build(study, source, Path(), prepared)
    path = Path(study)
    with blamed_on(path):
        try:
            tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None
        except ValueError as error:
            raise InputError(f"not a TOML file in UTF-8: {error}") from None
        return _build(tables, str(path), path.parent, prepared)


def _build(tables: Mapping[str, Any], source: str, folder: Path, prepared: bool) -> Study:
    common = parse(_CommonKeys, {k: v for k, v in tables.items() if k in _CommonKeys.model_fields})
    kind = task_class(common.task.lower())
    own = {key: value for key, value in tables.items() if key not in _CommonKeys.model_fields}
    for key in own:
        if key not in kind.model_fields:
            known = [*_CommonKeys.model_fields, *kind.model_fields]
            raise InputError(f"{key}: unknown key; {suggest(str(key), known)}")
    task = parse(kind, own, folder=folder)

    # A table whose method is not listed is checked too, so that a misspelt name is caught.
    tuned = {name: _method(kind, name, table, folder) for name, table in common.method.items()}
    by_lower_case = {name.lower(): method for name, method in tuned.items()}
    names = common.methods
    if names is None:
        names = tuple(dict.fromkeys([*task.default_methods, *tuned]))
    if not names or len({name.lower() for name in names}) < len(names):
        raise InputError(f"methods: must list at least one and none twice, got {list(names)}")
    for name in names:
        if name.lower() not in {*by_lower_case, *kind.method_table}:
            hint = suggest(name, [*kind.method_table, *tuned])
            raise InputError(f"methods: unknown method {name!r}; {hint}")
    listed = {name.lower() for name in names}
    names = (*names, *(name for name in task.implied_methods if name not in listed))
    methods = {
        name: by_lower_case.get(name.lower()) or _method(kind, name, {}, folder) for name in names
    }
    if prepared:
        task = task.among(list(methods.values())).prepare()
        methods = {name: task.complete(method) for name, method in methods.items()}
    return Study(source, common.task.lower(), task, methods, common.seed, common.seeds)


def _method(
    kind: type[AbstractTask], name: str, table: Mapping[str, Any], folder: Path
) -> AbstractMethod:
    key, options = f"method.{name}", dict(table)
    if not re.fullmatch(r"[^\W_]([\w .+-]{0,62}[\w+-])?", name):
        raise InputError(
            f"{key}: a method's name is also its folder's, so it must start with a letter or digit "
            f"and go on with up to 63 of those, spaces or . _ + -, got {name!r}"
        )
    use = str(options.pop("use", name))
    if use.lower() not in kind.method_table:
        raise InputError(f"{key}: unknown method {use!r}; {suggest(use, kind.method_table)}")
    return parse(kind.method_table[use.lower()], options, key=key, folder=folder)
