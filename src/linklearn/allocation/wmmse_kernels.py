"""The loops of WMMSE.

Small networks are too short to fill a vector, so many iterate side by side in *lanes*, and one that
has converged yields its lane to the next. Large networks, and the last few small ones, iterate
alone, where links that have faded out can be passed over.
"""

import numba
import numpy as np
from jaxtyping import Float

from linklearn.allocation.rates import Gains, PerLink

Lanes = Float[np.ndarray, "*shape lane"]

_ONE = np.float32(1)
_TINY = np.float32(1e-30)
_FLOOR = np.float32(1e-10)
"""An amplitude that has sunk this low counts as off. Lower ones would soon be slow subnormals."""

_LANES = 192
_MAX_LINKS_IN_LANES = 32
_DIRECT, _WEIGHT, _AMPLITUDE = range(3)
_NUM_ROWS = 8
"""Of the state of the lanes: the three above, and scratch."""


@numba.njit(cache=True, nogil=True)
def solve(gains: Gains, weights: PerLink, iterations: int, tolerance: float) -> PerLink:
    amplitudes, left = np.ones_like(weights), np.full(len(gains), iterations)
    if len(gains) > _LANES and gains.shape[1] <= _MAX_LINKS_IN_LANES:
        _run_in_lanes(gains, weights, amplitudes, left, tolerance)
    for sample in np.flatnonzero(left):
        _run_alone(gains[sample], weights[sample], amplitudes[sample], left[sample], tolerance)
    return amplitudes * amplitudes * (amplitudes > _FLOOR)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _moved(old: np.float32, factor: np.float32) -> tuple[np.float32, np.float32]:
    """An amplitude times `factor` within its limits, and the change to hold against `tolerance`."""
    new = max(min(old * factor, _ONE), _FLOOR)
    return new, max(old - new, (new - old) / old)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _run_alone(
    gains: np.ndarray, weight: np.ndarray, amplitude: np.ndarray, iterations: int, tolerance: float
) -> None:
    num_links = len(gains)
    direct, leaked = np.diag(gains), gains.T.copy()
    for k in range(num_links):
        leaked[k, k] = 0
    # Below this amplitude, a link changes no sum in single precision.
    faded = max(1e-4 / (1 + gains.max()), _FLOOR)
    disturbance, cost = np.empty_like(weight), np.empty_like(weight)
    for _ in range(iterations):
        disturbance[:], cost[:] = _ONE, _TINY
        for k in range(num_links):
            if amplitude[k] > faded:
                power = amplitude[k] ** 2
                for j in range(num_links):
                    disturbance[j] += leaked[k, j] * power
        for j in range(num_links):
            if amplitude[j] > faded:
                signal = direct[j] * amplitude[j] ** 2
                price = weight[j] * signal / disturbance[j] / (disturbance[j] + signal)
                for k in range(num_links):
                    cost[k] += gains[j, k] * price
        moving = False
        for k in range(num_links):
            factor = weight[k] * direct[k] / disturbance[k] / cost[k]
            amplitude[k], change = _moved(amplitude[k], factor)
            moving |= bool(change > tolerance)
        if not moving:
            return


@numba.njit(cache=True, nogil=True)
def _run_in_lanes(
    gains: Gains, weights: PerLink, amplitudes: PerLink, left: np.ndarray, tolerance: float
) -> None:
    """Until no network waits. `left` counts iterations down, and is 0 once converged."""
    num_samples, num_links = weights.shape
    padded = -(-num_links // 4) * 4  # links without gains fill up the last pass
    cross = np.zeros((padded, padded, _LANES), np.float32)
    state = np.zeros((_NUM_ROWS, padded, _LANES), np.float32)
    state[_AMPLITUDE] = _FLOOR
    changes, samples, waiting = np.empty(_LANES, np.float32), np.arange(_LANES), _LANES
    for lane in range(_LANES):
        _load(gains[lane], weights[lane], cross, state, lane)

    while waiting < num_samples:
        _update_lanes(cross, state, changes)
        for lane in range(_LANES):
            sample = samples[lane]
            left[sample] = left[sample] - 1 if changes[lane] > tolerance else 0
            if not left[sample] and waiting < num_samples:
                amplitudes[sample] = state[_AMPLITUDE, :num_links, lane]
                _load(gains[waiting], weights[waiting], cross, state, lane)
                samples[lane], waiting = waiting, waiting + 1
    for lane in range(_LANES):
        amplitudes[samples[lane]] = state[_AMPLITUDE, :num_links, lane]


@numba.njit(cache=True, nogil=True)
def _load(gains: np.ndarray, weights: np.ndarray, cross: Lanes, state: Lanes, lane: int) -> None:
    for j in range(len(gains)):
        for k in range(len(gains)):
            cross[j, k, lane] = gains[j, k]
        cross[j, j, lane], state[_DIRECT, j, lane] = 0, gains[j, j]
        state[_WEIGHT, j, lane], state[_AMPLITUDE, j, lane] = weights[j], 1


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _update_lanes(cross: Lanes, state: Lanes, changes: np.ndarray) -> None:
    """One update of every lane. The innermost loops run over lanes, and vectorise.

    Sums take four terms to a pass, which then share one load and one store.
    """
    direct, weight, amplitude = state[_DIRECT], state[_WEIGHT], state[_AMPLITUDE]
    power, benefit, price, cost = state[3], state[4], state[5], state[6]
    num_links, lanes = len(cross), len(changes)
    for k in range(num_links):
        for n in range(lanes):
            power[k, n], cost[k, n] = amplitude[k, n] ** 2, _TINY

    for first in range(0, num_links, 4):
        for j in range(first, first + 4):
            row, disturbance = cross[j], state[7, 0]
            for n in range(lanes):
                disturbance[n] = _ONE
            for k in range(0, num_links, 4):
                for n in range(lanes):
                    total = disturbance[n]
                    for term in range(4):
                        total += row[k + term, n] * power[k + term, n]
                    disturbance[n] = total
            for n in range(lanes):
                benefit[j, n] = weight[j, n] * direct[j, n] / disturbance[n]
            for n in range(lanes):
                signal = direct[j, n] * power[j, n]
                price[j, n] = benefit[j, n] * power[j, n] / (disturbance[n] + signal)
        for k in range(num_links):
            for n in range(lanes):
                total = cost[k, n]
                for term in range(4):
                    total += cross[first + term, k, n] * price[first + term, n]
                cost[k, n] = total

    changes[:] = 0
    for k in range(num_links):
        for n in range(lanes):
            cost[k, n] = benefit[k, n] / (cost[k, n] + direct[k, n] * price[k, n])
        for n in range(lanes):
            amplitude[k, n], change = _moved(amplitude[k, n], cost[k, n])
            changes[n] = max(changes[n], change)
