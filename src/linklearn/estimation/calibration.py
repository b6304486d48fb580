"""The error variance of an estimator, measured on data that it was not trained on."""

from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np
from jaxtyping import Float
from scipy.interpolate import make_interp_spline

from linklearn.core.model import stored
from linklearn.core.units import from_db, to_db
from linklearn.estimation.data import Data
from linklearn.estimation.filters import AbstractFilter
from linklearn.estimation.scoring import told_the_variance
from linklearn.learning.pairs import from_pairs

_MARGIN_DB = 10
_STEP_DB = 5


@stored("calibration")
@dataclass(frozen=True)
class Calibration:
    """At each SNR, the error is a power of the pilots' energy, times a profile along each axis.

    Attributes:
        lines: The slope and the offset of the mean error against that energy, both in dB.
    """

    snr_db: Float[np.ndarray, " snr"]
    lines: Float[np.ndarray, "snr 2"]
    profiles_db: tuple[Float[np.ndarray, "snr element"], ...]

    @classmethod
    def measure(cls, filter: AbstractFilter, data: Data, snr_db: tuple[float, ...]) -> Self:
        low, high = snr_db[0] - _MARGIN_DB, snr_db[-1] + _MARGIN_DB
        knots = np.linspace(low, high, ceil((high - low) / _STEP_DB) + 1)
        data = data.at_most(int(np.clip(2**24 // data.layout.axes.size, 16, 1024)))
        sums = [np.zeros((len(knots), length)) for length in data.layout.axes.shape]
        samples: list[list[np.ndarray]] = [[] for _ in knots]
        for batch in data.batches():
            for knot, variance in enumerate(from_db(-knots)):
                misses = from_pairs(told_the_variance(filter)(batch, variance) - batch.truth)
                errors = np.abs(misses[: batch.count]) ** 2
                energies = _energies(from_pairs(batch.observed(variance))[: batch.count], variance)
                samples[knot].append(np.array([energies, errors.mean(axis=(1, 2, 3))]))
                by_element = errors.sum(axis=0)
                for total, others in zip(sums, ((1, 2), (0, 2), (0, 1)), strict=True):
                    total[knot] += by_element.sum(axis=others) + 1e-30
        lines = np.array([_line(*np.hstack(own)) for own in samples])
        return cls(knots, lines, tuple(to_db(sum / sum.mean(1, keepdims=True)) for sum in sums))

    def __call__(
        self, observed: np.ndarray, variances: np.ndarray
    ) -> Float[np.ndarray, "sample antenna symbol subcarrier"]:
        def at_snr(values: np.ndarray) -> np.ndarray:
            snr_db = np.clip(-to_db(variances), self.snr_db[0] - 10, self.snr_db[-1] + 10)
            return make_interp_spline(self.snr_db, values, k=1)(snr_db)

        slopes, offsets = at_snr(self.lines).T
        levels = from_db(offsets + slopes * to_db(_energies(observed, variances)))
        factors = [levels, *(from_db(at_snr(profile)) for profile in self.profiles_db)]
        return np.einsum("n,na,nt,nf->natf", *(x.astype(np.float32) for x in factors))


def _energies(observed: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Over the energy that is expected, so that they lie around 1 at every SNR."""
    return np.mean(np.abs(observed) ** 2, axis=(1, 2, 3)) / (1 + variances) + 1e-12


def _line(energies: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """The slope is fitted in dB. The offset then matches the mean error, not the mean in dB."""
    centred = to_db(energies) - to_db(energies).mean()
    slope = float(np.clip(centred @ to_db(errors) / (centred @ centred + 1), 0, 1))
    return slope, float(to_db(errors.sum() / np.sum(energies**slope)))
