"""Unused bins: guard bands and DC, which a capture fills with noise, zeros or spikes."""

import re
from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
import pydantic
from jaxtyping import Complex, Float

from linklearn.core.errors import InputError

_DEAD_DB = 24
_SPIKE_DB = 15


def typical_power(
    grids: Complex[np.ndarray, "sample antenna symbol bin"],
) -> Float[np.ndarray, " bin"]:
    """Each bin's median power over some rows, which a few outliers do not move."""
    wanted = int(np.clip(2**22 // grids[0].size, 8, 1000))
    picked = np.asarray(grids[:: max(1, len(grids) // wanted)], dtype=complex)
    powers = np.mean(np.abs(picked) ** 2, axis=(1, 2))
    return np.median(powers[powers.any(axis=1)] if powers.any() else powers, axis=0)


def suspect_bins(power: Float[np.ndarray, " bin"]) -> tuple[list[int], list[int]]:
    """The dead bins and the spiking ones, judged against the upper quartile of those not zero."""
    if not power.any():
        return [], []
    level = np.quantile(power[power > 0], 0.75)
    dead = power < level * 10 ** (-_DEAD_DB / 10)
    spiking = power > level * 10 ** (_SPIKE_DB / 10)
    return np.flatnonzero(dead).tolist(), np.flatnonzero(spiking).tolist()


def spell_bins(bins: Iterable[int]) -> str:
    """Such as "0-5,127"."""
    ordered = np.unique(list(bins))
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1) if len(ordered) else []
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)


def _read_bins(spelt: Any) -> list[int]:
    items = spelt if isinstance(spelt, Iterable) and not isinstance(spelt, str) else [spelt]
    bins: list[int] = []
    for part in ",".join(map(str, items)).split(","):
        if match := re.fullmatch(r"\s*(\d{1,5})\s*(?:-\s*(\d{1,5}))?\s*", part):
            bins += range(int(match[1]), int(match[2] or match[1]) + 1)
        elif part.strip().lower() not in ("", "none"):
            raise InputError(f'must be bins from 0 up or ranges such as "0-5", got {part!r}')
    return sorted(set(bins))


Bins = Annotated[tuple[int, ...], pydantic.BeforeValidator(_read_bins)]
"""Positions along the subcarrier axis, from 0: a list, or text such as "0-5,127"."""
