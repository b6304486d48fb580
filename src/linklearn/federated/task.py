"""The federated task: the keys of its study files, and its table of methods."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import ceil
from typing import Annotated, Any, ClassVar

import numpy as np
import pydantic

from linklearn.channels import Channel, ChannelFile, Grid, Noise, PathFile
from linklearn.channels.grid import Axes
from linklearn.core.errors import InputError, MethodSkipped, blamed_on, suggest
from linklearn.core.figures import Figure
from linklearn.core.findings import Findings
from linklearn.core.method import AbstractMethod
from linklearn.core.options import SnrList
from linklearn.core.scores import NMSE, Metric
from linklearn.core.splits import Samples
from linklearn.core.task import AbstractTask, Outcome, Plan
from linklearn.estimation import LearnedLmmse, Lista, Mlp, Pilots
from linklearn.estimation.trained import AbstractTrained
from linklearn.federated import figures, notes
from linklearn.federated.algorithms import FedAvg, FedProx, Scaffold
from linklearn.federated.clients import Clients
from linklearn.federated.evaluation import evaluate
from linklearn.federated.population import Population, held_bytes
from linklearn.federated.references import Central, Local, LocalLmmse, PooledLmmse
from linklearn.federated.rosters import AbstractRoster, Drawn, Recorded
from linklearn.federated.scoring import WORST
from linklearn.federated.setup import Setup
from linklearn.learning.training import Steps

ESTIMATORS: dict[str, type[AbstractTrained]] = {
    "mlp": Mlp,
    "lista": Lista,
    "learned-lmmse": LearnedLmmse,
}
UPLINK = Metric("uplink_bytes", "uplink", "bytes", lower_is_better=True, spelling=",.0f")
DOWNLINK = Metric("downlink_bytes", "downlink", "bytes", lower_is_better=True, spelling=",.0f")

_MOST_LOCAL_STEPS = 50


def _read_estimator(given: Any) -> AbstractTrained:
    """A name, or a table with the name under `use` and the estimator's options."""
    if isinstance(given, AbstractTrained):
        return given
    table = dict(given) if isinstance(given, Mapping) else {"use": given}
    if (name := str(table.pop("use", "")).lower()) not in ESTIMATORS:
        hint = suggest(name, ESTIMATORS)
        raise InputError(
            f"must name an estimator, or be a table that does so in `use`, got {given!r}; {hint}"
        )
    return ESTIMATORS[name].model_validate(table)


def _spell_estimator(estimator: AbstractTrained) -> dict[str, Any]:
    name = next(name for name, kind in ESTIMATORS.items() if isinstance(estimator, kind))
    return {"use": name} | estimator.model_dump(mode="json", exclude_none=True)


class FederatedTask(AbstractTask):
    """Clients train one channel estimator without sharing their channels.

    Attributes:
        estimator: One of the estimation task's trained methods.
        local_steps: Of each client in a round. By default enough for the rounds to add up to the
            estimator's `steps`, and at most 50.
        samples: For a channel model: `validation` and `test`, over all clients together.
    """

    method_table: ClassVar[Mapping[str, type[AbstractMethod]]] = {
        "local": Local,
        "local-lmmse": LocalLmmse,
        "pooled-lmmse": PooledLmmse,
        "fedavg": FedAvg,
        "fedprox": FedProx,
        "scaffold": Scaffold,
        "central": Central,
    }
    default_methods = ("local", "local-lmmse", "pooled-lmmse", "fedavg", "central")

    snr_db: SnrList = (0.0, 10.0, 20.0)
    rounds: Steps = 50
    local_steps: Steps | None = None
    estimator: Annotated[
        AbstractTrained,
        pydantic.BeforeValidator(_read_estimator),
        pydantic.PlainSerializer(_spell_estimator),
    ] = LearnedLmmse()
    clients: Clients = Clients()
    channel: Channel
    grid: Grid | None = None
    pilots: Pilots = Pilots()
    noise: Noise = Noise()
    samples: Samples = Samples()

    @pydantic.model_validator(mode="before")
    @classmethod
    def _lend_to_channel(cls, tables: Any) -> Any:
        """`[channel]` need not repeat a required key that `[clients]` gives."""
        clients, channel = tables.get("clients"), tables.get("channel", {})
        if not (isinstance(clients, Mapping) and isinstance(channel, Mapping)):
            return tables
        lent: dict[str, Any] = {}
        if files := clients.get("files"):
            lent = {"model": "file", "path": files[0] if isinstance(files, list | tuple) else files}
        elif str(channel.get("model")).lower()[1:] in {f"dl-{letter}" for letter in "abcde"}:
            vary = clients.get("vary")
            if isinstance(vary, Mapping) and "delay_spread_ns" in vary:
                lent = {"delay_spread_ns": vary["delay_spread_ns"]}
        return {**tables, "channel": {**lent, **channel}} if lent else tables

    @cached_property
    def roster(self) -> AbstractRoster:
        if self.samples.train:
            raise InputError("samples.train: each client has its own, so set clients.samples")
        if not isinstance(self.channel, ChannelFile | PathFile):
            if self.clients.files:
                raise InputError(
                    f"channel.model: must be 'file' with clients.files, got {self.channel.model!r}"
                )
            return Drawn.of(self.clients, self.channel, self.grid, self.samples)
        if self.samples != Samples():
            raise InputError("samples: each client splits its own rows, so leave [samples] out")
        return Recorded.of(self.clients, self.channel, self.grid)

    @cached_property
    def setup(self) -> Setup:
        roster = self.roster
        return self.setup_for(roster.axes, roster.sizes[:, 0], roster.power, roster.stationary)

    def setup_for(self, axes: Axes, counts: np.ndarray, power: float, stationary: bool) -> Setup:
        """For clients with these numbers of training samples."""
        with blamed_on("pilots", "."):
            layout = self.pilots.on(axes)
        estimator = self.estimator.completed(layout, int(counts.sum()))
        try:
            estimator.plan(layout)
        except MethodSkipped as reason:
            raise InputError(f"estimator: cannot run here: {reason}") from None
        enough = ceil((estimator.steps or 1) / self.rounds)
        return Setup(
            layout,
            self.noise,
            self.snr_db,
            estimator,
            counts,
            self.clients.cohort_size(len(counts)),
            self.clients.dropout,
            self.rounds,
            self.local_steps or min(enough, _MOST_LOCAL_STEPS),
            stationary,
            power,
        )

    def population(self, seed: int) -> Population:
        """The last one is kept, since every method asks for it."""
        if seed not in self._populations:
            self._populations.clear()
            self._populations[seed] = self.roster.population(seed)
        return self._populations[seed]

    @property
    def title(self) -> str:
        count, roster = self.setup.num_clients, self.roster
        clients = f"{count:,} client{'s' * (count > 1)}"
        return f"Federated estimation by {clients} on {roster.description}: {roster.axes}"

    @property
    def metrics(self) -> Sequence[Metric]:
        return NMSE, WORST, UPLINK, DOWNLINK

    def prepare(self) -> "FederatedTask":
        roster, setup = self.roster, self.setup
        held_bytes(roster.sizes, roster.axes)
        clients = roster.clients if isinstance(roster, Drawn) else self.clients
        filled: dict[str, Any] = {
            "estimator": setup.estimator,
            "local_steps": setup.local_steps,
            "clients": clients.model_copy(
                update={"count": setup.num_clients, "per_round": setup.per_round}
            ),
        }
        if isinstance(roster, Drawn):
            _, validation, test = roster.sizes.sum(axis=0).tolist()
            filled["samples"] = Samples(validation=validation, test=test)
        return self.model_copy(update=filled)

    def complete(self, method: Any) -> AbstractMethod:
        return method.completed(self.setup)

    def plan(self, method: Any) -> Plan:
        plan = method.plan(self.setup)
        channels = held_bytes(self.roster.sizes, self.roster.axes)
        return replace(plan, memory_bytes=plan.memory_bytes + channels, sized_in="estimator")

    def evaluate(self, method: Any, seed: int) -> Outcome:
        return evaluate(method, self.setup, self.population(seed), seed)

    def figures(self, findings: Findings) -> Sequence[Figure]:
        return figures.describe(findings, self.snr_db)

    def notes(self, findings: Findings) -> Sequence[str]:
        return notes.set_up(self.setup, self.roster)

    def remarks(self, findings: Findings) -> Sequence[str]:
        return [*self.roster.remarks, *notes.remarks(findings, self.snr_db)]

    @cached_property
    def _populations(self) -> dict[int, Population]:
        return {}
