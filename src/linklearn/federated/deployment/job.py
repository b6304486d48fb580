"""What a deployment trains, and the letters in which its server and sites talk."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from linklearn.channels import ChannelFile
from linklearn.core.errors import InputError, suggest
from linklearn.core.method import AbstractMethod
from linklearn.core.options import FOR_SHARING, Options, parse
from linklearn.core.seeds import derive_seed
from linklearn.core.task import AbstractTask
from linklearn.federated.algorithms import FedAvg
from linklearn.federated.messages import Message
from linklearn.federated.task import FederatedTask


@dataclass(frozen=True)
class Letter:
    """A header that can be written as JSON, and the arrays whose bytes are counted."""

    header: Mapping[str, Any] = field(default_factory=dict)
    arrays: Message = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """One federated method of a study whose files lie at the sites, and have not been read."""

    task: FederatedTask
    name: str
    method: FedAvg
    seed: int

    @classmethod
    def of(
        cls, task: AbstractTask, methods: Mapping[str, AbstractMethod], name: str | None, seed: int
    ) -> Self:
        """Without a `name`, the first federated method. It gets the simulator's first seed."""
        if not isinstance(task, FederatedTask):
            raise InputError("task: must be 'federated' for a deployment")
        if not task.clients.files or not isinstance(task.channel, ChannelFile):
            raise InputError("clients.files: must name each site's file of channels")
        known = {key.lower(): each for key, each in methods.items() if isinstance(each, FedAvg)}
        if not known:
            raise InputError(f"methods: must list fedavg, fedprox or scaffold, got {list(methods)}")
        if (name := (name or next(iter(known))).lower()) not in known:
            raise InputError(f"--method: cannot deploy {name!r}; {suggest(name, known)}")
        job = cls(task, name, known[name], derive_seed(seed, 0))
        if len(set(job.sites)) < len(job.sites):
            raise InputError(f"clients.files: sites need different names, got {job.sites}")
        task.clients.cohort_size(len(job.sites))
        return job

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> Self:
        method: Any = parse(FederatedTask.method_table[table["use"]], table["method"])
        return cls(parse(FederatedTask, table["task"]), table["name"], method, table["seed"])

    def to_table(self) -> dict[str, Any]:
        """It names the sites' files, but no folder."""

        def dump(options: Options) -> dict[str, Any]:
            return options.model_dump(mode="json", exclude_none=True, context=FOR_SHARING)

        uses = {kind: use for use, kind in FederatedTask.method_table.items()}
        tables = {"task": dump(self.task), "method": dump(self.method)}
        return tables | {"use": uses[type(self.method)], "name": self.name, "seed": self.seed}

    @property
    def sites(self) -> list[str]:
        return [path.name for path in self.task.clients.files or ()]
