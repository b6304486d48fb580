"""A trained estimator as the channel estimator of a Sionna link. This module needs Sionna 2."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sionna.phy.ofdm import BaseChannelEstimator

from linklearn.channels.bins import spell_bins
from linklearn.core.errors import InputError, blamed_on
from linklearn.estimation.estimator import Estimator


class SionnaEstimator(BaseChannelEstimator):
    """Takes the place of `LSChannelEstimator`: `h_hat, err_var = estimator(y, no)`.

    The model's subcarriers are the grid's effective ones, or all `fft_size` of them. No gradient
    flows through it.

    Args:
        models: One for each stream, transmitter by transmitter, since their pilots differ.
    """

    def __init__(
        self, resource_grid: Any, models: Estimator | Sequence[Estimator], **kwargs: Any
    ) -> None:
        super().__init__(resource_grid, **kwargs)
        pattern = resource_grid.pilot_pattern
        mask = _to_numpy(pattern.mask).astype(bool)
        pilots = np.zeros(mask.shape, complex)
        pilots[mask] = _to_numpy(pattern.pilots).ravel()
        self._streams = mask.shape[:2]
        self._effective = np.asarray(resource_grid.effective_subcarrier_ind)
        models = [models] if isinstance(models, Estimator) else list(models)
        if len(models) != np.prod(self._streams):
            raise InputError(
                f"models: must be one for each of the {np.prod(self._streams)} streams, "
                f"got {len(models)}"
            )
        self._parts = []
        for number, own in enumerate(pilots.reshape(-1, *mask.shape[2:])):
            with blamed_on(f"models[{number}]"):
                self._parts.append(self._fitted(models[number], own, resource_grid.fft_size))

    def _fitted(
        self, model: Estimator, pilots: np.ndarray, fft_size: int
    ) -> tuple[Estimator, np.ndarray, np.ndarray]:
        """The model, the FFT's bins that it works on, and the pilots that are sent there."""
        axes = model.layout.axes
        if axes.num_symbols != len(pilots) or axes.num_bins not in (fft_size, pilots.shape[1]):
            raise InputError(
                f"is for another grid: this one has {len(pilots)} symbols and {pilots.shape[1]} of "
                f"{fft_size} subcarriers, got {axes.num_symbols} and {axes.num_bins}"
            )
        bins = np.arange(fft_size) if axes.num_bins == fft_size else self._effective
        sent = np.zeros((1, axes.shape[0], len(pilots), fft_size), complex)
        sent[..., self._effective] = pilots
        own = model.pilots_of(sent[..., bins])
        if not own.all():
            symbols, subcarriers = np.nonzero(sent[0, 0][:, bins])
            raise InputError(
                f"must use only the pilots that are sent, on symbols {spell_bins(symbols)} and "
                f"subcarriers {spell_bins(subcarriers)}"
            )
        return model, bins, own

    def call(self, y: torch.Tensor, no: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        received, noise = _to_numpy(y).reshape(-1, *y.shape[2:]), _to_numpy(no)
        by_antenna = np.broadcast_to(
            noise.reshape(noise.shape + (1,) * (3 - noise.ndim)), y.shape[:3]
        )
        results = []
        for model, bins, pilots in self._parts:
            variances = by_antenna.mean(axis=2).ravel() * np.mean(np.abs(pilots) ** -2)
            observed = model.pilots_of(received[..., bins]) / pilots
            both = model(observed, variances, return_variance=True)
            results.append([each[..., np.isin(bins, self._effective)] for each in both])
        shape = (*y.shape[:3], *self._streams, y.shape[3], -1)
        h_hat, err_var = (np.stack(each, 2).reshape(shape) for each in zip(*results, strict=True))
        return (
            torch.as_tensor(h_hat, dtype=self.cdtype, device=self.device),
            torch.as_tensor(err_var, dtype=self.dtype, device=self.device),
        )


def _to_numpy(values: Any) -> np.ndarray:
    return torch.as_tensor(values).detach().cpu().numpy()
