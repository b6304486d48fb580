"""The contract of a federated method, what it is given to fit on, and what it gives back."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from linklearn.core.method import AbstractMethod
from linklearn.core.scores import Curve
from linklearn.core.seeds import derive_seed
from linklearn.core.task import Plan
from linklearn.estimation.filters import AbstractFilter
from linklearn.estimation.method import Training
from linklearn.federated.messages import Message, Traffic, pooled, size_bytes
from linklearn.federated.population import Part
from linklearn.federated.scoring import HeldOut
from linklearn.federated.setup import Channels, Setup


@dataclass(frozen=True)
class Federation:
    """The clients of one seed. It holds no test data."""

    setup: Setup
    train: Part
    validation: HeldOut
    seed: int

    def training(self, channels: Channels) -> Training:
        """A fit of the estimation task on some of the channels."""
        unseen = self.setup.data(self.validation.part.channels, derive_seed(self.seed, "finish"))
        return Training(self.setup.data(channels), unseen, self.setup.snr_db, self.seed)

    def exchange(self, messages: Iterable[Message], traffic: Traffic) -> Message:
        """Every client sends a message, and gets their mean back, weighted by sample count."""
        mean = pooled(messages, self.setup.shares, traffic)
        traffic.downlink_bytes += self.setup.num_clients * size_bytes(mean)
        return mean

    @cached_property
    def summaries(self) -> list[Message]:
        return list(map(self.setup.summary, self.train))


@dataclass(frozen=True)
class Fitted:
    """Either one filter that all clients share, or one for each in turn, made as it is needed."""

    filters: AbstractFilter | Iterable[AbstractFilter]
    traffic: Traffic = field(default_factory=Traffic)
    curves: Sequence[Curve] = ()
    exhibits: Mapping[str, np.ndarray] = field(default_factory=dict)

    def by_client(self) -> Iterable[tuple[int | None, AbstractFilter]]:
        """None stands for all clients."""
        if isinstance(self.filters, AbstractFilter):
            return [(None, self.filters)]
        return enumerate(self.filters)


class AbstractFederated(AbstractMethod):
    """A way to give every client a channel estimator."""

    def completed(self, setup: Setup) -> Self:
        """The same method, with the defaults that depend on the study filled in."""
        return self

    @abstractmethod
    def plan(self, setup: Setup) -> Plan:
        """Its `counts` come from `planned`."""

    @abstractmethod
    def fit(self, federation: Federation) -> Fitted: ...

    def _filled(self, **defaults: object) -> Self:
        unset = {key: value for key, value in defaults.items() if getattr(self, key) is None}
        return self.model_copy(update=unset)


def planned(uplink_bytes: int = 0, downlink_bytes: int = 0) -> dict[str, int]:
    return {"uplink bytes": uplink_bytes, "downlink bytes": downlink_bytes}
