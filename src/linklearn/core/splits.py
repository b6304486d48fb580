"""Splitting data into training, validation and test sets, and into units for intervals."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pydantic
from jaxtyping import Int

from linklearn.core.errors import InputError
from linklearn.core.options import Options
from linklearn.core.units import format_bytes

Rows = Int[np.ndarray, " row"]
_Count = Annotated[int, pydantic.Field(ge=2, le=1_000_000_000)]

MAX_UNITS = 200
"""Scores are summed into at most this many units, so that they do not grow with the test."""

_NUM_BLOCKS = 20
_NUM_SCORED_BLOCKS = 10
_NUM_FOLDS = 5
_ENOUGH_GROUPS = 50


class Samples(Options):
    """The `[samples]` table. A task fills in what is left out."""

    train: _Count | None = None
    validation: _Count | None = None
    test: _Count | None = None

    def filled(self, train: int, validation: int, test: int) -> "Samples":
        return Samples(
            train=self.train or train,
            validation=self.validation or validation,
            test=self.test or test,
        )

    def count(self, split: str) -> int:
        """The filled-in size of "train", "validation" or "test"."""
        return getattr(self, split)

    def check_memory(self, bytes_each: int, limit: int, things: str) -> None:
        """Refuses a filled-in split of `things` that would take more than `limit` bytes."""
        for split, count in self:
            if count * bytes_each > limit:
                raise InputError(
                    f"samples.{split}: the {things} may take {format_bytes(limit)}, got "
                    f"{count:,} samples, which take {format_bytes(count * bytes_each)}"
                )


@dataclass(frozen=True)
class Split:
    """Rows of a file. No group has rows in two of the three."""

    train: Rows
    validation: Rows
    test: Rows

    def without_test(self) -> "Split":
        """Trains on the test rows too, for a model that is tested elsewhere or was already."""
        return Split(np.union1d(self.train, self.test), self.validation, self.test[:0])

    def rows(self, name: str, samples: Samples) -> Rows:
        """Those of "train", "validation" or "test", thinned to any count that `samples` gives."""
        return thinned(getattr(self, name), getattr(samples, name))


def contiguous_blocks(num_rows: int, num_blocks: int = _NUM_BLOCKS) -> Rows:
    """Labels each row with its block: the stand-in for groups, since neighbours are correlated."""
    return np.arange(num_rows) * min(num_blocks, num_rows) // num_rows


def number_groups(labels: np.ndarray) -> Rows:
    """Renumbers groups 0, 1, 2 and so on in order of appearance, whatever they are called."""
    _, first_rows, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[inverse]


def units_of(groups: Rows, *, grouped: bool = True) -> Rows:
    """Each row's unit for resampling: its group, or a run of groups where they are many.

    Args:
        grouped: Whether the groups are the user's. A split holds too few stand-in blocks for an
            interval, so its rows are cut into blocks anew.
    """
    if not grouped:
        return contiguous_blocks(len(groups), _NUM_SCORED_BLOCKS)
    numbers = number_groups(groups)
    return contiguous_blocks(numbers.max() + 1, MAX_UNITS)[numbers]


def split_groups(groups: Rows, fold: int = 0) -> Split:
    """Holds out a fifth of the groups for the test, and an eighth for validation.

    Each held-out set is a run of neighbours, never a random pick, because groups recorded one
    after another are often alike. Fold 0 tests on the last groups, and the `num_folds` folds
    together test every group once.
    """
    numbers = number_groups(groups)
    count = int(numbers.max()) + 1
    if count < 3:
        raise InputError(
            f"training, validation and test data need at least 3 groups or rows, got {count}"
        )
    tested = np.array_split(np.arange(count)[::-1], num_folds(groups))[fold]
    validated = (tested.min() - 1 - np.arange(max(1, round(count / 8)))) % count
    in_test, in_validation = np.isin(numbers, tested), np.isin(numbers, validated)
    return Split(*map(np.flatnonzero, (~in_test & ~in_validation, in_validation, in_test)))


def num_folds(groups: Rows) -> int:
    return min(_NUM_FOLDS, len(np.unique(groups)))


def scored_splits(groups: Rows, *, grouped: bool) -> list[Split]:
    """Every fold if the user's groups are few, so that each is tested once, and else one split.

    A few rows count as a few groups, since a test of one row would pass for an exact figure.
    """
    few = len(np.unique(groups)) < (_ENOUGH_GROUPS if grouped else _NUM_BLOCKS)
    return [split_groups(groups, fold) for fold in range(num_folds(groups) if few else 1)]


def thinned(rows: Rows, count: int | None) -> Rows:
    """At most `count` of the rows, evenly spread."""
    if count is None or count >= len(rows):
        return rows
    return rows[np.arange(count) * len(rows) // count]
