"""The model that a user takes away: a filter, in the units and on the bins of their channels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Complex, Float
from numpy.typing import ArrayLike

from linklearn.core.errors import InputError
from linklearn.core.model import AbstractModel, stored
from linklearn.estimation.calibration import Calibration
from linklearn.estimation.filters import AbstractFilter
from linklearn.estimation.noise_meter import NoiseMeter
from linklearn.estimation.pilots import Layout
from linklearn.learning.batches import in_batches
from linklearn.learning.compilation import on_device
from linklearn.learning.pairs import from_pairs, to_pairs

MIN_VARIANCE = 1e-8
"""Relative to the mean power. Single precision cannot use a lower one."""


@stored("estimator")
@dataclass(frozen=True, repr=False, eq=False)
class Estimator(AbstractModel):
    """Estimates whole channels from their noisy values at the pilots.

    Attributes:
        power: The mean power of the training channels, in the user's units.
    """

    layout: Layout
    power: float
    filter: AbstractFilter
    meter: NoiseMeter
    calibration: Calibration

    def __call__(
        self,
        observed: Complex[ArrayLike, "sample antenna pilot_symbol pilot_subcarrier"],
        noise_variance: ArrayLike | None = None,
        *,
        return_variance: bool = False,
    ) -> Any:
        """The channels (sample, antenna, symbol, subcarrier), with zeros at any unused bins.

        Args:
            observed: The channels plus noise at the pilots, in order of frequency.
            noise_variance: Per complex value and in the units of `observed`: one number, or one
                for each sample. Without it, each sample's is estimated from its pilots.
            return_variance: Whether to return each element's error variance too.
        """
        scaled = self._scaled(observed)
        variances = self._variances(scaled, noise_variance)
        estimates = in_batches(self._filter.apply, [to_pairs(scaled), variances], self._batch_size)
        estimates *= np.float32(self.power**0.5)
        channels = self._on_all_bins(from_pairs(estimates))
        if not return_variance:
            return channels
        return channels, self._on_all_bins(self.calibration(scaled, variances) * self.power)

    def noise_variance(self, observed: ArrayLike) -> Float[np.ndarray, " sample"]:
        """Each sample's noise variance, estimated from its pilots."""
        return self._variances(self._scaled(observed), None).astype(float) * self.power

    def pilots_of(self, channels: ArrayLike) -> np.ndarray:
        """Picks the pilots from whole grids (sample, antenna, symbol, subcarrier)."""
        axes, channels = self.layout.axes, np.asarray(channels)
        expected = (*axes.shape[:2], axes.num_bins)
        if channels.shape[1:] != expected:
            raise InputError(
                f"channels: this model was trained on (antenna, symbol, subcarrier) = {expected}, "
                f"got the shape {channels.shape} with samples first"
            )
        bins = np.take(axes.bins, self.layout.subcarriers)
        return channels[:, :, self.layout.index[0]][..., bins]

    @property
    def num_parameters(self) -> int:
        return self.filter.num_parameters

    @property
    def flops(self) -> int:
        return self.filter.flops

    def __repr__(self) -> str:
        costs = ((self.num_parameters, "parameters"), (self.flops, "FLOPs"))
        known = "".join(f", {count:,} {unit}" for count, unit in costs if count is not None)
        return f"Estimator({self.layout.axes} from pilots {self.layout.shape}{known})"

    @cached_property
    def _filter(self) -> AbstractFilter:
        return on_device(self.filter)

    @property
    def _batch_size(self) -> int:
        return self.layout.axes.batch_size

    def _scaled(self, observed: ArrayLike) -> np.ndarray:
        observed = np.asarray(observed)
        if observed.shape[1:] != self.layout.shape or not len(observed):
            raise InputError(
                f"observed: this model takes samples of (antenna, pilot symbol, pilot subcarrier) "
                f"= {self.layout.shape}, got the shape {observed.shape}"
            )
        if observed.dtype.kind != "c":
            raise InputError(f"observed: must be complex, got {observed.dtype}")
        for sample in np.flatnonzero(~np.isfinite(observed).all(axis=(1, 2, 3)))[:1]:
            raise InputError(f"observed: must be finite, got NaN or infinity in sample {sample}")
        return (observed / self.power**0.5).astype(np.complex64, copy=False)

    def _variances(self, scaled: np.ndarray, given: ArrayLike | None) -> np.ndarray:
        if given is None:
            return in_batches(on_device(self.meter), [to_pairs(scaled)], self._batch_size)
        values = np.ravel(given)
        if values.dtype.kind not in "iuf" or not np.all(np.isfinite(values) & (values >= 0)):
            raise InputError(f"noise_variance: must be finite and not negative, got {given}")
        if len(values) not in (1, len(scaled)):
            raise InputError(
                f"noise_variance: must be one number or one for each of the {len(scaled):,} "
                f"samples, got {len(values):,}"
            )
        relative = np.maximum(values.astype(float) / self.power, MIN_VARIANCE)
        return np.broadcast_to(relative, len(scaled)).astype(np.float32)

    def _on_all_bins(self, values: np.ndarray) -> np.ndarray:
        axes = self.layout.axes
        if axes.bins == tuple(range(axes.num_bins)):
            return values
        placed = np.zeros((*values.shape[:-1], axes.num_bins), values.dtype)
        placed[..., axes.bins] = values
        return placed
