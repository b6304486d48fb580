"""Conversions between units, and how quantities are written for people."""

import numpy as np
from numpy.typing import ArrayLike

SPEED_OF_LIGHT_M_S = 299_792_458.0


def to_db(power: ArrayLike) -> np.ndarray:
    """A power ratio in dB. Zero becomes −300 dB, so that a perfect score stays finite."""
    return 10 * np.log10(np.maximum(power, 1e-30))


def from_db(decibels: ArrayLike) -> np.ndarray:
    return 10 ** (np.asarray(decibels, dtype=float) / 10)


def format_bytes(count: float) -> str:
    """A size in decimal units: 16,000,000 is "16 MB"."""
    return _with_prefix(count, ("B", "kB", "MB", "GB", "TB", "PB", "EB"))


def format_seconds(seconds: float) -> str:
    return f"{seconds:,.0f} s" if seconds >= 100 else _with_prefix(seconds * 1e9, _TIME_UNITS)


_TIME_UNITS = ("ns", "µs", "ms", "s")


def _with_prefix(value: float, units: tuple[str, ...]) -> str:
    for unit in units[:-1]:
        if value < 999.5:
            return f"{value:.3g} {unit}"
        value /= 1000
    return f"{value:.3g} {units[-1]}"
