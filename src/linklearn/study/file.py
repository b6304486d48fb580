"""Study files: reading and checking them, and the cases that a sweep makes of one."""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import pydantic
import tomli_w

from linklearn.core.errors import InputError, blamed_on, suggest
from linklearn.core.method import AbstractMethod
from linklearn.core.options import Options, Several, parse
from linklearn.core.scores import Point
from linklearn.core.task import AbstractTask
from linklearn.core.threads import one_blas_thread
from linklearn.study import sweep as sweeps
from linklearn.study.fingerprints import file_digest, named_files
from linklearn.study.resolved import resolved_tables
from linklearn.study.tasks import task_class

MAX_JOBS = 1_000_000


def _as_table(given: Any) -> Any:
    """An object in place of a method's table is the user's own method."""
    return given if isinstance(given, Mapping | str | int | float | list) else {"use": given}


class _CommonKeys(Options):
    task: str
    seed: int = pydantic.Field(0, ge=0)
    seeds: int = pydantic.Field(1, ge=1, le=100_000)
    methods: Several[str] | None = None
    method: dict[str, Annotated[dict[str, Any], pydantic.BeforeValidator(_as_table)]] = (
        pydantic.Field(default_factory=dict)
    )
    sweep: dict[str, Any] = pydantic.Field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    """A prepared task and its methods by name, at one combination of the swept values.

    Attributes:
        setting: The swept values by key, as they stand in the results.
        tables: A study of this case alone, from which a worker prepares its own.
        files: The digest of each data file that the case names, as it was when it was read.
    """

    setting: Point
    tables: Mapping[str, Any]
    task: AbstractTask
    methods: Mapping[str, AbstractMethod]
    files: Mapping[Path, str]

    def filled(self, context: str | None) -> dict[str, Any]:
        """The case's tables with every default filled in."""
        uses = {kind: name for name, kind in self.task.method_table.items()}
        tables = {
            name: ({} if uses.get(type(method), name) == name else {"use": uses[type(method)]})
            | _dump(method, context)
            for name, method in self.methods.items()
        }
        own = {"method": {name: table for name, table in tables.items() if table}}
        return {"methods": list(self.methods)} | _dump(self.task, context) | own


@dataclass(frozen=True)
class Study:
    """Cases, and the seeds to repeat them with. Without a sweep there is one case.

    Attributes:
        source: The file's name for messages, or "study" for a dictionary.
        folder: What the paths in its tables are relative to.
    """

    source: str
    folder: Path
    task_name: str
    seed: int
    seeds: int
    sweep: sweeps.Sweep
    cases: Sequence[Case]

    @property
    def task(self) -> AbstractTask:
        """That of the first case."""
        return self.cases[0].task

    @property
    def methods(self) -> Mapping[str, AbstractMethod]:
        """Those of the first case."""
        return self.cases[0].methods

    @property
    def title(self) -> str:
        titles = {case.task.title for case in self.cases}
        title = titles.pop() if len(titles) == 1 else f"The {self.task_name} task"
        return f"{title}, along {' and '.join(self.sweep)}" if self.sweep else title

    def to_toml(self, context: str | None = None) -> str:
        """A study file that gives the same result, whatever the defaults later become."""
        common = {"task": self.task_name, "seed": self.seed, "seeds": self.seeds}
        filled = [case.filled(context) for case in self.cases]
        return tomli_w.dumps(common | resolved_tables(filled, self.sweep))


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
            return build_study(study, source, Path.cwd(), prepared)
    path = Path(study)
    with blamed_on(path):
        try:
            tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None
        except ValueError as error:
            raise InputError(f"not a TOML file in UTF-8: {error}") from None
        return build_study(tables, str(path), path.parent.absolute(), prepared)


@one_blas_thread()
def build_study(
    tables: Mapping[str, Any], source: str, folder: Path, prepared: bool = True
) -> Study:
    common = _common_keys(tables)
    kind, sweep = task_class(common.task.lower()), sweeps.read_sweep(common.sweep)
    combinations = sweeps.combinations(sweep)
    fixed = {key: value for key, value in tables.items() if key != "sweep"}
    builder, cases = _CaseBuilder(kind, folder, prepared), []
    for values in combinations:
        setting = {key: sweeps.cell(value) for key, value in values.items()}
        with blamed_on(blame_for(setting)):
            cases.append(builder.build(sweeps.applied(fixed, values), setting))
        if (jobs := len(combinations) * len(cases[-1].methods) * common.seeds) > MAX_JOBS:
            raise InputError(
                f"seeds: times the methods and the sweep's combinations, it may make "
                f"{MAX_JOBS:,} jobs, got {jobs:,}"
            )
    if prepared and len(mains := {case.task.metrics[0].name for case in cases}) > 1:
        raise InputError(f"sweep: must keep to one main metric, got {' and '.join(sorted(mains))}")
    return Study(source, folder, common.task.lower(), common.seed, common.seeds, sweep, cases)


def blame_for(setting: Point) -> str:
    return sweeps.labelled("sweep", setting) if setting else ""


def _common_keys(tables: Mapping[str, Any]) -> _CommonKeys:
    # Without this, a misspelt `task` would be reported as missing.
    for key in () if "task" in tables else tables:
        if (hint := suggest(str(key), ["task"])).startswith("did you mean"):
            raise InputError(f"{key}: unknown key; {hint}")
    return parse(_CommonKeys, {k: v for k, v in tables.items() if k in _CommonKeys.model_fields})


class _CaseBuilder:
    """Cases share each table that they have in common, and so open its file only once."""

    def __init__(self, kind: type[AbstractTask], folder: Path, prepared: bool) -> None:
        self._kind, self._folder, self._prepared = kind, folder, prepared
        self._parsed: dict[tuple[str, str], Options] = {}
        self._digest: Callable[[Path], str] = cache(file_digest)

    def build(self, tables: Mapping[str, Any], setting: Point) -> Case:
        task = self._task(tables)
        methods = self._methods(task, _common_keys(tables))
        for key in setting:
            path = sweeps.path_of(key, tables)
            if path[0] == "method" and path[1].lower() not in map(str.lower, methods):
                raise InputError(f"methods: must list {path[1]!r} to sweep it, got {list(methods)}")
        plain = {k: _dump(v) if isinstance(v, Options) else v for k, v in tables.items()}
        if not self._prepared:
            return Case(setting, plain, task, methods, {})
        task = task.among(list(methods.values())).prepare()
        methods = {name: task.complete(method) for name, method in methods.items()}
        files = {path: self._digest(path) for path in named_files([task, *methods.values()])}
        return Case(setting, plain, task, methods, files)

    def _task(self, tables: Mapping[str, Any]) -> AbstractTask:
        own = {key: value for key, value in tables.items() if key not in _CommonKeys.model_fields}
        for key in own:
            if key not in self._kind.model_fields:
                known = [*_CommonKeys.model_fields, *self._kind.model_fields]
                raise InputError(f"{key}: unknown key; {suggest(str(key), known)}")
        shared = {key: self._parsed.get((key, repr(value)), value) for key, value in own.items()}
        task = parse(self._kind, shared, folder=self._folder)
        for key, value in own.items():
            if isinstance(table := getattr(task, key), Options):
                self._parsed[key, repr(value)] = table
        return task

    def _methods(self, task: AbstractTask, common: _CommonKeys) -> dict[str, AbstractMethod]:
        # A table whose method is not listed is checked too, so that a misspelt name is caught.
        tuned = {name: self._method(name, table) for name, table in common.method.items()}
        by_lower_case = {name.lower(): method for name, method in tuned.items()}
        if len(by_lower_case) < len(tuned):
            raise InputError(f"method: names must differ in more than case, got {list(tuned)}")
        names = common.methods
        if names is None:
            usual = task.default_methods
            names = (*usual, *(name for name in tuned if name.lower() not in usual))
        listed = {name.lower() for name in names}
        if not names or len(listed) < len(names):
            raise InputError(f"methods: must list at least one and none twice, got {list(names)}")
        for name in names:
            if name.lower() not in {*by_lower_case, *task.method_table}:
                hint = suggest(name, [*task.method_table, *tuned])
                raise InputError(f"methods: unknown method {name!r}; {hint}")
        names = (*names, *(name for name in task.implied_methods if name not in listed))
        return {name: by_lower_case.get(name.lower()) or self._method(name, {}) for name in names}

    def _method(self, name: str, table: Mapping[str, Any]) -> AbstractMethod:
        key, options, known = f"method.{name}", dict(table), self._kind.method_table
        if not re.fullmatch(r"[^\W_]([\w .+-]{0,62}[\w+-])?", name):
            raise InputError(
                f"{key}: a method's name is also its folder's, so it must start with a letter or "
                f"digit and go on with up to 63 of those, spaces or . _ + -, got {name!r}"
            )
        use = options.pop("use", name)
        if not isinstance(use, str) or ":" in use:
            return self._kind.own_method(table, key, self._folder)
        if use.lower() not in known:
            raise InputError(f"{key}: unknown method {use!r}; {suggest(use, known)}")
        return parse(known[use.lower()], options, key=key, folder=self._folder)


def _dump(options: Options, context: str | None = None) -> dict[str, Any]:
    return options.model_dump(mode="json", exclude_none=True, context=context)
