"""The server's side of a round. The simulator and a deployed server run this same code."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from linklearn.core.seeds import derive_seed
from linklearn.federated.messages import (
    Fault,
    Message,
    Traffic,
    Vector,
    decode,
    fault_of,
    size_bytes,
)
from linklearn.federated.rules import Rules

_MOMENTUM = 0.7
_ADAM_DECAYS = 0.9, 0.99


class Server:
    """Picks each round's clients, and averages their changes, weighted by their samples.

    Attributes:
        faults: How many replies were left out, by what they were.
        num_used: How many were not.
    """

    def __init__(
        self,
        rules: Rules,
        weights: Vector,
        shares: np.ndarray,
        per_round: int,
        seed: int,
        traffic: Traffic,
    ) -> None:
        self.weights, self.traffic = weights, traffic
        self.faults: Counter[Fault] = Counter()
        self.num_used = 0
        self._rules, self._shares, self._per_round = rules, shares.tolist(), per_round
        self._generator = np.random.default_rng(derive_seed(seed, "cohorts"))
        self._expected = rules.blank_reply(len(weights))
        self._control, self._velocity, self._energy = np.zeros((3, len(weights)), np.float32)
        self._turns, self._num_steps = np.zeros(len(shares)), 0

    @property
    def request(self) -> Message:
        """What each picked client is sent."""
        control = {"control": self._control} if self._rules.controlled else {}
        return {"weights": self.weights, **control}

    def pick(self) -> list[int]:
        """At random among those who have had the fewest turns, so that none is long away."""
        order = self._turns + self._generator.random(len(self._turns))
        picks = np.argpartition(order, self._per_round - 1)[: self._per_round]
        self._turns[picks] += 1
        return sorted(picks.tolist())

    def aggregate(self, cohort: Sequence[int], replies: Iterable[Message | None]) -> None:
        """Takes one reply for each picked client. If none can be used, the weights stay."""
        self.traffic.downlink_bytes += len(cohort) * size_bytes(self.request)
        change, control, total = np.zeros_like(self.weights), self._control, 0.0
        for client, reply in zip(cohort, replies, strict=True):
            reply, share = reply or {}, self._shares[client]
            self.traffic.uplink_bytes += size_bytes(reply)
            if fault := fault_of(reply, self._expected):
                self.faults[fault] += 1
                continue
            self.num_used += 1
            total += share
            change += share * decode("change", reply)
            if self._rules.controlled:
                control = control + share * decode("control", reply)
        if total:
            step = self._direction(change / total)
            self.weights = self.weights + np.float32(self._rules.server_rate) * step
            self._control = control

    def _direction(self, change: Vector) -> Vector:
        if self._rules.server == "average":
            return change
        if self._rules.server == "momentum":
            self._velocity = _MOMENTUM * self._velocity + change
            return self._velocity
        first, second = _ADAM_DECAYS
        self._num_steps += 1
        self._velocity = first * self._velocity + (1 - first) * change
        self._energy = second * self._energy + (1 - second) * change**2
        size = np.sqrt(self._energy / (1 - second**self._num_steps)) + 1e-6
        return self._velocity / (1 - first**self._num_steps) / size


def describe_faults(faults: Counter[Fault], num_asked: int) -> str:
    kinds = ", ".join(f"{count:,} sent {fault}" for fault, count in faults.items() if count)
    return f"{faults.total():,} of {num_asked:,} updates were left out of their round: {kinds}"
