"""Power control on interfering links with quantised Markov fading."""

from collections.abc import Mapping
from functools import cached_property
from itertools import combinations_with_replacement
from math import comb
from typing import Annotated, ClassVar, Self

import numpy as np
import pydantic
from jaxtyping import Float, Int

from linklearn.control.kernels import Link, own_reward
from linklearn.control.problems.radio import AbstractRadio, Amount, Share
from linklearn.core.errors import InputError
from linklearn.core.figures import Image, Panel
from linklearn.core.model import AbstractModel
from linklearn.core.options import Distinct, Several
from linklearn.rl.factored import Factor, FactoredMdp
from linklearn.rl.kernels.random import Stream
from linklearn.rl.kernels.simulator import reset, step
from linklearn.rl.numbering import Numbering

_MAX_STATES = 600_000
_MAX_COMPARISONS = 10**8
_MAX_PICTURED_STATES = 81


class Power(AbstractRadio):
    """User i earns log2(1 + gᵢ·pᵢ / (1 + cross_gain·Σⱼ pⱼ)) − price·pᵢ, with j over the others.

    An observation holds each user's index into `gains`, and an action its index into `powers`.
    Both lists are in ascending order.

    Attributes:
        stay: The chance that a gain keeps its value. Otherwise it moves to any other alike.
    """

    # Actions do not move the state, so the future would add nothing but noise.
    default_discount: ClassVar = 0.0
    usual_methods: ClassVar = ("full-power", "q-learning", "optimal")
    picture_caption: ClassVar = (
        "Each user's power in each state, or in an even sample of the states where they are many. "
        "States run from all gains weakest to all gains strongest, the last user's fastest."
    )

    model: str = "power"
    users: int = pydantic.Field(3, ge=1, le=16)
    gains: Annotated[Several[Amount], Distinct, pydantic.Field(max_length=1000)] = (0.3, 1.0, 3.0)
    stay: Share = 0.8
    cross_gain: Amount = 0.5
    powers: Annotated[Several[Amount], Distinct] = (0.0, 0.5, 1.0, 2.0)
    price: Amount = 0.0

    @pydantic.model_validator(mode="after")
    def _within_limits(self) -> Self:
        states, actions = self.table_shape
        sorted_pairs = np.prod([float(count) for count in self._num_sorted()])
        if states > _MAX_STATES or actions >= 2**62 or sorted_pairs * self.users > _MAX_COMPARISONS:
            raise InputError(
                f"{self.users} users have {states:,} states and {actions:,} joint actions, too "
                f"many even for per-user tables and the optimum (the limit is {_MAX_STATES:,} "
                "states); use fewer users, gains or powers, or the allocation task"
            )
        return self

    @property
    def title(self) -> str:
        return f"Power control for {self.users} user{'s' * (self.users > 1)}"

    @property
    def selfish_remark(self) -> str:
        cause = "A user that learns from its own reward does not pay for its interference."
        if self.price:
            return f"{cause} Only the price holds it back, so it may settle on too much power."
        return (
            f"{cause} Its own rate rises with its power whatever the others do, so all settle at "
            "full power: an equilibrium, not the optimum. Learn from the team's reward, or set a "
            "price on power."
        )

    @property
    def observations(self) -> Numbering:
        return Numbering.vectors(*[len(self.gains)] * self.users)

    @property
    def actions(self) -> Numbering:
        return Numbering.vectors(*[len(self.powers)] * self.users)

    @cached_property
    def link(self) -> Link:
        gains = np.take(self.gains, self.states).astype(float)
        return Link(gains, np.array(self.powers, float), float(self.cross_gain), float(self.price))

    def team_reward(
        self, gains: Float[np.ndarray, "*batch user"], levels: Int[np.ndarray, "*batch user"]
    ) -> Float[np.ndarray, "*batch"]:
        powers = self.link.powers[levels]
        total = powers.sum(axis=-1, keepdims=True)
        return own_reward.py_func(self.link, gains, powers, total).sum(axis=-1)

    @cached_property
    def fading(self) -> FactoredMdp:
        """The gains alone. It serves wherever a table of the joint actions is not needed."""
        return self._with_rewards(np.zeros((len(self.states), 1)))

    @cached_property
    def process(self) -> FactoredMdp:
        levels = self.actions.spell(np.arange(self.actions.count))
        return self._with_rewards(np.array([self.team_reward(g, levels) for g in self.link.gains]))

    def reset(self, stream: Stream) -> int:
        return reset(self.fading.simulator, stream)

    def step(self, state: int, action: int, stream: Stream) -> tuple[int, float]:
        reward = self.team_reward(self.link.gains[state], self.actions.spell(action))
        return step(self.fading.simulator, state, 0, stream)[0], float(reward)

    def mean_reward(self, chosen: Int[np.ndarray, " state"] | None) -> float:
        """All states are equally likely at all times, because the fading is symmetric."""
        if chosen is not None:
            return float(self.team_reward(self.link.gains, self.actions.spell(chosen)).mean())
        # By symmetry, every user earns the same: take the first, against the others' total power.
        totals: np.ndarray = np.zeros(1)
        chances: np.ndarray = np.ones(1)
        for _ in range(self.users - 1):
            totals, merged = np.unique(np.add.outer(totals, self.powers), return_inverse=True)
            chances = np.bincount(merged.ravel(), np.repeat(chances, len(self.powers)))
        gains, powers, others = np.ix_(np.array(self.gains), self.link.powers, totals)
        earned = own_reward.py_func(self.link, gains, powers, powers + others).mean(axis=(0, 1))
        return self.users * float(np.average(earned, weights=chances))

    @cached_property
    def best_actions(self) -> Int[np.ndarray, " state"]:
        """Swapping two users' powers leaves the total alone, and pays when the stronger gain gets
        the higher power. So it is enough to try ascending powers on ascending gains.
        """
        levels = np.array(list(combinations_with_replacement(range(len(self.powers)), self.users)))
        order = np.argsort(self.states, axis=1)
        ascending = self.observations.number(np.take_along_axis(self.states, order, axis=1))
        kinds, kind_of = np.unique(ascending, return_inverse=True)
        best = [self.team_reward(gains, levels).argmax() for gains in self.link.gains[kinds]]
        chosen = np.empty_like(order)
        np.put_along_axis(chosen, order, levels[best][kind_of], axis=1)
        return self.actions.number(chosen)

    def exhibits(self, policy: AbstractModel) -> Mapping[str, np.ndarray]:
        count = len(self.states)
        shown = np.linspace(0, count - 1, min(count, _MAX_PICTURED_STATES)).astype(int)
        return {"powers": self.link.powers[self.actions.spell(self.choices(policy)[shown])].T}

    def picture(self, name: str, exhibits: Mapping[str, np.ndarray]) -> Panel:
        across = "state" if len(self.states) <= _MAX_PICTURED_STATES else "sampled state"
        limits = (self.powers[0], self.powers[-1])
        image = Image(values=exhibits["powers"], label="power", limits=limits)
        return Panel(title=name, x_label=across, y_label="user", image=image)

    def _num_sorted(self) -> list[int]:
        """Of states and of actions, when the order of the users does not count."""
        return [comb(len(each) + self.users - 1, self.users) for each in (self.gains, self.powers)]

    def _with_rewards(self, rewards: Float[np.ndarray, "state action"]) -> FactoredMdp:
        count, states = len(self.gains), np.arange(len(rewards))
        moves = np.ones((1, 1))
        if count > 1:
            moves = np.where(np.eye(count), self.stay, (1 - self.stay) / (count - 1))
        factors = [Factor.create(count, np.arange(count), moves)] * self.users
        unmoved = np.broadcast_to(states[:, None], rewards.shape)
        return FactoredMdp(
            rewards, unmoved, np.ones(rewards.shape, bool), factors, np.ones(len(states))
        )
