"""Error rates by Monte Carlo, run until enough errors have been seen."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from linklearn.core.threads import in_threads
from linklearn.core.timing import seconds_per_sample
from linklearn.core.units import from_db
from linklearn.modulation.kernels import count_errors, draw
from linklearn.modulation.link import Link
from linklearn.modulation.modem import Modem
from linklearn.modulation.receivers import Signal, Variance

NUM_UNITS = 64
_BATCH = 2**15
_TIMED_BATCH = 4096
_MAX_BATCHES_AT_ONCE = 64


class Errors(NamedTuple):
    """Counts in independent units. Runs with one seed share the first samples of each unit."""

    trials: Int[np.ndarray, " unit"]
    messages: Int[np.ndarray, " unit"]
    bits: Int[np.ndarray, " unit"]


def simulate(
    link: Link, modem: Modem, snr_db: float, seed: int, *, min_errors: int, max_trials: int
) -> Errors:
    """Sends random messages until `min_errors` are decided wrongly, or `max_trials` are sent."""

    def run(start: int) -> np.ndarray:
        labels, seen = _send(link, modem, snr_db, [seed, start], min(_BATCH, max_trials - start))
        return count_errors(labels, modem.receiver.decide(*seen), NUM_UNITS)

    starts, done = range(0, max_trials, _BATCH), 0
    counts = np.zeros((3, NUM_UNITS), np.int64)
    while done < len(starts) and Errors(*counts).messages.sum() < min_errors:
        # The run doubles between checks, whatever the number of cores, so results are repeatable.
        wave = starts[done : done + min(max(done, 1), _MAX_BATCHES_AT_ONCE)]
        counts += sum(in_threads(run, wave))
        done += len(wave)
    return Errors(*counts)


def latency_s(link: Link, modem: Modem, snr_db: float) -> float:
    """Of one hard decision in a batch."""
    seen = _send(link, modem, snr_db, [0], _TIMED_BATCH)[1]
    return seconds_per_sample(lambda: modem.receiver.decide(*seen), _TIMED_BATCH)


def _send(
    link: Link, modem: Modem, snr_db: float, seeds: list[int], count: int
) -> tuple[Int[np.ndarray, " sample"], tuple[Signal, Variance]]:
    """Random labels, and what the receiver sees of them."""
    generator = np.random.Generator(np.random.SFC64(seeds))
    codewords = link.arriving(modem).astype(np.float32)
    labels, signal, normals = draw(generator, codewords, link.normals_per_use, count)
    variance = np.full((1, 1), from_db(-snr_db), np.float32)
    return labels, link.channel.disturb(signal, variance, normals)
