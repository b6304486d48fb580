"""The federated methods: FedAvg, FedProx and SCAFFOLD."""

from dataclasses import asdict
from itertools import chain
from typing import Self, get_args

import numpy as np
import pydantic

from linklearn.core.errors import MethodFailed
from linklearn.core.method import Role
from linklearn.core.scores import NMSE, Curve
from linklearn.core.task import Plan
from linklearn.estimation.trained import AbstractTrainedFilter
from linklearn.federated.client import Client, client_seed
from linklearn.federated.messages import Fault, Traffic, size_bytes
from linklearn.federated.method import AbstractFederated, Federation, Fitted, planned
from linklearn.federated.rules import Rules
from linklearn.federated.server import Server, describe_faults
from linklearn.federated.setup import Setup, finished
from linklearn.federated.simulation import drift, run_rounds
from linklearn.federated.trainer import packed

_CHECKS = 20
_SGD_RATE = 0.1
_DIVERGED_DB = 3


class FedAvg(Rules, AbstractFederated):
    """Clients train from the server's weights, and it averages their changes by sample count."""

    role = Role.LEARNED
    knows = "the clients' updates and mean spectra, but none of their channels"

    def completed(self, setup: Setup) -> Self:
        adam_rate, adaptive = setup.estimator.learning_rate, self.optimiser == "adam"
        everyone = setup.per_round == setup.num_clients
        server = self.server or ("average" if everyone else "momentum")
        return self._filled(
            rounds=setup.rounds,
            local_steps=setup.local_steps,
            learning_rate=(adam_rate if adaptive else _SGD_RATE) / (1 + (server == "momentum")),
            keep_moments=adaptive and everyone,
            server=server,
            server_rate=adam_rate if server == "adam" else 1.0,
        )

    def plan(self, setup: Setup) -> Plan:
        """The bytes are those of a training in which no client drops out."""
        parameters, updates = setup.num_parameters, (self.rounds or 0) * setup.per_round
        summaries = setup.num_clients * size_bytes(setup.summary(None))
        uplink = summaries + updates * size_bytes(self.blank_reply(parameters))
        downlink = summaries + updates * 4 * parameters * (1 + self.controlled)
        vectors = min(updates, setup.num_clients) * (self.controlled + 2 * bool(self.keep_moments))
        memory_bytes = 4 * parameters * (vectors + 8)
        return Plan(parameters, int(setup.counts.sum()), memory_bytes, planned(uplink, downlink))

    def convene(self, federation: Federation) -> tuple[AbstractTrainedFilter, Server, list[Client]]:
        """The untrained filter, and those who will train it."""
        setup, seed, traffic = federation.setup, federation.seed, Traffic()
        filter = setup.untrained(federation.exchange(federation.summaries, traffic), seed)
        trainer = setup.trainer(filter, federation.train.pool, self.optimiser)
        clients = [
            Client(self, trainer, federation.train.rows(client), client_seed(seed, client))
            for client in range(setup.num_clients)
        ]
        server = Server(self, packed(filter.weights), setup.shares, setup.per_round, seed, traffic)
        return filter, server, clients

    def fit(self, federation: Federation) -> Fitted:
        """Keeps the last round's weights, as a deployed server does. Validation only watches."""
        assert self.rounds
        setup, validation = federation.setup, federation.validation
        filter, server, clients = self.convene(federation)
        checks = np.unique(np.linspace(0, self.rounds, _CHECKS + 1).round().astype(int))
        rounds = run_rounds(server, clients, self.rounds, setup.dropout, federation.seed)
        nmse_db, traffic, curves = [], [], []
        for done in chain([0], rounds):
            if done in checks:
                errors = validation.errors(finished(filter, server.weights))
                nmse_db.append(validation.nmse_db(errors))
                traffic.append(asdict(server.traffic))
            if done == self.rounds // 2 and len(clients) > 1:
                curves.append(Curve("drift", "local_step", *drift(server, clients, done)))
        if not server.num_used:
            raise MethodFailed(describe_faults(server.faults, self.rounds * setup.per_round))
        if not nmse_db[-1].mean() < nmse_db[0].mean() + _DIVERGED_DB:
            raise MethodFailed("training diverged; lower learning_rate or server_rate")

        for snr_db, values in zip(setup.snr_db, np.transpose(nmse_db), strict=True):
            curves.append(Curve(NMSE.name, "round", checks, values, {"snr_db": snr_db}))
        for name in traffic[0]:
            curves.append(Curve(name, "round", checks, np.array([each[name] for each in traffic])))
        replies = np.array([server.num_used, *(server.faults[each] for each in get_args(Fault))])
        return Fitted(
            finished(filter, server.weights), server.traffic, curves, {"replies": replies}
        )


class FedProx(FedAvg):
    """FedAvg, with (μ/2) · ‖weights − the server's‖² added to each client's loss."""

    mu: float = pydantic.Field(0.1, ge=0)

    @property
    def pull(self) -> float:
        return self.mu


class Scaffold(FedAvg):
    """FedAvg, with each step moved from the client's mean direction to that of all clients.

    Those means are the control variates. They travel both ways, which doubles the bytes.
    """

    controlled = True
