"""What every method of the control task does."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from linklearn.control.problems.base import AbstractProblem, Policy
from linklearn.core.errors import MethodSkipped
from linklearn.core.method import AbstractMethod
from linklearn.core.scores import Curve
from linklearn.core.task import Plan


@dataclass(frozen=True)
class Fitted:
    """A policy, and how it came about.

    Attributes:
        training_s: Without the time spent on curves.
    """

    policy: Policy
    training_s: float | None = None
    curves: Sequence[Curve] = ()
    notes: Sequence[str] = ()


class AbstractController(AbstractMethod):
    """A method of the control task.

    Attributes:
        suits: The only kind of problem that it applies to.
    """

    suits: ClassVar[type] = AbstractProblem

    def completed(self, problem: Any) -> Self:
        """With the defaults filled in that depend on the problem."""
        return self

    def plan(self, problem: Any) -> Plan:
        if not isinstance(problem, self.suits):
            raise MethodSkipped(f"it is for the {self.suits.__name__.lower()} problem")
        return Plan()

    @abstractmethod
    def fit(self, problem: Any, discount: float, seed: int) -> Fitted: ...
