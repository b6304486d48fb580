"""What federation is measured against: training alone, linear filters, and pooling all the data."""

from collections.abc import Iterator
from math import ceil
from typing import Self

import numpy as np

from linklearn.core.errors import MethodFailed
from linklearn.core.method import Role
from linklearn.core.progress import track
from linklearn.core.task import Plan
from linklearn.estimation.filters import AbstractFilter
from linklearn.estimation.methods.lmmse import Lmmse, Wiener, fits_jointly
from linklearn.estimation.statistics import Modes, Statistics, joint_covariance
from linklearn.federated.client import client_seed
from linklearn.federated.messages import Message, Traffic
from linklearn.federated.method import AbstractFederated, Federation, Fitted, planned
from linklearn.federated.setup import Channels, Setup, finished
from linklearn.federated.trainer import Stretch, packed
from linklearn.learning.pairs import from_pairs
from linklearn.learning.training import Steps

_CHECKS = 10
_LEAST_LOCAL_STEPS = 200
_AXES = "antenna", "symbol", "subcarrier"


class Local(AbstractFederated):
    """Each client trains the estimator alone, and keeps what does best on its validation data.

    Attributes:
        steps: For each client. By default twice its share of the federation's, and at least 200,
            but no more than it would take if it were in every round.
    """

    role = Role.BASELINE
    knows = "each client's own channels"

    steps: Steps | None = None

    def completed(self, setup: Setup) -> Self:
        share = max(_LEAST_LOCAL_STEPS, 2 * setup.total_steps // setup.num_clients)
        return self._filled(steps=min(share, setup.rounds * setup.local_steps))

    def plan(self, setup: Setup) -> Plan:
        parameters = setup.num_parameters
        return Plan(parameters, int(np.median(setup.counts)), 20 * parameters, planned())

    def fit(self, federation: Federation) -> Fitted:
        return Fitted(
            _train(federation, federation.summaries[client], self.steps or 0, client)
            for client in track(range(federation.setup.num_clients), "clients")
        )


class Central(AbstractFederated):
    """Clients send their channels, and one place trains on them all. Others may beat it.

    Attributes:
        steps: By default as many as all clients of a federated method take together.
    """

    role = Role.LEARNED
    knows = "every client's channels"

    steps: Steps | None = None

    def completed(self, setup: Setup) -> Self:
        return self._filled(steps=setup.total_steps)

    def plan(self, setup: Setup) -> Plan:
        parameters, samples = setup.num_parameters, int(setup.counts.sum())
        return Plan(
            parameters, samples, 20 * parameters, planned(8 * samples * setup.layout.axes.size)
        )

    def fit(self, federation: Federation) -> Fitted:
        summary = federation.exchange(federation.summaries, Traffic())
        filter = _train(federation, summary, self.steps or 0, None)
        return Fitted(filter, Traffic(federation.train.channels.nbytes))


class LocalLmmse(AbstractFederated):
    """Each client's own LMMSE filter. It is optimal where each has one fixed Gaussian channel."""

    role = Role.BASELINE
    knows = "the covariance of each client's own channels, and the noise variance"

    def plan(self, setup: Setup) -> Plan:
        own = Lmmse().plan(setup.layout)
        return Plan(own.parameters, int(np.median(setup.counts)), own.memory_bytes, planned())

    def fit(self, federation: Federation) -> Fitted:
        return Fitted(Lmmse().fit(federation.training(own)) for own in federation.train)


class PooledLmmse(AbstractFederated):
    """One LMMSE filter for all. Each client sends its covariance once, and gets the mean back.

    Where the grid is too large for that, they send one covariance for each axis, and then the
    power of each combination of the pooled eigenvectors.
    """

    role = Role.BASELINE
    knows = "the mean covariance of the clients' channels, and the noise variance"

    def plan(self, setup: Setup) -> Plan:
        layout, own = setup.layout, Lmmse().plan(setup.layout)
        by_axis = 8 * int(np.dot(layout.shape, layout.axes.shape)) + 4 * layout.size
        each = 8 * layout.size * layout.axes.size if fits_jointly(layout) else by_axis
        counts = planned(setup.num_clients * each, setup.num_clients * each)
        return Plan(own.parameters, int(setup.counts.sum()), own.memory_bytes, counts)

    def fit(self, federation: Federation) -> Fitted:
        setup, layout, traffic = federation.setup, federation.setup.layout, Traffic()
        mean = federation.exchange(_covariances(federation), traffic)
        if fits_jointly(layout):
            return Fitted(Wiener.joint(mean["joint"].astype(complex), layout), traffic)
        pilots = zip(_AXES, (slice(None), *layout.index), strict=True)
        modes = [Modes.of(mean[axis].astype(complex), index) for axis, index in pilots]
        reports = ({"powers": _powers(own, modes, setup)} for own in federation.train)
        powers = federation.exchange(reports, traffic)["powers"]
        return Fitted(Wiener.of(modes, powers, layout), traffic)


def _covariances(federation: Federation) -> Iterator[Message]:
    for data in map(federation.setup.data, federation.train):
        if fits_jointly(data.layout):
            yield {"joint": joint_covariance(data).astype(np.complex64)}
        else:
            statistics = Statistics.of(data)
            yield {axis: getattr(statistics, axis).astype(np.complex64) for axis in _AXES}


def _powers(channels: Channels, modes: list[Modes], setup: Setup) -> np.ndarray:
    pilots, bases = setup.layout.pick(from_pairs(channels)), (each.basis for each in modes)
    coefficients = np.einsum("natf,ai,tj,fk->nijk", pilots, *bases, optimize=True)
    return np.mean(np.abs(coefficients) ** 2, axis=0).astype(np.float32)


def _train(
    federation: Federation, summary: Message, steps: int, client: int | None
) -> AbstractFilter:
    """Plain training on one client's channels or on all, with the program that the rounds use."""
    setup, train, validation = federation.setup, federation.train, federation.validation
    filter = setup.untrained(summary, federation.seed)
    trainer, seed = setup.trainer(filter, train.pool), client_seed(federation.seed, client or 0)
    rows = range(len(train.channels)) if client is None else train.rows(client)
    weights, moments, best, least = packed(filter.weights), None, None, np.inf
    for first in range(0, steps, length := ceil(steps / _CHECKS)):
        stretch = Stretch(first, min(first + length, steps), steps, setup.estimator.learning_rate)
        change, moments, _ = trainer(weights, rows, seed, stretch, moments)
        weights = weights + change
        trained = finished(filter, weights)
        if (loss := validation.nmse_db(validation.errors(trained, client), client).mean()) < least:
            best, least = trained, loss
    if best is None:
        raise MethodFailed("training diverged; lower estimator.learning_rate")
    return best
