"""Unused bins: guard bands and DC, which a capture fills with noise, zeros or spikes."""

import re
from collections.abc import Iterable, Sequence
from math import prod
from typing import Annotated, Any

import numpy as np
import pydantic
from jaxtyping import Complex, Float

from linklearn.channels.recordings import Sliceable
from linklearn.core.errors import InputError
from linklearn.core.splits import thinned
from linklearn.core.units import to_db

_DEAD_DB = 24
_ZERO_DB = 50
_SPIKE_DB = 15


def some_rows(grids: Sliceable) -> Complex[np.ndarray, "sample antenna symbol bin"]:
    """Rows from all over a file, in bounded memory, without those that are all zero."""
    wanted = int(np.clip(2**20 // prod(grids.shape[1:]), 8, 1000))
    picked = grids[thinned(np.arange(grids.shape[0]), wanted)].astype(complex)
    return picked[picked.any(axis=(1, 2, 3))] if picked.any() else picked


def typical_power(
    grids: Complex[np.ndarray, "sample antenna symbol bin"],
) -> Float[np.ndarray, " bin"]:
    """Each bin's median power, which a few outliers do not move."""
    return np.median(np.mean(np.abs(grids) ** 2, axis=(1, 2)), axis=0)


def looks_like_taps(power: Float[np.ndarray, " bin"]) -> bool:
    """Whether the power lies in one peak and its tail. A spike in an unused bin has no tail."""
    count, by_strength = len(power), np.argsort(-power)
    if count < 16 or power[by_strength[: count // 4]].sum() <= 0.8 * power.sum():
        return False
    strong = by_strength[: count // 8 + 2]
    is_peaked = power[strong[0]] > 4 * power[strong[-1]]
    strong = strong[power[strong] > 1e-6 * power.max()]
    is_near = (strong - strong[0] + count // 8) % count <= 3 * count // 8
    return bool(is_peaked and is_near.mean() > 0.8)


def looks_like_fft_order(suspects: Sequence[int], num_bins: int) -> bool:
    """Guard bands are wider than the gap at DC, and an FFT puts them in the middle."""
    distances = np.abs(np.array(suspects) / num_bins - 0.5)
    middle, ends = np.count_nonzero(distances < 1 / 8), np.count_nonzero(distances > 3 / 8)
    return bool(num_bins // 2 in suspects and middle > ends + max(3, num_bins // 100))


def suspect_bins(power: Float[np.ndarray, " bin"]) -> tuple[list[int], list[int]]:
    """The dead bins and the spiking ones, judged against the upper quartile of those not zero."""
    if not power.any():
        return [], []
    count, levels_db = len(power), to_db(power / np.quantile(power[power > 0], 0.75))
    dead, spiking = levels_db < -_DEAD_DB, levels_db > _SPIKE_DB
    # A channel that stands still has narrow fades as deep as that, but at no special place.
    for run in _runs(np.flatnonzero(dead)):
        is_special = min(np.abs(run - place).min() for place in (0, count // 2, count)) <= 1
        dead[run] = is_special or len(run) > 2 or levels_db[run].max() < -_ZERO_DB
    # Leakage and noise can lift a few bins within a guard band to an ordinary level.
    for run in _runs(np.flatnonzero(~dead & ~spiking)):
        dead[run] = len(run) <= count // 64 and run[0] > 0 and run[-1] < count - 1
    return ([], []) if np.all(dead | spiking) else (_listed(dead), _listed(spiking))


def _listed(flags: np.ndarray) -> list[int]:
    return np.flatnonzero(flags).tolist()


def _runs(ordered: np.ndarray) -> list[np.ndarray]:
    return np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1) if len(ordered) else []


def spell_bins(bins: Iterable[int]) -> str:
    """Such as "0-5,127"."""
    runs = _runs(np.unique(list(bins)))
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
