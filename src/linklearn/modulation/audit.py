"""What a codebook holds, and what looks wrong in it, in sentences."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform

from linklearn.core.units import to_db
from linklearn.modulation.codebooks import (
    Codebook,
    energies,
    label_bits,
    nearest_distances,
    normalised,
    num_bits,
    peak_to_average,
    spell_label,
)
from linklearn.modulation.modem import Modem

_MOST_LISTED = 10
_NEARLY = 1.05
"""Neighbours up to this many times a point's least distance count as its nearest."""


class Ring(NamedTuple):
    radius: float
    size: int


def collapsed_groups(codebook: Codebook) -> list[list[int]]:
    """The labels of codewords that lie together: far closer than those of any usable design."""
    is_close = _distances(codebook) < min(0.1, 2 / len(codebook))
    if not is_close.any():
        return []
    group = connected_components(is_close)[1]
    return [np.flatnonzero(group == g).tolist() for g in np.flatnonzero(np.bincount(group) > 1)]


def rings(codebook: Codebook) -> list[Ring]:
    """A constellation's rings at unit energy, from the inside out, or none if its radii blur."""
    radii = np.sort(np.sqrt(energies(normalised(codebook)).ravel()))
    most = max(len(radii) / 6, min(len(radii) / 2, 3))
    for tolerance in (1e-3, 0.35 / len(radii) ** 0.5):
        groups = np.split(radii, np.flatnonzero(np.diff(radii) > tolerance) + 1)
        if len(groups) <= most and max(map(np.ptp, groups)) <= tolerance:
            return [Ring(float(group.mean()), len(group)) for group in groups]
    return []


def describe(codebook: Codebook) -> list[str]:
    """The energy, rings and nearest neighbours, and then any collapsed points."""
    count, uses, axes = codebook.shape
    kind = "points" if axes == 2 else f"codewords of {uses} real values"
    sentences = [
        f"{count} {kind}, with mean energy {energies(codebook).mean():.3g} and a peak-to-average "
        f"power of {to_db(peak_to_average(codebook)):.2f} dB."
    ]
    if axes == 2:
        found = [f"{size} at radius {radius:.2f}" for radius, size in rings(codebook)]
        sentences.append(f"Rings at unit energy: {_listed(found)}." if found else "No clear rings.")
    return [*sentences, _neighbours(codebook), *faults(codebook)]


def describe_modem(modem: Modem) -> list[str]:
    level = f"Its mean power is sent {modem.backoff_db:.2f} dB below the limit."
    return describe(modem.codebook) + [level] * (modem.backoff_db >= 0.005)


def faults(codebook: Codebook) -> list[str]:
    """A sentence that names the collapsed points, if there are any."""
    groups = [
        " and ".join(spell_label(label, len(codebook)) for label in group)
        for group in collapsed_groups(codebook)
    ]
    if not groups:
        return []
    return [f"Collapsed points, which no receiver can tell apart: {_listed(groups)}."]


def _neighbours(codebook: Codebook) -> str:
    count, least = len(codebook), nearest_distances(normalised(codebook))
    first, second = np.nonzero(_distances(codebook) <= _NEARLY * least[:, None])
    sentence = (
        f"At unit energy, nearest neighbours are {least.min():.3g} to {least.max():.3g} apart "
        f"(d²min = {least.min() ** 2:.4g}), and each has {len(first) / count:.3g} on average"
    )
    if not num_bits(count):
        return f"{sentence}. With {count} points there are no bit labels."
    flips = label_bits(count)[first ^ second].sum(axis=1).mean()
    return f"{sentence}; their labels differ in {flips:.2f} bits (1 is Gray)."


def _distances(codebook: Codebook) -> np.ndarray:
    """At unit energy, with each codeword infinitely far from itself."""
    distances = squareform(pdist(normalised(codebook).reshape(len(codebook), -1)))
    np.fill_diagonal(distances, np.inf)
    return distances


def _listed(items: list[str]) -> str:
    more = len(items) - _MOST_LISTED
    return "; ".join(items[:_MOST_LISTED] + [f"{more} more"] * (more > 0))
