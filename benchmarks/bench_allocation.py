"""WMMSE against a batched NumPy version, at the same sum rate."""

from functools import partial

import numpy as np
from harness import compare, fastest, measure

from linklearn.allocation.problems import Layout, Rayleigh
from linklearn.allocation.rates import sum_rate
from linklearn.allocation.wmmse import WmmseAllocator


def numpy_wmmse(gains, iterations, tolerance):
    """The same folded update and stopping rule, in float32. Converged networks leave the batch."""
    direct = np.einsum("nkk->nk", gains).copy()
    cross = gains * (1 - np.eye(gains.shape[1], dtype=np.float32))
    amplitudes, result, rows = np.ones_like(direct), np.empty_like(direct), np.arange(len(gains))
    for iteration in range(1, iterations + 1):
        powers = amplitudes**2
        disturbance = 1 + (cross @ powers[..., None])[..., 0]
        benefit = direct / disturbance
        price = benefit * powers / (disturbance + direct * powers)
        cost = direct * price + (price[:, None] @ cross)[:, 0] + 1e-30
        # The floor keeps fading links out of the slow subnormal range.
        previous, amplitudes = amplitudes, np.clip(amplitudes * benefit / cost, 1e-10, 1)
        if iteration % 8 == 0:
            result[rows] = amplitudes
            fall = previous - amplitudes
            moving = np.maximum(fall, -fall / previous).max(axis=1) > tolerance
            rows, cross, direct, amplitudes = (a[moving] for a in (rows, cross, direct, amplitudes))
            if not len(rows):
                break
    result[rows] = amplitudes
    return result**2


def in_chunks(gains, model, size):
    chunks = (gains[start : start + size] for start in range(0, len(gains), size))
    return np.concatenate([numpy_wmmse(each, model.iterations, model.tolerance) for each in chunks])


def wmmse(problem, snr_db, count):
    gains, model = problem.sample(count) * np.float32(10 ** (snr_db / 10)), WmmseAllocator()
    ours = measure(partial(model, gains), count)
    sizes = count, count // 4, count // 16
    theirs = fastest(*(measure(partial(in_chunks, gains, model, n), count, 1) for n in sizes))
    rates = (sum_rate(gains, p).mean() for p in (model(gains), in_chunks(gains, model, count)))
    work = f"WMMSE networks, {problem.links[0]} links, {problem.model}, {snr_db} dB"
    compare(work, ours, "NumPy", theirs, "{:.4f} against {:.4f} bit/s/Hz".format(*rates))


if __name__ == "__main__":
    wmmse(Rayleigh(links=10), 0, 20_000)
    wmmse(Rayleigh(links=20), 0, 10_000)
    wmmse(Rayleigh(links=30), 10, 4000)
    wmmse(Layout(links=20), 20, 2000)
    wmmse(Rayleigh(links=100), 0, 500)
