"""Where finished jobs are kept, by name."""

from dataclasses import replace
from typing import Any, Protocol

from linklearn.core.errors import InputError
from linklearn.core.task import Outcome
from linklearn.study import records


class RunStopped(InputError):
    """The disk or the cluster gave way. Finished jobs are kept, so the run can be resumed."""


class Store(Protocol):
    def __contains__(self, job: object) -> bool: ...

    def keep(self, job: str, outcome: Outcome | bytes) -> None:
        """Takes an outcome, or its record from a worker."""

    def outcome(self, job: str) -> Outcome:
        """Without its model."""

    def model(self, job: str) -> Any: ...


class MemoryStore:
    """For a run without a result folder."""

    def __init__(self) -> None:
        self._jobs: dict[str, Outcome | bytes] = {}

    def __contains__(self, job: object) -> bool:
        return job in self._jobs

    def keep(self, job: str, outcome: Outcome | bytes) -> None:
        self._jobs[job] = outcome

    def outcome(self, job: str) -> Outcome:
        kept = self._jobs[job]
        return records.decode(kept) if isinstance(kept, bytes) else replace(kept, model=None)

    def model(self, job: str) -> Any:
        kept = self._jobs[job]
        return records.model_of(kept) if isinstance(kept, bytes) else kept.model
