"""SplitMix64: one word of state for each run, so that runs in threads share nothing."""

import numpy as np
from jaxtyping import UInt64

from linklearn.rl.kernels import kernel

Stream = UInt64[np.ndarray, "1"]


def new_stream(seed: int) -> Stream:
    # The padding keeps two threads' streams off one cache line.
    return np.random.SeedSequence(seed).generate_state(32, np.uint64)[16:17]


@kernel
def halves(stream: Stream) -> tuple[int, int]:
    """Two independent integers below 2³²."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return int(np.int64(bits >> np.uint64(32))), int(np.int64(np.uint32(bits)))


@kernel
def scaled(half: int, count: int) -> int:
    """Turns one of `halves` into an integer below `count`."""
    return int(np.int64(np.uint32(half * np.int64(count) >> 32)))
