"""A task: it owns a problem, its data, its split and its metrics. Only the task scores."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from linklearn.core.errors import InputError
from linklearn.core.figures import Figure
from linklearn.core.findings import Cost, Findings
from linklearn.core.method import AbstractMethod
from linklearn.core.model import AbstractModel
from linklearn.core.options import Options
from linklearn.core.scores import Curve, Metric, Score


@dataclass(frozen=True)
class Plan:
    """What a method will need, known without training. None marks what does not apply.

    Attributes:
        samples: Training samples. With `parameters` it gives the samples per parameter.
        memory_bytes: Of the method's own arrays while it is fitted.
        counts: Further sizes by column heading, such as table entries.
        sized_in: The table whose keys set `parameters`, if not the method's own.
    """

    parameters: int | None = None
    samples: int | None = None
    memory_bytes: int | None = None
    counts: Mapping[str, int] = field(default_factory=dict)
    sized_in: str | None = None


@dataclass(frozen=True)
class Outcome:
    """One method, fitted and scored with one seed.

    Attributes:
        test: Every metric at every point.
        validation: The main metric at the same points on other data. Baselines must give it,
            since it picks the one to beat. Where scores are exact, it may be `test` itself.
        model: None where there is nothing to hand over, as for most bounds.
        exhibits: Small numeric arrays for the task's figures.
        notes: Sentences about this method for the report.
    """

    test: Sequence[Score]
    validation: Sequence[Score] = ()
    model: AbstractModel | None = None
    cost: Cost = field(default_factory=Cost)
    curves: Sequence[Curve] = ()
    exhibits: Mapping[str, np.ndarray] = field(default_factory=dict)
    notes: Sequence[str] = ()


class AbstractTask(Options):
    """The fields are the task's own keys of a study file.

    A study calls `among` and `prepare`, then `plan` and `evaluate` for each method, then `figures`,
    `notes` and `remarks`. A task that can score one fit in several cases of a sweep splits
    `evaluate` into `fit` and `score`, and names its `scoring_keys`.

    Attributes:
        method_table: The task's methods by name.
        default_methods: Those of a study that lists none.
    """

    method_table: ClassVar[Mapping[str, type[AbstractMethod]]]
    default_methods: ClassVar[tuple[str, ...]]

    @classmethod
    def own_method(cls, table: Mapping[str, Any], key: str, folder: Path) -> AbstractMethod:
        """The method of a table whose `use` is the user's code: "module:Class", or an object."""
        raise InputError(f"{key}.use: only the estimation task runs your own code")

    @property
    @abstractmethod
    def title(self) -> str:
        """A few words on the problem, to head the report."""

    @property
    @abstractmethod
    def metrics(self) -> Sequence[Metric]:
        """Every metric of the table. The verdict is on the first."""

    @property
    def implied_methods(self) -> Sequence[str]:
        """Methods that the task's other keys call for, whether or not the study lists them."""
        return ()

    @property
    def rivals(self) -> Sequence[AbstractMethod]:
        """Any methods from `among` that the learned ones' own scores depend on."""
        return ()

    def among(self, methods: Sequence[Any]) -> "AbstractTask":
        """The task with those defaults filled in that depend on the study's methods."""
        return self

    def prepare(self) -> "AbstractTask":
        """Reads and checks the data, and returns the task with every default filled in.

        Raises:
            InputError: Before any long work starts.
        """
        return self

    def complete(self, method: Any) -> AbstractMethod:
        """The method with those defaults filled in that depend on the problem."""
        return method

    @abstractmethod
    def plan(self, method: Any) -> Plan:
        """Sizes up one of the task's methods.

        Raises:
            MethodSkipped: If the method does not apply to this problem.
            InputError: If the whole study should be refused.
        """

    @abstractmethod
    def evaluate(self, method: Any, seed: int) -> Outcome:
        """Fits one of the task's methods, and scores it once on test data.

        All randomness derives from `seed`, and the data from nothing else, so that every method
        sees the same samples and noise.

        Raises:
            MethodFailed: If the method diverges.
        """

    def fit(self, method: Any, seed: int) -> Any:
        """The part of `evaluate` that no `scoring_keys` affect."""
        return None

    def score(self, method: Any, fitted: Any, seed: int) -> Outcome:
        """The rest of `evaluate`, given what `fit` returned in this case or in another."""
        return self.evaluate(method, seed)

    def idle_keys(self, method: Any) -> Sequence[str]:
        """The dotted keys that change nothing for this method. A sweep over them runs it once."""
        return ()

    def scoring_keys(self, method: Any) -> Sequence[str]:
        """The dotted keys that change nothing in this method's fit. A sweep over them fits once."""
        return ()

    @abstractmethod
    def figures(self, findings: Findings) -> Sequence[Figure]:
        """The report's figures, in order."""

    @abstractmethod
    def notes(self, findings: Findings) -> Sequence[str]:
        """Sentences for the report on the set-up, and on how to read the result."""

    def remarks(self, findings: Findings) -> Sequence[str]:
        """Sentences that the reader should not miss. The terminal shows them too."""
        return ()
