"""Fits and scores a method on each fold of a file, or once on simulated data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Generic, TypeVar

from linklearn.core.splits import Split
from linklearn.core.timing import timed

DataT = TypeVar("DataT")
FittedT = TypeVar("FittedT")
ScoredT = TypeVar("ScoredT")


@dataclass(frozen=True)
class CrossValidation(Generic[DataT, FittedT, ScoredT]):
    """The scores of every fold, and the fit to hand over.

    Attributes:
        data: What `fitted` was fitted to.
        seconds: Of a typical fold's fit.
    """

    scored: list[ScoredT]
    data: DataT
    fitted: FittedT
    seconds: float


def cross_validate(
    splits: Sequence[Split | None],
    open_data: Callable[[Split | None], DataT],
    fit: Callable[[DataT], FittedT],
    score: Callable[[FittedT, DataT], ScoredT],
) -> CrossValidation[DataT, FittedT, ScoredT]:
    """Holds one fold's data at a time. After several folds it fits once more, with no test rows.

    Args:
        splits: `[None]` for simulated data.
    """
    scored, seconds = [], []
    for split in splits:
        fitted, spent = timed(fit, data := open_data(split))
        scored.append(score(fitted, data))
        seconds.append(spent)
    if len(splits) > 1 and splits[0]:
        fitted = fit(data := open_data(splits[0].without_test()))
    return CrossValidation(scored, data, fitted, median(seconds))
