"""The distinct pieces of work in a study, so that what a swept key does not affect is done once."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from linklearn.core.method import AbstractMethod, Role
from linklearn.core.scores import Point
from linklearn.core.task import Plan
from linklearn.study.file import Case, Study
from linklearn.study.fingerprints import fingerprint
from linklearn.study.sweep import labelled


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

    idle, scoring = task.idle_keys(method), task.scoring_keys(method)
    key = without(idle)
    if method.role is Role.LEARNED and task.rivals:
        rivals = sorted(fingerprint([type(one).__name__, one], case.files) for one in task.rivals)
        key += f"+{fingerprint(rivals, {})[:8]}"
    return key, without([*idle, *scoring]) if scoring else key


def without_rivals(job: str) -> str:
    """What stays of a job's name when a baseline is added to its study."""
    key, _, repeat = job.rpartition("-")
    return f"{key.partition('+')[0]}-{repeat}"


@cache
def own_version() -> str:
    return version("linklearn")
