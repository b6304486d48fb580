"""The one layout that constellations and block codes share, and its geometry.

A codebook has one row for each message, and the row's index in binary is its label. A
constellation makes one use of the channel, with two axes. A block code makes n real uses.
"""

from typing import Any

import numpy as np
from jaxtyping import Complex, Float, Int
from scipy.spatial import KDTree

Codebook = Float[np.ndarray, "message use axis"]
Points = Complex[np.ndarray, " message"] | Float[np.ndarray, "message use"]
"""A codebook as users see it: complex points, or rows of real numbers."""

MAX_MESSAGES = 1024


def as_codebook(points: Points) -> Codebook:
    if points.ndim == 1:
        return np.stack([points.real, points.imag], axis=-1)[:, None, :].astype(float)
    return points[..., None].astype(float)


def as_points(codebook: Codebook) -> Points:
    return codebook[:, 0] @ [1, 1j] if codebook.shape[-1] == 2 else codebook[..., 0]


def energies(codebook: Float[Any, "message use axis"]) -> Float[Any, "message use 1"]:
    return (codebook**2).sum(axis=-1, keepdims=True)


def normalised(codebook: Codebook) -> Codebook:
    """Scaled to a mean energy of 1 for each use of the channel."""
    scaled = codebook / np.abs(codebook).max()  # squares of extreme units would overflow
    return scaled / np.sqrt(energies(scaled).mean())


def peak_to_average(codebook: Codebook) -> float:
    return float(energies(normalised(codebook)).max())


def nearest_distances(codebook: Codebook) -> Float[np.ndarray, " message"]:
    """From each codeword to its nearest neighbour."""
    rows = codebook.reshape(len(codebook), -1)
    return KDTree(rows).query(rows, k=2)[0][:, 1]


def min_distance_sq(codebook: Codebook) -> float:
    return float(nearest_distances(codebook).min() ** 2)


def num_bits(count: int) -> int | None:
    """The bits that `count` messages carry, or None if that is no whole number."""
    return count.bit_length() - 1 if count.bit_count() == 1 else None


def label_bits(count: int) -> Int[np.ndarray, "message bit"]:
    """Each label's bits, the most significant first."""
    return np.arange(count)[:, None] >> np.arange((count - 1).bit_length())[::-1] & 1


def spell_label(label: int, count: int) -> str:
    return f"{label:0{bits}b}" if (bits := num_bits(count)) else str(label)
