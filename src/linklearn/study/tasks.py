"""The tasks by name. Each is imported only when a study asks for it."""

from pkgutil import resolve_name

from linklearn.core.errors import InputError, suggest
from linklearn.core.task import AbstractTask

TASKS = {
    "estimation": "linklearn.estimation.task:EstimationTask",
    "federated": "linklearn.federated.task:FederatedTask",
    "sparse": "linklearn.sparse.task:SparseTask",
    "modulation": "linklearn.modulation.task:ModulationTask",
    "control": "linklearn.control.task:ControlTask",
    "allocation": "linklearn.allocation.task:AllocationTask",
}


def task_class(name: str) -> type[AbstractTask]:
    if name not in TASKS:
        raise InputError(f"task: unknown task {name!r}; {suggest(name, TASKS)}")
    return resolve_name(TASKS[name])
