"""The classical constellations and codes, with unit mean energy and in the order of labels."""

from collections.abc import Sequence
from itertools import product
from math import ceil

import numpy as np
from jaxtyping import Complex, Float, Int

from linklearn.modulation.codebooks import label_bits, num_bits

Constellation = Complex[np.ndarray, " message"]

_CODE_STARTS = 30


def psk(count: int) -> Constellation:
    """Points on a circle, with Gray labels if `count` is a power of two."""
    places = _gray_places(count) if num_bits(count) else np.arange(count)
    return np.exp(2j * np.pi * (places + 0.5 * (count > 2)) / count)


def rectangular_qam(bits: int) -> Constellation:
    """Gray QAM, square if `bits` is even. The leading bits choose the in-phase level."""
    return _unit(_odd_grid(bits))


def cross_qam(bits: int) -> Constellation:
    """QAM for an odd number of bits from 5 up, with Smith's nearly Gray labels.

    The outer columns of the rectangle are folded on to its top and bottom.
    """
    grid, height = _odd_grid(bits), 2 ** (bits // 2)
    x, y = np.abs(grid.real), np.abs(grid.imag)
    folded = np.where(
        y > height / 2, x - height + 1j * (2 * height - y), 2 * height - x + 1j * (height + y)
    )
    folded = np.sign(grid.real) * folded.real + 1j * np.sign(grid.imag) * folded.imag
    return _unit(np.where(x > 1.5 * height, folded, grid))


def gray_apsk(num_rings: int, per_ring: int) -> Constellation:
    """Like rings at the quantiles of a Gaussian. The leading bits choose the ring."""
    radii = np.sqrt(-np.log1p(-(_gray_places(num_rings) + 0.5) / num_rings))
    return _unit(np.outer(radii, psk(per_ring)).ravel())


def qams(count: int) -> list[Constellation]:
    """The rectangle, and the cross where there is one. None unless `count` is a power of two."""
    if not (bits := num_bits(count)):
        return []
    return [rectangular_qam(bits), *([cross_qam(bits)] if bits % 2 and bits > 3 else [])]


def gray_apsks(count: int) -> list[Constellation]:
    """Those with two rings or more, and rings no more than twice as many as the points on each."""
    choices = [2**bits for bits in range(1, num_bits(count) or 0)]
    usable = [n for n in choices if count // n >= 4 and count / 64 <= n**2 <= 2 * count]
    return [gray_apsk(num_rings, count // num_rings) for num_rings in usable]


def gray_labelled(count: int) -> list[Constellation]:
    return [*qams(count), *gray_apsks(count)]


def staggered(points: Constellation) -> Constellation:
    """Like rings, with every other one turned by half the angle between its points."""
    radii, ring = np.unique(np.abs(points).round(9), return_inverse=True)
    return points * np.exp(1j * np.pi * len(radii) / len(points) * (ring % 2))


def ring_sizes(count: int) -> list[list[int]]:
    """Ways to fill a disc evenly with rings, among them 1+7, 4+12, 4+12+16 and 4+12+20+28."""
    step, layouts = 4 if count % 16 == 0 else 1, []
    for num_rings in sorted({max(2, round(count**0.5 / 2)), max(2, ceil(count**0.5 / 1.8))}):
        edges = np.arange(1, num_rings + 1) / num_rings
        layouts.append(np.diff(step * np.round(count * edges**2 / step), prepend=0))
    edges = np.arange(0.5, max(2, round((count / 3) ** 0.5)))
    layouts.append(np.diff([0, 1, *np.round(count * (edges[1:] / edges[-1]) ** 2)]))
    return [[int(size) for size in sizes if size] for sizes in layouts]


def concentric_apsk(sizes: Sequence[int]) -> Constellation:
    """Evenly spaced rings of these sizes, from the inside out. The labels are not Gray."""
    radii = np.arange(len(sizes)) + 0.6 * (sizes[0] > 1)
    return _unit(np.concatenate([r * psk(size) for r, size in zip(radii, sizes, strict=True)]))


def hexagonal(count: int) -> list[Constellation]:
    """Round patches of the hexagonal lattice, the one of least energy first. No labels."""
    reach = np.arange(-int(count**0.5) - 2, int(count**0.5) + 3)
    turn = np.exp(1j * np.pi / 3)
    lattice = (reach[:, None] + turn * reach).ravel()
    patches = {}
    for along, across in product(np.linspace(0, 0.5, 13), repeat=2):
        patch = lattice[np.argsort(np.abs(lattice - along - turn * across), kind="stable")[:count]]
        patches[round(np.var(patch), 9)] = patch - patch.mean()
    return [_unit(patches[energy]) for energy in sorted(patches)]


def sunflower(count: int) -> Constellation:
    """A golden-angle spiral, which fills a disc evenly with no symmetry. No labels."""
    index = np.arange(count)
    return _unit(np.sqrt(index + 0.5) * np.exp(1j * np.pi * (3 - 5**0.5) * index))


def hamming(length: int, bits: int) -> Float[np.ndarray, "message use"] | None:
    """A systematic Hamming code in ±1, shortened or extended to fit, or None if none does."""
    checks = length - bits
    patterns = label_bits(2 ** min(checks, 12))
    weights = patterns.sum(axis=1)
    # Parity patterns of odd weight give a distance of 4, and any with two ones a distance of 3.
    for usable in ((weights > 1) & (weights % 2 == 1), weights > 1):
        if usable.sum() >= bits and checks <= 12:
            messages = label_bits(2**bits)
            parities = messages @ patterns[usable][::-1][:bits] % 2
            return 1.0 - 2 * np.hstack([messages, parities])
    return None


def linear_code(length: int, bits: int) -> Float[np.ndarray, "message use"]:
    """A systematic binary linear code in ±1 with few light codewords, by local search.

    Each parity check in turn is replaced by the one that gives the least union bound.
    """
    messages = label_bits(2**bits)
    parities = (messages @ messages.T % 2).astype(float)  # by check, then message
    generator, found = np.random.default_rng(0), {}
    for _ in range(_CODE_STARTS):
        checks = generator.integers(2**bits, size=length - bits)
        for place in np.tile(np.arange(len(checks)), 3):
            weights = messages.sum(axis=1) + parities[np.delete(checks, place)].sum(axis=0)
            checks[place] = np.argmax(parities @ np.exp(-1.5 * weights))
        words = np.hstack([messages, parities[checks].T])
        found[np.exp(-1.5 * words[1:].sum(axis=1)).sum()] = words
    return 1 - 2 * found[min(found)]


def uncoded(length: int, bits: int) -> Float[np.ndarray, "message use"]:
    """BPSK that spends the whole block's energy on `bits` uses, so that Eb/N0 is the code's."""
    signs = 1 - 2 * label_bits(2**bits)
    return np.pad(signs * np.sqrt(length / bits), [(0, 0), (0, length - bits)])


def _gray_places(count: int) -> Int[np.ndarray, " message"]:
    """Where along a line or circle each label lies."""
    places = np.arange(count)
    return np.argsort(places ^ places >> 1)


def _odd_grid(bits: int) -> Constellation:
    x, y = (2 * _gray_places(n) + 1 - n for n in (2 ** (bits - bits // 2), 2 ** (bits // 2)))
    return (x[:, None] + 1j * y).ravel()


def _unit(points: Constellation) -> Constellation:
    return points / np.sqrt(np.mean(np.abs(points) ** 2))
