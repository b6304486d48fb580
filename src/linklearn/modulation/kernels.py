"""The inner loops of Monte Carlo runs. They release the GIL, and run along the sample axis."""

import numba
import numpy as np
from jaxtyping import Float32, Int

_BLOCK = 512


@numba.njit(nogil=True, cache=True)
def draw(
    generator: np.random.Generator,
    codewords: Float32[np.ndarray, "message use axis"],
    normals_per_use: int,
    count: int,
) -> tuple[
    Int[np.ndarray, " sample"],
    Float32[np.ndarray, "use axis sample"],
    Float32[np.ndarray, "use normal sample"],
]:
    """Random messages, their codewords and standard normals, three times as fast as NumPy."""
    size, uses, axes = codewords.shape
    labels = np.empty(count, np.uint32)
    for sample in range(count):
        labels[sample] = int(generator.random() * size)
    signal = np.empty((uses, axes, count), np.float32)
    for use, axis in np.ndindex(uses, axes):
        row, column = signal[use, axis], codewords[:, use, axis].copy()
        for sample in range(count):
            row[sample] = column[labels[sample]]
    normals = np.empty(uses * normals_per_use * count, np.float32)
    for index in range(len(normals)):
        normals[index] = generator.standard_normal()
    return labels, signal, normals.reshape(uses, normals_per_use, count)


@numba.njit(nogil=True, cache=True, fastmath=True)
def nearest_point(
    x: Float32[np.ndarray, " sample"],
    y: Float32[np.ndarray, " sample"],
    points: Float32[np.ndarray, "message 2"],
) -> Int[np.ndarray, " sample"]:
    """The label of the nearest point in the plane."""
    labels, least = np.zeros(len(x), np.int32), np.empty(_BLOCK, np.float32)
    for start in range(0, len(x), _BLOCK):
        block = slice(start, start + _BLOCK)
        xs, ys, best = x[block], y[block], labels[block]
        least[:] = 3e38
        for label in range(len(points)):
            px, py = points[label, 0], points[label, 1]
            for i in range(len(best)):
                distance = (xs[i] - px) ** 2 + (ys[i] - py) ** 2
                best[i] = label if distance < least[i] else best[i]
                least[i] = min(least[i], distance)
    return labels


@numba.njit(nogil=True, cache=True, fastmath={"contract", "nsz"}, error_model="numpy")
def nearest_under_phase_noise(
    x: Float32[np.ndarray, " sample"],
    y: Float32[np.ndarray, " sample"],
    scales: Float32[np.ndarray, " sample"],
    points: Float32[np.ndarray, "message 2"],
    kappa: np.float32,
) -> tuple[Int[np.ndarray, " sample"], Float32[np.ndarray, " sample"]]:
    """The best label by the exponent of `TikhonovReceiver` alone, and its lead over the next.

    Args:
        scales: 2 / N0.
    """
    labels, leads = np.zeros(len(x), np.int32), np.empty(len(x), np.float32)
    least, second = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    for start in range(0, len(x), _BLOCK):
        block = slice(start, start + _BLOCK)
        xs, ys, own, best = x[block], y[block], scales[block], labels[block]
        radii = np.sqrt(xs * xs + ys * ys)
        least[:], second[:] = 3e38, 3e38
        for label in range(len(points)):
            px, py = points[label, 0], points[label, 1]
            radius = np.sqrt(px * px + py * py)
            for i in range(len(best)):
                along = (xs[i] * px + ys[i] * py) * own[i]
                across = (ys[i] * px - xs[i] * py) * own[i]
                aligned, gap = radii[i] * radius * own[i], radii[i] - radius
                length = np.sqrt((kappa + along) * (kappa + along) + across * across)
                loss = np.float32(0.5) * gap * gap * own[i]
                loss += (kappa + kappa) * (aligned - along) / (length + kappa + aligned)
                is_best, beaten = loss < least[i], loss if loss > least[i] else least[i]
                best[i] = label if is_best else best[i]
                second[i] = beaten if beaten < second[i] else second[i]
                least[i] = loss if is_best else least[i]
        leads[block] = (second - least)[: len(best)]
    return labels, leads


@numba.njit(nogil=True, cache=True)
def count_errors(
    sent: Int[np.ndarray, " sample"], decided: Int[np.ndarray, " sample"], num_units: int
) -> Int[np.ndarray, "3 unit"]:
    """The trials, wrong messages and wrong bits in each of `num_units` runs of samples."""
    counts = np.empty((3, num_units), np.int64)
    for unit in range(num_units):
        run = slice(unit * len(sent) // num_units, (unit + 1) * len(sent) // num_units)
        flips = sent[run] ^ decided[run]
        messages = bits = 0
        for flip in flips:
            messages += flip != 0
            bits += count_ones(flip)
        counts[:, unit] = len(flips), messages, bits
    return counts


@numba.njit(cache=True)
def count_ones(label: int) -> int:
    """Of a 16-bit number."""
    pairs = label - (label >> 1 & 0x5555)
    nibbles = (pairs & 0x3333) + (pairs >> 2 & 0x3333)
    octets = (nibbles + (nibbles >> 4)) & 0x0F0F
    return (octets + (octets >> 8)) & 0x1F
