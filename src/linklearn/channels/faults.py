"""What looks wrong in the rows of a file of channels, in sentences."""

from math import prod

import numpy as np

from linklearn.channels.bins import some_rows, spell_bins
from linklearn.channels.recordings import Sliceable, chunks
from linklearn.core.units import to_db

_LEAST_OUTLIER_DB = 6
_LEAST_OUTLIER_DISTANCE = 0.35
_OUTLIER_DEVIATIONS = 6
_ALIKE = 0.05
"""Near-copies differ by less than this share of what two rows typically do."""


def zero_rows(powers: np.ndarray) -> list[str]:
    rows = np.flatnonzero(powers == 0)
    return [f"All zero, and left out: {_rows(rows)}."] if len(rows) else []


def outliers(grids: Sliceable, bins: list[int], powers: np.ndarray) -> list[str]:
    """Rows whose power, or whose pattern of magnitudes, lies far from the median."""

    def patterns(rows: np.ndarray) -> np.ndarray:
        magnitudes = np.abs(rows)[..., bins].reshape(len(rows), -1).astype(float)
        return magnitudes / (np.linalg.norm(magnitudes, axis=1, keepdims=True) + 1e-300)

    live, usual = np.flatnonzero(powers), np.median(patterns(some_rows(grids)), axis=0)
    distances = [np.linalg.norm(patterns(part) - usual, axis=1) for part in chunks(grids)]
    kinds = {
        "power": _is_far(to_db(powers[live]), _LEAST_OUTLIER_DB),
        "shape": _is_far(np.concatenate(distances)[live], _LEAST_OUTLIER_DISTANCE),
    }
    return [
        f"Outliers in {kind}: {_rows(live[far])}. They are kept, and hold "
        f"{powers[live[far]].sum() / powers.sum():.1%} of the energy."
        for kind, far in kinds.items()
        if far.any()
    ]


def _is_far(values: np.ndarray, least: float) -> np.ndarray:
    """By a measure of spread that outliers do not move."""
    offsets = np.abs(values - np.median(values))
    return offsets > max(least, _OUTLIER_DEVIATIONS * 1.48 * float(np.median(offsets)))


def near_copies(grids: Sliceable, bins: list[int], powers: np.ndarray) -> list[str]:
    """Rows that repeat an earlier one up to a complex factor, among the first thousand or so."""
    size = prod(grids.shape[1:3]) * len(bins)
    live = np.flatnonzero(powers)[: int(np.clip(2**22 // size, 16, 1000))]
    if size < 8 or len(live) < 3:
        return []
    rows = grids[live][..., bins].reshape(len(live), -1) / np.sqrt(size * powers[live, None])
    gaps = 1 - np.abs(rows @ rows.conj().T) ** 2
    is_copy = np.tril(gaps < max(_ALIKE * np.median(gaps), _ALIKE**2), -1)
    # Where channels have few degrees of freedom, some pairs are that close by chance.
    chance = is_copy[len(live) // 2 :, : len(live) // 4].mean()
    repeats, exact = np.diagonal(is_copy, -1).mean(), np.tril(gaps < 1e-6, -2).any(axis=1)
    sentences = []
    if repeats > 0.02 + 2 * chance or repeats > 0.5:
        sentences.append(
            f"Near-duplicates: {repeats:.0%} of the first {len(live):,} rows nearly equal the row "
            "before. The file holds fewer independent channels than rows, so it is split by group "
            "or in blocks, and never at random."
        )
    if exact.any():
        sentences.append(
            f"Exact copies of earlier rows: {_rows(live[exact])}. A copy in the test data of a "
            "training row flatters learned methods."
        )
    return sentences


def _rows(rows: np.ndarray) -> str:
    runs = spell_bins(rows).split(",")
    listed = ",".join(runs[:8]) + ",..." * (len(runs) > 8)
    return f"{len(rows):,} row{'s' * (len(rows) > 1)} ({listed})"
