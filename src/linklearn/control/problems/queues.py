"""Scheduling one user a slot, from queues with Poisson arrivals and random link rates."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, ClassVar, Self

import numpy as np
import pydantic
from jaxtyping import Int
from scipy import special

from linklearn.control.problems.radio import AbstractRadio, Amount, Share
from linklearn.core.errors import InputError
from linklearn.core.figures import Image, Panel
from linklearn.core.model import AbstractModel
from linklearn.core.options import Several
from linklearn.core.scores import Metric
from linklearn.rl.factored import Factor, FactoredMdp
from linklearn.rl.mdp import sums_to_one
from linklearn.rl.numbering import Numbering

_MAX_STATES = 300_000
_MAX_BACKLOGS = 5000
_NEGLIGIBLE_TAIL = 1e-13


class Queues(AbstractRadio):
    """Each slot: see the rates, serve one user, and then packets arrive.

    The cost is the backlog at the slot's start, plus `drop_cost` for each packet that finds its
    buffer full. An observation holds each user's backlog, and then each user's index into `rates`.
    The action is the user to serve.

    Attributes:
        arrivals: Each user's mean number of packets a slot.
        rates: The packets that a link can carry in a slot.
        rate_probabilities: For each user, the chance of each rate.
    """

    metric: ClassVar = Metric(
        "mean_cost", "mean cost", lower_is_better=True, negligible=1e-6, spelling=".3f"
    )
    usual_methods: ClassVar = ("max-weight", "proportional-fair", "q-learning", "optimal")
    picture_caption: ClassVar = (
        "How often the first user is served at each pair of backlogs, over the random rates. Any "
        "further users have empty queues. A learner is erratic where its policy seldom leads."
    )

    model: str = "queues"
    buffer: int = pydantic.Field(30, ge=1, le=1000)
    arrivals: Several[Annotated[float, pydantic.Field(ge=0, le=100)]] = (0.8, 1.4)
    rates: Several[Annotated[int, pydantic.Field(ge=0, le=10**6)]] = (0, 1, 2, 4)
    rate_probabilities: tuple[tuple[Share, ...], ...] = ((0.3, 0.4, 0.2, 0.1), (0.1, 0.2, 0.3, 0.4))
    drop_cost: Amount = 100.0

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.users < 2:
            raise InputError(f"arrivals: must list at least 2 users, got {list(self.arrivals)}")
        lengths = [len(row) for row in self.rate_probabilities]
        if lengths != [len(self.rates)] * self.users:
            raise InputError(
                f"rate_probabilities: must have a row for each of the {self.users} arrivals, with "
                f"an entry for each of the {len(self.rates)} rates, got rows of {lengths}"
            )
        for user, row in enumerate(self.rate_probabilities, start=1):
            if not sums_to_one(sum(row), len(row)):
                raise InputError(f"rate_probabilities: row {user} must sum to 1, got {sum(row):g}")
        backlogs, states = (self.buffer + 1) ** self.users, self.observations.count
        if backlogs > _MAX_BACKLOGS or states > _MAX_STATES:
            raise InputError(
                f"there may be {_MAX_BACKLOGS:,} combinations of backlogs and {_MAX_STATES:,} "
                f"states, got {backlogs:,} and {states:,}; use a smaller buffer, or fewer users "
                "or rates"
            )
        return self

    @property
    def users(self) -> int:
        return len(self.arrivals)

    @property
    def title(self) -> str:
        return f"Scheduling {self.users} queues of {self.buffer} packets"

    @property
    def observations(self) -> Numbering:
        return Numbering.vectors(*[self.buffer + 1] * self.users, *[len(self.rates)] * self.users)

    @property
    def actions(self) -> Numbering:
        return Numbering.integers(self.users)

    @property
    def backlogs(self) -> Int[np.ndarray, "state user"]:
        return self.states[:, : self.users]

    @cached_property
    def servable(self) -> Int[np.ndarray, "state user"]:
        """The packets that leave if that user is served."""
        return np.minimum(self.backlogs, np.take(self.rates, self.states[:, self.users :]))

    @cached_property
    def process(self) -> FactoredMdp:
        strides = (self.buffer + 1) ** np.arange(self.users)[::-1]
        afterstates = (self.backlogs @ strides)[:, None] - self.servable * strides
        backlog = self.backlogs.sum(axis=1)
        rates = [
            Factor.create(len(row), np.arange(len(row)), row) for row in self.rate_probabilities
        ]
        return FactoredMdp(
            rewards=np.broadcast_to(-backlog[:, None], afterstates.shape).astype(float),
            afterstates=afterstates,
            allowed=np.ones(afterstates.shape, bool),
            factors=[*map(self._arriving, self.arrivals), *rates],
            start=(backlog == 0) * self._rate_chances,
        )

    def exhibits(self, policy: AbstractModel) -> Mapping[str, np.ndarray]:
        served = (self.choices(policy) == 0) * self._rate_chances
        side = self.buffer + 1
        by_backlogs = served.reshape(side, side, side ** (self.users - 2), -1)
        return {"first_served": by_backlogs[:, :, 0].sum(axis=-1)}

    def picture(self, name: str, exhibits: Mapping[str, np.ndarray]) -> Panel:
        ends = (-0.5, self.buffer + 0.5)
        image = Image(
            values=exhibits["first_served"].T[::-1],
            label="share for user 1",
            extent=(*ends, *ends),
            limits=(0, 1),
        )
        return Panel(title=name, x_label="backlog 1", y_label="backlog 2", image=image)

    @property
    def _rate_chances(self) -> np.ndarray:
        """For each state, the chance of its rates."""
        indices = self.states[:, self.users :]
        return np.array(self.rate_probabilities)[np.arange(self.users), indices].prod(axis=1)

    def _arriving(self, mean: float) -> Factor:
        counts = np.arange(1000)
        counts = counts[: np.argmax(special.pdtrc(counts, mean) < _NEGLIGIBLE_TAIL) + 1]
        chances = np.exp(special.xlogy(counts, mean) - mean - special.gammaln(counts + 1))
        wanting = np.add.outer(np.arange(self.buffer + 1), counts)
        kept = np.minimum(wanting, self.buffer)
        return Factor.create(self.buffer + 1, kept, chances, self.drop_cost * (kept - wanting))
