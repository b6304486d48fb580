"""The result of a study: all that its report and its folder are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from linklearn.core.figures import Figure
from linklearn.core.scores import Metric
from linklearn.study.file import Study
from linklearn.study.scoresheet import Scoresheet
from linklearn.study.verdict import Verdict


@dataclass(frozen=True, repr=False)
class Result:
    """What `linklearn.run` returns.

    Attributes:
        table: The rows of `results.csv`.
        curves: The rows of `curves.csv`.
        sheets: The raw scores and costs of each scored method.
        remarks: What the reader should not miss, such as a method with too little data.
        notes: The set-up, and how to read the result.
    """

    study: Study
    title: str
    metrics: Sequence[Metric]
    verdict: Verdict
    table: pd.DataFrame
    curves: pd.DataFrame
    sheets: Mapping[str, Scoresheet]
    figures: Sequence[Figure]
    remarks: Sequence[str]
    notes: Sequence[str]

    @property
    def models(self) -> dict[str, Any]:
        """The first seed's model of each method that has one."""
        models = {name: sheet.outcomes[0].model for name, sheet in self.sheets.items()}
        return {name: model for name, model in models.items() if model is not None}

    def __repr__(self) -> str:
        return f"{self.table.to_string(index=False)}\n\n{self.verdict}"
