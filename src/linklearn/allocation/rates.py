"""Gain matrices, link weights and the sum rate that every method is scored by."""

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from linklearn.core.errors import InputError
from linklearn.core.scores import Metric

SUM_RATE = Metric("sum_rate", "sum rate", "bit/s/Hz", negligible=1e-4, spelling=".4f")
MEAN_POWER = Metric("mean_power", "mean power as a share of the maximum", spelling=".3f")

Gains = Float[np.ndarray, "sample receiver transmitter"]
"""Power gains over the noise power, at full transmit power."""

PerLink = Float[np.ndarray, "sample link"]

MAX_LINKS = 1000
MAX_GAIN = 1e15
"""150 dB over the noise. Single precision overflows not far above it."""


def sum_rate(
    gains: Gains, powers: PerLink, weights: ArrayLike = 1.0
) -> Float[np.ndarray, " sample"]:
    """Σ wₖ·log2(1 + SINRₖ) in bit/s/Hz, with interference treated as noise.

    >>> sum_rate(np.array([[[3.0, 2.0], [0.0, 7.0]]]), np.ones((1, 2)))
    array([4.])
    """
    signal = np.einsum("nkk,nk->nk", gains, powers, dtype=float)
    received = np.einsum("njk,nk->nj", gains, powers, dtype=float)
    return np.sum(np.log2(1 + signal / (1 + (received - signal))) * weights, axis=1)


def check_gains(gains: np.ndarray, name: str, limit: float = MAX_GAIN) -> None:
    """Refuses anything but a stack of square matrices of power gains."""
    if gains.dtype.kind not in "biuf":
        hint = "; give the power gains |h|², not amplitudes" if gains.dtype.kind == "c" else ""
        raise InputError(f"{name} must be real numbers, got {gains.dtype.name}{hint}")
    if gains.ndim != 3 or gains.shape[1] != gains.shape[2]:
        raise InputError(
            f"{name} must be square matrices with the axes (sample, receiver, transmitter), "
            f"got the shape {gains.shape}"
        )
    if not 1 <= gains.shape[1] <= MAX_LINKS:
        raise InputError(f"{name} must have 1 to {MAX_LINKS:,} links, got {gains.shape[1]:,}")
    if not (gains.min(initial=0) >= 0 and float(gains.max(initial=0)) <= limit):
        index = np.argwhere(~((gains >= 0) & (gains <= np.float64(limit))))[0]
        value = gains[tuple(index)]
        rule = "linear power gains, not negative or in dB" if value < 0 else f"at most {limit:g}"
        raise InputError(
            f"{name} must be {rule if np.isfinite(value) else 'finite'}, got {value:g} at index "
            f"{index.tolist()} (counting from 0)"
        )


def relative_weights(weights: ArrayLike | None, num_samples: int, num_links: int) -> PerLink:
    """Each sample's link weights over their mean, since only their ratios matter to a method."""
    if weights is None:
        return np.ones((num_samples, num_links), np.float32)
    given = np.asarray(weights, float)
    if given.shape not in ((num_links,), (num_samples, num_links)):
        raise InputError(
            f"weights: must have one value for each of the {num_links} links, "
            f"got the shape {given.shape}"
        )
    if not (np.isfinite(given).all() and (given >= 0).all() and given.any(axis=-1).all()):
        raise InputError(
            "weights: must be finite, not negative and not all zero, "
            f"got {np.array2string(given, threshold=8)}"
        )
    relative = given / given.mean(axis=-1, keepdims=True)
    return np.broadcast_to(relative, (num_samples, num_links)).astype(np.float32, order="C")
