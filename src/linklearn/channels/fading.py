"""What the 3GPP models share: their tables, their ranges of delay and speed, and Doppler."""

import json
from functools import cache
from importlib.resources import files
from math import lgamma, log
from typing import Annotated, Any

import numpy as np
import pydantic
from scipy.interpolate import BarycentricInterpolator

from linklearn.channels.base import AbstractChannel
from linklearn.channels.grid import Grid
from linklearn.core.errors import InputError
from linklearn.core.options import Range
from linklearn.core.units import SPEED_OF_LIGHT_M_S

DelaySpread = Range[Annotated[float, pydantic.Field(ge=0.01, le=20_000)]]


@cache
def profiles() -> dict[str, Any]:
    return json.loads(files(__package__).joinpath("profiles.json").read_bytes())


class AbstractFading(AbstractChannel):
    """A profile of paths, scaled in delay and seen from a moving terminal.

    Attributes:
        delay_spread_ns: The RMS delay spread. A range is drawn log-uniformly, for each sample.
        speed_m_s: A range is drawn uniformly, for each sample.
    """

    delay_spread_ns: DelaySpread | None = None
    speed_m_s: Range[Annotated[float, pydantic.Field(ge=0, le=10_000)]] = (0.0, 0.0)
    carrier_ghz: float = pydantic.Field(3.5, ge=0.001, le=1000)

    @pydantic.model_validator(mode="after")
    def _check_profile(self) -> "AbstractFading":
        family = type(self).__name__.lower()
        if not self.model.startswith(family) or self.model not in profiles():
            known = ", ".join(name for name in profiles() if name.startswith(family))
            raise InputError(f"model must be one of {known}, got {self.model!r}")
        fixed = self.model[-1].isdigit()
        if fixed and self.delay_spread_ns is not None:
            raise InputError(f"{self.model} has fixed delays, so leave delay_spread_ns out")
        if not fixed and self.delay_spread_ns is None:
            raise InputError(f"{self.model} needs delay_spread_ns, as a number or [low, high]")
        return self

    @property
    def description(self) -> str:
        spread = f", {_span(self.delay_spread_ns)} ns" if self.delay_spread_ns else ""
        speed = f", {_span(self.speed_m_s)} m/s" if self.speed_m_s[1] else ""
        return self.model.upper() + spread + speed

    def table(self) -> tuple[np.ndarray, np.ndarray, bool]:
        """The rows of the profile, their shares of the power, and whether row 0 is direct."""
        profile = profiles()[self.model]
        rows = np.array([profile["los"], *profile["rows"]] if profile["los"] else profile["rows"])
        powers = 10 ** (rows[:, 1] / 10)
        return rows, powers / powers.sum(), profile["los"] is not None

    def draw_conditions(
        self, generator: np.random.Generator, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's unit of delay in seconds and maximum Doppler shift in Hz.

        One that is the same for all samples has length 1.
        """

        def uniform(low: float, high: float) -> np.ndarray:
            return generator.uniform(low, high, count) if low < high else np.array([low])

        spreads_ns = np.exp(uniform(*np.log(self.delay_spread_ns or (1, 1))))
        return spreads_ns * 1e-9, self._doppler_hz(uniform(*self.speed_m_s))

    def peak_phase(self, grid: Grid) -> float:
        """The most that Doppler can turn a path over the slot, in radians."""
        phase = 2 * np.pi * self._doppler_hz(self.speed_m_s[1]) * grid.times_s[-1]
        if phase > 200:
            raise InputError(
                f"speed_m_s: Doppler may turn a path 200 radians over the slot, got {phase:,.0f} "
                f"at {self.speed_m_s[1]:g} m/s and {self.carrier_ghz:g} GHz"
            )
        return float(phase)

    def time_nodes(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        """The few times at which gains are needed, and the matrix from there to the symbols."""
        count = terms_needed(self.peak_phase(grid) / 4)
        if count >= grid.symbols:
            return grid.times_s, np.eye(grid.symbols, dtype=np.float32)
        if count == 1:
            return grid.times_s[:1], np.ones((grid.symbols, 1), np.float32)
        nodes = (1 + np.polynomial.chebyshev.chebpts1(count)) / 2
        weights = BarycentricInterpolator(nodes, np.eye(count), rng=0)(
            np.linspace(0, 1, grid.symbols)
        )
        return nodes * grid.times_s[-1], weights.astype(np.float32)

    def _doppler_hz(self, speed_m_s: Any) -> Any:
        return speed_m_s * self.carrier_ghz * 1e9 / SPEED_OF_LIGHT_M_S


def terms_needed(argument: float, tolerance: float = 1e-4) -> int:
    """The least n with 2 · argumentⁿ / n! under `tolerance`.

    That bounds the error of a Chebyshev series of a sinusoid, and of a Bessel quadrature.
    """
    count = 1
    while argument and log(2) + count * log(argument) - lgamma(count + 1) > log(tolerance):
        count += 1
    return count


def _span(ends: tuple[float, ...]) -> str:
    return " to ".join(f"{end:g}" for end in dict.fromkeys(ends))
