"""The little that `lista` and `learned-lmmse` must know of the channels before they can train.

They choose their atoms from mean powers over angle and delay, and from the covariance in time.
So a client sends those, and no covariance over antennas or subcarriers.
"""

import numpy as np

from linklearn.channels.delays import num_delays
from linklearn.estimation.pilots import Layout
from linklearn.estimation.statistics import Statistics
from linklearn.federated.messages import Message


def summarise(statistics: Statistics, layout: Layout) -> Message:
    """Power by angle depends only on the mean correlation at each spacing of two antennas."""
    spacings, entries = _spacings(layout).ravel(), statistics.antenna.ravel()
    sums = np.bincount(spacings, entries.real) + 1j * np.bincount(spacings, entries.imag)
    return {
        "antenna": (sums / np.bincount(spacings)).astype(np.complex64),
        "symbol": statistics.symbol.astype(np.complex64),
        "powers": statistics.powers.astype(np.float32),
        "delays": statistics.delays.astype(np.float32),
    }


def statistics_from(summary: Message, layout: Layout) -> Statistics:
    """What the summary leaves out is taken to be white. An empty one leaves out everything."""
    antennas, symbols, subcarriers = layout.axes.shape
    span = layout.axes.indices[-1] - layout.axes.indices[0] + 1
    across = np.equal.outer(layout.subcarriers, np.arange(subcarriers)).astype(complex)
    if not summary:
        in_time = np.eye(symbols, dtype=complex)[layout.index[0]]
        flat = np.ones(subcarriers), np.ones(num_delays(span))
        return Statistics(np.eye(antennas, dtype=complex), in_time, across, *flat)
    return Statistics(
        summary["antenna"].astype(complex)[_spacings(layout)],
        summary["symbol"].astype(complex),
        across,
        summary["powers"].astype(float),
        summary["delays"].astype(float),
    )


def _spacings(layout: Layout) -> np.ndarray:
    """For each pair of antennas, a number that stands for their offset in rows and columns."""
    rows, columns = layout.axes.array
    row, column = np.indices((rows, columns)).reshape(2, -1)
    places = row * (2 * columns - 1) + column
    return np.subtract.outer(places, places) + places[-1]
