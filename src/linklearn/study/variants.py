"""The distinct pieces of work in a study, so that what a swept key does not affect is done once."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any, Protocol, runtime_checkable

from linklearn.core.method import AbstractMethod, Role
from linklearn.core.scores import Point
from linklearn.core.task import AbstractTask, Outcome, Plan
from linklearn.study.file import Case, Study
from linklearn.study.fingerprints import fingerprint
from linklearn.study.sweep import labelled


@runtime_checkable
class Staged(Protocol):
    """A task that can score one fit in several cases. `evaluate` is `fit` followed by `score`."""

    def idle_keys(self, method: Any) -> Collection[str]:
        """The task's dotted keys that change nothing in this method's outcome."""

    def scoring_keys(self, method: Any) -> Collection[str]:
        """The task's dotted keys that change nothing in this method's fit."""

    def fit(self, method: Any, seed: int) -> Any: ...

    def score(self, method: Any, fitted: Any, seed: int) -> Outcome: ...


@dataclass(frozen=True, eq=False)
class Variant:
    """A method in all the cases that give it the same outcome. Each seed makes one job of it.

    Attributes:
        case: The first of those cases.
        setting: The swept values that it depends on.
        key, fit_key: The fingerprints of its outcome and of its fit.
    """

    name: str
    case: Case
    setting: Point
    plan: Plan
    key: str
    fit_key: str

    @property
    def method(self) -> AbstractMethod:
        return self.case.methods[self.name]

    @property
    def label(self) -> str:
        return labelled(self.name, self.setting)

    def job(self, repeat: int) -> str:
        return f"{self.key}-{repeat}"


def keys_of(study: Study, case: Case, name: str) -> tuple[str, str]:
    """The fingerprints of a method's outcome and of its fit."""
    task, method = case.task, case.methods[name]
    work = [own_version(), study.task_name, study.seed, type(method).__name__, method]

    def without(keys: Collection[str]) -> str:
        return fingerprint([*work, fingerprint(task, case.files, keys)], case.files)

    idle = task.idle_keys(method) if isinstance(task, Staged) else ()
    key = without(idle)
    if method.role is Role.LEARNED and (rivals := sorted(_rivals(task, case))):
        key += f"+{fingerprint(rivals, {})[:8]}"
    return key, without([*idle, *task.scoring_keys(method)]) if isinstance(task, Staged) else key


def without_rivals(job: str) -> str:
    """What stays of a job's name when a baseline is added to its study."""
    key, _, repeat = job.rpartition("-")
    return f"{key.partition('+')[0]}-{repeat}"


def _rivals(task: AbstractTask, case: Case) -> Iterator[str]:
    """A task that holds on to methods in `among` measures the learned ones against them."""
    for held in (task.__pydantic_private__ or {}).values():
        for each in held if isinstance(held, tuple | list) else ():
            if isinstance(each, AbstractMethod):
                yield fingerprint([type(each).__name__, each], case.files)


@cache
def own_version() -> str:
    return version("linklearn")
