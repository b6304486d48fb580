"""The options of the tabular learners."""

from typing import Annotated, Self

import pydantic

from linklearn.core.errors import InputError
from linklearn.core.options import Options, Several
from linklearn.rl.kernels.loop import Course
from linklearn.rl.kernels.updates import RULES, Rule, num_planes
from linklearn.rl.limits import MAX_REWARD, require_choice, require_room, require_share

_VISITS = 5000
_SLOWING = 0.001


def _ends(values: tuple[float, ...]) -> tuple[float, float]:
    if len(values) not in (1, 2):
        raise InputError(f"must be one number or [first, last], got {list(values)}")
    return values[0], values[-1]


Schedule = Annotated[
    Several[Annotated[float, pydantic.Field(ge=0, le=1)]], pydantic.AfterValidator(_ends)
]
"""A constant, or `[first, last]` to go from one to the other over the run."""

Count = Annotated[int, pydantic.Field(ge=1, le=10**12)]


class Tuning(Options):
    """How long and how a table is learned.

    Attributes:
        steps, episodes: The length of the run. By default it grows with the table.
        epsilon: The chance of a random action.
        step_size: α. One that falls to 0 averages the noise away; a constant one never does.
        slowing: Divides α by 1 + slowing·n after n visits to a pair. With α = 1 and a slowing of
            1, a value is the mean of its targets. By default at most 0.001, and 0 if α is constant.
        initial_value: Of every pair. A value above the true ones makes the learner explore.
    """

    steps: Count | None = None
    episodes: Count | None = None
    epsilon: Schedule = (0.3, 0.0)
    step_size: Schedule = (0.5, 0.0)
    slowing: float | None = pydantic.Field(None, ge=0)
    initial_value: float = pydantic.Field(0.0, ge=-MAX_REWARD, le=MAX_REWARD)

    @pydantic.field_validator("step_size")
    @classmethod
    def _must_move(cls, ends: tuple[float, float]) -> tuple[float, float]:
        if ends[0] == 0:
            raise InputError("must start above 0, got 0")
        return ends

    @pydantic.model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.steps and self.episodes:
            raise InputError("give steps or episodes, not both")
        return self

    def sized(self, num_pairs: int, *, compiled: bool = True) -> Self:
        """With the length and the slowing filled in."""
        per_pair, least, most = (
            (_VISITS, 2 * 10**7, 3 * 10**8) if compiled else (300, 200_000, 10**6)
        )
        steps = None if self.episodes else self.steps or min(max(per_pair * num_pairs, least), most)
        # A longer run slows less, or its late steps could not undo what early exploring taught.
        usual = _SLOWING * min(_VISITS * num_pairs / (steps or 1), 1)
        return self.model_copy(update={"steps": steps, "slowing": self._slowing_or(usual)})

    def _slowing_or(self, usual: float) -> float:
        if self.slowing is not None:
            return self.slowing
        return 0.0 if self.step_size[0] == self.step_size[1] else usual

    def course(self, rule: str, discount: float, max_episode_steps: int) -> Course:
        kind, discount = require_choice("rule", rule, RULES), require_share("discount", discount)
        first, last = (
            Rule(kind, discount, epsilon, step_size, self._slowing_or(_SLOWING))
            for epsilon, step_size in zip(self.epsilon, self.step_size, strict=True)
        )
        length = self.episodes or self.steps or 0
        return Course(first, last, length, bool(self.episodes), max_episode_steps)


def table_bytes(rule: str, num_states: int, num_actions: int, remedy: str) -> int:
    """The memory of a learner's table and its simulator's.

    Raises:
        InputError: If that is too much.
    """
    entries = num_states * num_actions
    size = entries * (48 + 16 * num_planes(require_choice("rule", rule, RULES)))
    what = f"a table of {num_states:,} states by {num_actions:,} actions ({entries:,} entries)"
    require_room(what, size, remedy)
    return size
