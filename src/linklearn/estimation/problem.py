"""An estimation problem: its channels, pilots and noise, split for training and testing."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linklearn.channels.base import Source
from linklearn.channels.noise import Noise
from linklearn.core.errors import InputError
from linklearn.core.seeds import derive_seed
from linklearn.core.splits import Rows, Samples, Split, scored_splits, split_groups, thinned
from linklearn.estimation.data import Data
from linklearn.estimation.pilots import Layout


class Fold(NamedTuple):
    train: Data
    validation: Data
    test: Data


@dataclass(frozen=True)
class Problem:
    """Without `test_source`, the test data is held out from `source`.

    Attributes:
        samples: For a model, how many to draw. For a file, the most rows to use.
    """

    source: Source
    test_source: Source | None
    layout: Layout
    noise: Noise
    samples: Samples

    @property
    def tested(self) -> Source:
        return self.test_source or self.source

    def counts(self) -> Samples:
        """`samples`, with defaults for whatever is drawn from a model.

        Small grids get enough test samples for ±0.1 dB, and large ones what time allows.
        """

        def within(elements: float, least: int, most: int) -> int:
            return int(np.clip(round(elements / self.layout.axes.size, -2), least, most))

        drawn: dict[str, int] = {}
        if self.source.groups is None:
            drawn |= {"train": within(2e8, 200, 50_000), "validation": within(5e7, 32, 2000)}
        if self.tested.groups is None:
            drawn |= {"test": within(2e8, 100, 10_000)}
        return Samples(**drawn | self.samples.model_dump(exclude_none=True))

    def folds(self, seed: int) -> list[Fold]:
        """Several where a file has few groups. Together they then test each group once."""
        return [
            Fold(*(self._data(name, split, seed) for name in Fold._fields))
            for split in self._splits()
        ]

    def everything(self, seed: int) -> Data:
        """All of a file, for the model that is handed over after cross-validation."""
        rows = np.arange(np.asarray(self.source.groups).size)
        return self._data("train", Split(rows, rows[:0], rows[:0]), seed)

    def _splits(self) -> list[Split] | list[None]:
        if self.source.groups is None:
            return [None]
        if self.test_source:
            return [split_groups(self.source.groups).without_test()]
        return scored_splits(self.source.groups, grouped=self.source.grouped)

    def _data(self, name: str, split: Split | None, seed: int) -> Data:
        source, count = self.tested if name == "test" else self.source, self.counts().count(name)
        rows: Rows | range
        if source.groups is None:
            rows = range(count)
        else:
            rows = getattr(split, name) if source is self.source else np.arange(len(source.groups))
            if count and count > len(rows):
                raise InputError(
                    f"samples.{name}: the file has {len(rows):,} rows to spare for that, "
                    f"got {count:,}"
                )
            rows = thinned(rows, count)
        return Data(source, self.layout, self.noise, rows, derive_seed(seed, name))
