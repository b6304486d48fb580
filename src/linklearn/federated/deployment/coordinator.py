"""A deployed server: it enrols the sites, runs the rounds, and assembles the model."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from time import monotonic, sleep
from typing import Any, Protocol

import numpy as np

from linklearn.channels.base import complex_normal
from linklearn.channels.grid import Axes
from linklearn.core.errors import InputError, MethodFailed
from linklearn.core.units import format_bytes
from linklearn.estimation.calibration import Calibration
from linklearn.estimation.estimator import Estimator
from linklearn.estimation.filters import AbstractFilter
from linklearn.estimation.noise_meter import NoiseMeter
from linklearn.federated.deployment.job import Job, Letter
from linklearn.federated.deployment.site import SUMMARY, assessment
from linklearn.federated.messages import Message, Traffic, fault_of, pooled, size_bytes
from linklearn.federated.rosters import require_one_grid, uneven_power
from linklearn.federated.server import Server, describe_faults
from linklearn.federated.setup import finished
from linklearn.federated.trainer import packed
from linklearn.learning.pairs import to_pairs

_TAPERED_METER = {"noise meter": np.array(1)}
"""The other meter needs covariances, which the sites do not send."""


class Post(Protocol):
    """Carries letters to the nodes that are connected."""

    def nodes(self) -> Iterable[int]: ...

    def exchange(self, letters: Mapping[int, Letter], timeout_s: float) -> dict[int, Letter | str]:
        """Each reply, or the error that came in its place. A silent node is left out."""


@dataclass(frozen=True)
class Deployed:
    """The trained model, and an account of its training that can be written as JSON."""

    model: Estimator
    account: Mapping[str, Any]


class Coordinator:
    """Making one waits until every site of the job has joined."""

    def __init__(self, job: Job, post: Post, timeout_s: float, say: Callable[[str], None]) -> None:
        self._job, self._post, self._timeout_s, self._say = job, post, timeout_s, say
        self._header: dict[str, Any] = {"job": job.to_table()}
        self._nodes, greetings = zip(*self._enrol(), strict=True)
        counts, powers = (
            np.array([each.header[key] for each in greetings]) for key in ("count", "power")
        )
        grids = [_axes(each.header["axes"]) for each in greetings]
        require_one_grid(job.sites, grids)
        power = float(np.average(powers, weights=counts))
        self._setup = setup = job.task.setup_for(grids[0], counts, power, False)
        self._header |= {"counts": counts.tolist(), "power": power}

        for name, greeting in zip(job.sites, greetings, strict=True):
            if greeting.arrays and (fault := fault_of(greeting.arrays, setup.summary(None))):
                raise InputError(f"site {name}: sent {fault} as the summary of its channels")
        self._traffic = Traffic()
        shares = setup.shares * powers / power
        self._summary = pooled((each.arrays for each in greetings), shares, self._traffic)
        self._briefed: set[int] = set()
        self._remarks = [remark for each in greetings for remark in each.header["remarks"]]
        self._remarks += uneven_power(job.sites, powers)

    def train(self) -> Deployed:
        """Raises `MethodFailed` if not one update could be used."""
        job, setup, traffic = self._job, self._setup, self._traffic
        rules, filter = job.method.completed(setup), setup.untrained(self._summary, job.seed)
        assert rules.rounds
        weights = packed(filter.weights)
        server = Server(rules, weights, setup.shares, setup.per_round, job.seed, traffic)
        for round in range(rules.rounds):
            cohort, used = server.pick(), server.num_used
            replies = self._ask(cohort, {"step": "train", "round": round}, server.request)
            server.aggregate(cohort, replies)
            self._say(
                f"Round {round + 1} of {rules.rounds}: used {server.num_used - used} of "
                f"{len(cohort)} updates; {format_bytes(traffic.uplink_bytes)} up and "
                f"{format_bytes(traffic.downlink_bytes)} down so far."
            )
        left_out = describe_faults(server.faults, rules.rounds * setup.per_round)
        if not server.num_used:
            raise MethodFailed(left_out)

        trained = finished(filter, server.weights)
        calibration, nmse_db = self._assess(trained, server.weights)
        training = setup.training({}, job.seed)
        training.settled = _TAPERED_METER
        model = Estimator(setup.layout, setup.power, trained, NoiseMeter.fit(training), calibration)
        account = {
            "snr_db": setup.snr_db,
            "nmse_db": nmse_db,
            **asdict(traffic),
            "left_out": dict(server.faults),
            "remarks": self._remarks + [f"{left_out}."] * bool(server.faults),
        }
        return Deployed(model, account)

    def _enrol(self) -> list[tuple[int, Letter]]:
        """Each site's node and greeting. One that cannot read its file may join again."""
        sites, deadline = self._job.sites, monotonic() + self._timeout_s
        joined: dict[str, tuple[int, Letter]] = {}
        asked, errors = set[int](), list[str]()
        self._say(f"Waiting for {', '.join(sites)}.")
        while missing := [name for name in sites if name not in joined]:
            if monotonic() > deadline:
                waited = f"{', '.join(missing)} did not join within {self._timeout_s:g} s"
                raise InputError("; ".join([f"clients.files: {waited}", *errors]))
            if not (new := set(self._post.nodes()) - asked):
                sleep(0.2)
                continue
            asked |= new
            letters = dict.fromkeys(new, Letter(self._header | {"step": "greet"}))
            for node, reply in self._post.exchange(letters, self._timeout_s).items():
                if isinstance(reply, str):
                    errors.append(reply)
                    self._say(f"A site could not join: {reply}")
                else:
                    joined[reply.header["name"]] = node, reply
                    self._say(f"{reply.header['name']} joined.")
        return [joined[name] for name in sites]

    def _ask(self, sites: list[int], step: dict[str, Any], arrays: Message) -> list[Message | None]:
        """The pooled summary goes with each letter to a site, until the site has answered one."""
        summary, letters = {SUMMARY + key: each for key, each in self._summary.items()}, {}
        for site in sites:
            extra = {} if site in self._briefed else summary
            self._traffic.downlink_bytes += size_bytes(extra)
            letters[self._nodes[site]] = Letter(self._header | step, {**arrays, **extra})
        by_node = self._post.exchange(letters, self._timeout_s)
        replies = [by_node.get(self._nodes[site], "it did not answer in time") for site in sites]
        for site, reply in zip(sites, replies, strict=True):
            if isinstance(reply, str):
                self._say(f"{self._job.sites[site]} is left out: {reply}")
            else:
                self._briefed.add(site)
        return [None if isinstance(reply, str) else reply.arrays for reply in replies]

    def _assess(
        self, trained: AbstractFilter, weights: np.ndarray
    ) -> tuple[Calibration, dict[str, list[float]]]:
        """The mean of the sites' calibrations, and each one's test NMSE."""
        setup, sites = self._setup, self._job.sites
        # White channels give the form of a good reply, and stand in if no site sends one.
        white = to_pairs(complex_normal(np.random.default_rng(0), 16, *setup.layout.axes.shape))
        fallback = Calibration.measure(trained, setup.data(white), setup.snr_db)
        expected = assessment(np.zeros(len(setup.snr_db)), fallback)
        replies = self._ask(list(range(len(sites))), {"step": "assess"}, {"weights": weights})
        good = {
            site: reply
            for site, reply in enumerate(replies)
            if reply and not fault_of(reply, expected)
        }
        if silent := [name for site, name in enumerate(sites) if site not in good]:
            self._remarks.append(f"No usable score of the model came from {', '.join(silent)}.")
        if not good:
            self._remarks.append("So the error variance that the model reports is only a guess.")
            return fallback, {}
        counts = setup.counts[list(good)]
        mean = pooled(good.values(), counts / counts.sum(), Traffic())
        profiles = tuple(mean[key] for key in expected if key.startswith("profile"))
        scores = {sites[site]: reply["nmse_db"].tolist() for site, reply in good.items()}
        return Calibration(fallback.snr_db, mean["lines"], profiles), scores


def _axes(table: Mapping[str, Any]) -> Axes:
    fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in table.items()}
    return Axes(**fields)
