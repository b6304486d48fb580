"""What the control task needs of a problem."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

import gymnasium
import numpy as np

from linklearn.core.figures import Panel
from linklearn.core.model import AbstractModel
from linklearn.core.options import Options
from linklearn.core.scores import Metric, Score
from linklearn.rl.learners import Run, World
from linklearn.rl.limits import DEFAULT_DISCOUNT
from linklearn.rl.policies import TablePolicy

Policy = AbstractModel | None
"""None stands for a uniformly random choice among the allowed actions."""


class AbstractProblem(Options):
    """A part that a problem lacks raises `MethodSkipped`, with the reason.

    Attributes:
        usual_methods: Those of a study that lists none.
        picture_caption: How to read `picture`.
    """

    default_discount: ClassVar[float] = DEFAULT_DISCOUNT
    usual_methods: ClassVar[tuple[str, ...]]
    picture_caption: ClassVar[str]

    model: str

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def metrics(self) -> Sequence[Metric]: ...

    @abstractmethod
    def notes(self, discount: float) -> Sequence[str]:
        """Sentences for the report on how policies are scored."""

    @abstractmethod
    def check(self, discount: float) -> None:
        """Reads any file, and refuses a discount under which values do not exist."""

    @property
    @abstractmethod
    def table_shape(self) -> tuple[int, int]:
        """The numbers of states and actions, found without building anything of that size."""

    @property
    def num_pairs(self) -> int:
        """The allowed entries of that table."""
        return self.table_shape[0] * self.table_shape[1]

    @property
    def is_compiled(self) -> bool:
        return True

    @abstractmethod
    def world(self, rule: str, discount: float) -> World:
        """What a tabular learner acts in."""

    @abstractmethod
    def make_env(self) -> gymnasium.Env: ...

    def check_optimal(self) -> None:
        """Skips the optimum if it cannot be computed."""

    @abstractmethod
    def optimal(self, discount: float) -> TablePolicy: ...

    @abstractmethod
    def scores(
        self, policy: Policy, discount: float, seed: int, *, quick: bool = False
    ) -> list[Score]:
        """The main metric first. With `quick` it is rougher, and the others may be left out."""

    @abstractmethod
    def some_observations(self) -> np.ndarray:
        """A batch to time a policy on."""

    def accuracy(self, run: Run, discount: float) -> Mapping[str, float]:
        """How far a learner's values are from the true ones, where those are known."""
        return {}

    def episode_records(self, run: Run, discount: float) -> Mapping[str, np.ndarray]:
        """Figures for each episode that a learner played."""
        return {}

    @abstractmethod
    def exhibits(self, policy: AbstractModel) -> Mapping[str, np.ndarray]:
        """What `picture` needs. Nothing if there is no picture."""

    @abstractmethod
    def picture(self, name: str, exhibits: Mapping[str, np.ndarray]) -> Panel: ...
