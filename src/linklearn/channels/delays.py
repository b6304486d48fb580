"""Power by delay, from frequency responses on any set of subcarriers."""

import numpy as np
import scipy.fft
from jaxtyping import Complex


def num_delays(span: int) -> int:
    """Over one period, for a band of `span` subcarriers. A narrow one can afford a finer grid."""
    return 1 if span == 1 else span * (4 if span <= 128 else 2)


def delay_profile(rows: Complex[np.ndarray, "row subcarrier"], indices: np.ndarray) -> np.ndarray:
    """Mean power by delay. A taper keeps strong paths from hiding weak ones."""
    places = indices - indices[0]
    span = int(places[-1]) + 1
    spread = np.zeros((len(rows), num_delays(span)), np.complex64)
    spread[:, places] = rows * np.sin(np.pi * (places + 1) / (span + 1)).astype(np.float32) ** 2
    return np.mean(np.abs(scipy.fft.ifft(spread, norm="forward", overwrite_x=True)) ** 2, axis=0)
