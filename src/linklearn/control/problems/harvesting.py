"""A transmitter that lives on harvested energy."""

from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pydantic
from jaxtyping import Bool

from linklearn.control.problems.radio import AbstractRadio, Share
from linklearn.core.errors import InputError
from linklearn.core.figures import Panel, Series
from linklearn.core.model import AbstractModel
from linklearn.rl.factored import Factor, FactoredMdp
from linklearn.rl.numbering import Numbering

_MAX_LEVELS = 2000


class Harvesting(AbstractRadio):
    """Spending p in a slot earns ½·log2(1 + p). Then the battery may be filled to the brim.

    The observation is a vector of one number, the charge. It and the action count in units of
    `power_step`. Asking for more than the charge spends all of it.
    """

    usual_methods: ClassVar = ("spend-all", "fixed-fraction", "q-learning", "optimal")
    picture_caption: ClassVar = (
        "The power spent at each charge. A policy visits only the few charges on its way down "
        "from a full battery, so a learner may be erratic at the others."
    )

    model: str = "harvesting"
    battery: float = pydantic.Field(10.0, gt=0, le=1e12)
    recharge_probability: Share = 0.1
    power_step: float = pydantic.Field(0.05, gt=0)

    @pydantic.model_validator(mode="after")
    def _whole_steps(self) -> Self:
        steps = self.battery / self.power_step
        if not 0.5 < steps < _MAX_LEVELS + 0.5 or abs(steps - round(steps)) > 1e-6 * steps:
            raise InputError(
                f"power_step: must divide the battery of {self.battery:g} into a whole number of "
                f"steps, at most {_MAX_LEVELS:,}, got {self.power_step:g} ({steps:g} steps)"
            )
        return self

    @property
    def title(self) -> str:
        return f"Energy harvesting with a battery of {self.battery:g}"

    @property
    def charges(self) -> np.ndarray:
        """From empty to full, in steps."""
        return np.arange(round(self.battery / self.power_step) + 1)

    @property
    def observations(self) -> Numbering:
        return Numbering.vectors(len(self.charges))

    @property
    def actions(self) -> Numbering:
        return Numbering.integers(len(self.charges))

    @property
    def masks(self) -> Bool[np.ndarray, "state action"]:
        return np.tri(len(self.charges), dtype=bool)

    @property
    def num_pairs(self) -> int:
        return int(self.masks.sum())

    @cached_property
    def process(self) -> FactoredMdp:
        charges, chance = self.charges, self.recharge_probability
        spent, full = np.minimum.outer(charges, charges), np.full_like(charges, charges[-1])
        recharge = Factor.create(len(charges), np.c_[charges, full], [1 - chance, chance])
        return FactoredMdp(
            rewards=np.log2(1 + spent * self.power_step) / 2,
            afterstates=charges[:, None] - spent,
            allowed=self.masks,
            factors=[recharge],
            start=(charges == full).astype(float),
        )

    def exhibits(self, policy: AbstractModel) -> Mapping[str, np.ndarray]:
        return {"spent": np.minimum(self.choices(policy), self.charges) * self.power_step}

    def picture(self, name: str, exhibits: Mapping[str, np.ndarray]) -> Panel:
        line = Series(
            label=name, x=self.charges * self.power_step, y=exhibits["spent"], style="curve"
        )
        return Panel(title=name, x_label="charge", y_label="power", series=[line])
