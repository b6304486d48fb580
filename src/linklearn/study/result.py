"""The result of a study, and the part of it that its report is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from linklearn.core.figures import Figure
from linklearn.core.findings import Cost
from linklearn.core.method import Role
from linklearn.core.scores import Metric, Point
from linklearn.study.file import Study
from linklearn.study.scoresheet import Scoresheet
from linklearn.study.store import Store
from linklearn.study.variants import Variant
from linklearn.study.verdict import Verdict


@dataclass(frozen=True)
class Entrant:
    """A scored method. In a sweep there is one for each `setting` of the keys that affect it."""

    name: str
    role: Role
    knows: str
    setting: Point
    cost: Cost


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """All that a report needs. The result folder stores it.

    Attributes:
        table: The rows of `results.csv`.
        swept: The swept keys, which are columns of the table.
        remarks: What the reader should not miss, such as a method with too little data.
        notes: The set-up, and how to read the result.
        study_text: The study with every default filled in, without the user's folders.
        version: Of the linklearn that ran it.
    """

    title: str
    metrics: Sequence[Metric]
    verdict: Verdict
    table: pd.DataFrame
    swept: Sequence[str]
    seeds: int
    entrants: Sequence[Entrant]
    figures: Sequence[Figure]
    remarks: Sequence[str]
    notes: Sequence[str]
    study_text: str
    version: str

    def __repr__(self) -> str:
        return f"{self.table.to_string(index=False, max_rows=200)}\n\n{self.verdict}"


@dataclass(frozen=True, repr=False, eq=False)
class Result(Summary):
    """What `linklearn.run` returns. Models and raw scores are read when first asked for.

    Both are by label: a method's name, and in a sweep the values that affect it, as in
    "mlp at samples.train = 1000".

    Attributes:
        curves: The rows of `curves.csv`.
        num_jobs, num_reused: All the study's jobs, and those that an earlier run had finished.
    """

    curves: pd.DataFrame
    num_jobs: int
    num_reused: int
    study: Study
    scored: Sequence[Variant]
    store: Store

    @cached_property
    def models(self) -> Mapping[str, Any]:
        """The first seed's model of each method that has one."""
        models = {variant.label: self.store.model(variant.job(0)) for variant in self.scored}
        return {label: model for label, model in models.items() if model is not None}

    @cached_property
    def sheets(self) -> Mapping[str, Scoresheet]:
        """The raw scores and costs of each scored method."""
        return {each.label: Scoresheet.read(each, self.seeds, self.store) for each in self.scored}
