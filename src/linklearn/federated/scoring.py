"""Scores filters sample by sample, so that each client can be given its own."""

from dataclasses import dataclass
from functools import cached_property

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float

from linklearn.channels.noise import Noise
from linklearn.core.scores import NMSE, Metric, Score
from linklearn.core.splits import MAX_UNITS, Rows, contiguous_blocks
from linklearn.core.units import from_db, to_db
from linklearn.estimation.filters import AbstractFilter
from linklearn.federated.population import Part
from linklearn.federated.setup import Setup
from linklearn.learning.batches import in_batches

WORST = Metric(
    "worst_nmse_db", "the worst client's NMSE", "dB", True, kind="decibel", spelling=".2f"
)

Errors = Float[np.ndarray, "snr sample"]

_BLOCKS = 10


@dataclass(frozen=True)
class HeldOut:
    """Validation or test channels. A sample's noise is the same for every filter and SNR."""

    setup: Setup
    part: Part
    seed: int

    def errors(self, filter: AbstractFilter, client: int | None = None) -> Errors:
        """Squared errors, on one client's channels or on all."""

        def of_batch(rows: Rows, variances: np.ndarray) -> np.ndarray:
            # The padding of a batch has no variance, which a filter may divide by.
            variances = np.where(variances, variances, variances[0])
            truth = self.part.channels[rows]
            noise = np.sqrt(variances).reshape(-1, 1, 1, 1, 1) * self._noise[rows]
            return _energies(filter.apply(self.setup.layout.pick(truth) + noise, variances), truth)

        variances = from_db(np.negative(self.setup.snr_db)).astype(np.float32)
        cases = np.meshgrid(self._rows(client), variances)
        flat = in_batches(of_batch, list(map(np.ravel, cases)), self.setup.layout.axes.batch_size)
        return flat.reshape(len(variances), -1).astype(float)

    def nmse_db(self, errors: Errors, client: int | None = None) -> Float[np.ndarray, " snr"]:
        return to_db(errors.sum(axis=1) / self._energies[self._rows(client)].sum())

    def by_client_db(self, errors: Errors) -> Float[np.ndarray, "snr client"]:
        starts = self.part.bounds[:-1]
        return to_db(np.add.reduceat(errors, starts, 1) / np.add.reduceat(self._energies, starts))

    def scores(self, errors: Errors) -> list[Score]:
        """NMSE over all clients. Each unit holds a slice of each, so the clients stay as given."""
        counts = np.diff(self.part.bounds)
        places = np.arange(counts.sum()) - np.repeat(self.part.bounds[:-1], counts)
        most = min(counts.max(), MAX_UNITS if self.setup.stationary else _BLOCKS)
        units = places * most // np.repeat(counts, counts)
        if most < _BLOCKS:  # too few to resample, so the clients are resampled too
            units = contiguous_blocks(len(units), MAX_UNITS)
        return [
            Score.summed(NMSE.name, own, self._energies, units, {"snr_db": snr_db})
            for snr_db, own in zip(self.setup.snr_db, errors, strict=True)
        ]

    def worst(self, errors: Errors) -> list[Score]:
        most, scores = min(_BLOCKS, np.diff(self.part.bounds).min()), []
        clients = self.by_client_db(errors).argmax(axis=1)
        for snr_db, own, client in zip(self.setup.snr_db, errors, clients, strict=True):
            rows = self._rows(client)
            units, point = contiguous_blocks(len(rows), most), {"snr_db": snr_db}
            scores.append(Score.summed(WORST.name, own[rows], self._energies[rows], units, point))
        return scores

    def _rows(self, client: int | None) -> Rows:
        return np.asarray(
            range(len(self.part.channels)) if client is None else self.part.rows(client)
        )

    @cached_property
    def _energies(self) -> Float[np.ndarray, " sample"]:
        return _energies(self.part.channels, 0).astype(float)

    @cached_property
    def _noise(self) -> np.ndarray:
        shape = len(self.part.channels), *self.setup.layout.shape
        return np.asarray(_draw(self.setup.noise, np.array(self.seed, np.uint32), shape))


def _energies(grids: Array | np.ndarray, offset: np.ndarray | float) -> np.ndarray:
    rows = (np.asarray(grids) - offset).reshape(len(grids), -1)
    return np.einsum("nk,nk->n", rows, rows)


@eqx.filter_jit
def _draw(noise: Noise, seed: Array | np.ndarray, shape: tuple[int, ...]) -> Array:
    return noise.draw(jax.random.key(seed), shape)
