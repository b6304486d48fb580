"""Bit labels for a given geometry: near neighbours should differ in few bits."""

import numba
import numpy as np
from jaxtyping import Float, Int
from scipy.spatial import KDTree

from linklearn.modulation.codebooks import Codebook, num_bits
from linklearn.modulation.kernels import count_ones

_NEIGHBOURS = 8
_SWAPS_PER_POINT = 4000


def labelled(codebook: Codebook) -> Codebook:
    return codebook[label_order(codebook)]


def label_order(codebook: Codebook) -> Int[np.ndarray, " message"]:
    """The row that should take each label, by simulated annealing over swaps of two labels."""
    count = len(codebook)
    if count < 4 or (bits := num_bits(count)) is None:
        return np.arange(count)
    rows = codebook.reshape(count, -1)
    neighbours, confusion = _confusion(rows)
    holders = _by_bisection(rows, np.arange(count))
    return _anneal(holders, neighbours, confusion, bits, np.random.default_rng(0))


def _confusion(
    rows: Float[np.ndarray, "message axis"],
) -> tuple[Int[np.ndarray, "message neighbour"], Float[np.ndarray, "message neighbour"]]:
    """Each row's neighbours and a symmetric weight for each, which is near 1 for the nearest."""
    distances = KDTree(rows).query(rows, k=min(_NEIGHBOURS * rows.shape[1] // 2 + 1, len(rows)))[0]
    scale = np.mean(distances[:, 1:3] ** 2) + 1e-12
    gaps = ((rows[:, None] - rows) ** 2).sum(axis=-1)
    weights = np.exp(2 - 2 * gaps / scale) * (gaps <= distances[:, -1:] ** 2)
    weights = np.maximum(weights, weights.T) * (1 - np.eye(len(rows)))
    neighbours = np.argsort(-weights, axis=1)[:, : max(1, np.count_nonzero(weights, axis=1).max())]
    return neighbours, np.take_along_axis(weights, neighbours, axis=1)


def _by_bisection(rows: np.ndarray, members: np.ndarray, depth: int = 0) -> np.ndarray:
    """Halves the rows along each axis in turn, mirroring one half: on a grid, the Gray code."""
    if len(members) == 1:
        return members
    axis = depth % rows.shape[1]
    low, high = np.split(members[np.argsort(rows[members, axis], kind="stable")], 2)
    mirrored = rows * np.where(np.arange(rows.shape[1]) == axis, -1, 1)
    return np.r_[_by_bisection(rows, low, depth + 1), _by_bisection(mirrored, high, depth + 1)]


@numba.njit(nogil=True, cache=True)
def _anneal(
    holders: np.ndarray,
    neighbours: np.ndarray,
    confusion: np.ndarray,
    bits: int,
    generator: np.random.Generator,
) -> np.ndarray:
    labels = np.argsort(holders)

    def cost(row: int) -> float:
        total = 0.0
        for k, other in enumerate(neighbours[row]):
            total += confusion[row, k] * count_ones(labels[row] ^ labels[other])
        return total

    best, excess, steps = holders.copy(), 0.0, _SWAPS_PER_POINT * len(holders)
    for step in range(steps):
        # Offer a row a label that is one bit from that of a near neighbour.
        first = int(generator.random() * len(holders))
        model = neighbours[first, int(generator.random() ** 2 * neighbours.shape[1])]
        second = holders[labels[model] ^ 1 << int(generator.random() * bits)]
        before = cost(first) + cost(second)
        labels[first], labels[second] = labels[second], labels[first]
        rise = cost(first) + cost(second) - before
        if rise > (1 - step / steps) * generator.standard_exponential():
            labels[first], labels[second] = labels[second], labels[first]
            continue
        holders[labels[first]], holders[labels[second]] = first, second
        if (excess := excess + rise) < -1e-9:
            best[:], excess = holders, 0.0
    return best
