"""Sets of channels, streamed in batches of one size so that nothing compiles twice."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Complex

from linklearn.channels.base import Source, expand
from linklearn.channels.draws import AbstractDraws
from linklearn.channels.noise import Noise
from linklearn.core.splits import MAX_UNITS, Rows, thinned, units_of
from linklearn.core.threads import one_ahead
from linklearn.estimation.pilots import Layout
from linklearn.learning.batches import reuse_buffers
from linklearn.learning.pairs import Pairs, from_pairs

_POOL_BYTES = 300_000_000


@dataclass(frozen=True)
class Batch:
    """Channels, and noise of unit variance for their pilots. Only the first `count` are scored."""

    rows: Rows
    count: int
    units: Rows
    key: Array
    truth: Pairs
    clean: Pairs
    noise: Pairs

    def observed(self, variance: float) -> Pairs:
        return _add_noise(self.clean, self.noise, np.float32(variance**0.5))


@dataclass(frozen=True)
class Data:
    """Some rows of a source, seen through pilots and noise. The seed fixes both draws."""

    source: Source
    layout: Layout
    noise: Noise
    rows: Rows | range
    seed: int

    def __len__(self) -> int:
        return len(self.rows)

    def at_most(self, count: int) -> Self:
        """The first rows of a model, or rows spread evenly over those of a file."""
        rows = self.rows[:count] if isinstance(self.rows, range) else thinned(self.rows, count)
        return replace(self, rows=rows)

    def grids(self) -> Iterator[Complex[np.ndarray, "sample antenna symbol subcarrier"]]:
        for rows, count in self._chunks():
            yield from_pairs(expand(self.source.take(rows, self.seed)))[:count]

    def batches(self) -> Iterator[Batch]:
        labels = self._labels()
        drawn = ((*chunk, self.source.take(chunk[0], self.seed)) for chunk in self._chunks())
        for number, (rows, count, draws) in enumerate(one_ahead(drawn)):
            places = number * len(rows) + np.arange(count)
            units = places * self.num_units // len(self) if labels is None else labels[places]
            seeds = np.array([self.seed, rows[0]], np.uint32)
            yield Batch(rows, count, units, *_observe(draws, seeds, self.layout, self.noise))

    def pool(self) -> tuple[AbstractDraws, int]:
        """The channels in one piece, as far as memory allows, and how many there are.

        Those of a file are padded to its length, so that all folds share one compiled loop.
        """
        two = self.source.take(np.arange(2), self.seed)
        sizes = (leaf.nbytes // 2 for leaf in jax.tree.leaves(two) if len(leaf) == 2)
        room = max(2, _POOL_BYTES // sum(sizes))
        kept = self.at_most(room)
        length = len(kept if self.source.groups is None else self.source.groups)
        padded = replace(kept, rows=np.resize(kept.rows, min(length, room)))
        pieces = [self.source.take(rows, self.seed) for rows, _ in padded._chunks()]
        return jax.device_put(two.join(pieces)), len(kept)

    @property
    def num_units(self) -> int:
        """How many independent parts the scores are summed into."""
        labels = self._labels()
        return min(MAX_UNITS, len(self)) if labels is None else int(labels.max()) + 1

    def _labels(self) -> Rows | None:
        if self.source.groups is None:
            return None
        return units_of(self.source.groups[self.rows], grouped=self.source.grouped)

    def _chunks(self) -> Iterator[tuple[Rows, int]]:
        reuse_buffers()
        size = self.layout.axes.batch_size
        for start in range(0, len(self), size):
            rows = np.asarray(self.rows[start : start + size])
            yield np.pad(rows, (0, size - len(rows)), "edge"), len(rows)


@eqx.filter_jit
def _observe(
    draws: AbstractDraws, seeds: Array | np.ndarray, layout: Layout, noise: Noise
) -> tuple[Array, Pairs, Pairs, Pairs]:
    key, spare = jax.random.split(jax.random.fold_in(jax.random.key(seeds[0]), seeds[1]))
    clean = draws.at(*layout.index)
    return spare, draws.at(), clean, noise.draw(key, clean.shape[:-1])


@jax.jit
def _add_noise(clean: Pairs, noise: Pairs, deviation: ArrayLike) -> Pairs:
    return clean + deviation * noise
