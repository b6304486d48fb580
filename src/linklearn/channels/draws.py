"""Batches of channels in their most compact form, expanded only where they are looked at."""

from abc import abstractmethod
from typing import Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from linklearn.learning import pairs
from linklearn.learning.pairs import Pairs

Positions = Int[Array | np.ndarray, " position"] | slice
EVERY = slice(None)


class AbstractDraws(eqx.Module):
    """Channels of unit mean power over their ensemble."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def select(self, rows: Positions) -> Self:
        """Some of the samples."""

    @abstractmethod
    def at(
        self, symbols: Positions = EVERY, subcarriers: Positions = EVERY
    ) -> Float[Array, "sample antenna symbol subcarrier 2"]:
        """The frequency response on part of the grid."""

    @classmethod
    @abstractmethod
    def join(cls, batches: list[Self]) -> Self:
        """One batch from several of the same source."""


class Grids(AbstractDraws):
    """Frequency responses, held whole."""

    values: Float[Array | np.ndarray, "sample antenna symbol subcarrier 2"]

    def __len__(self) -> int:
        return len(self.values)

    def select(self, rows: Positions) -> "Grids":
        return Grids(self.values[rows])

    def at(self, symbols: Positions = EVERY, subcarriers: Positions = EVERY) -> Pairs:
        return jnp.asarray(self.values)[:, :, symbols][:, :, :, subcarriers]

    @classmethod
    def join(cls, batches: list["Grids"]) -> "Grids":
        return cls(np.concatenate([batch.values for batch in batches]))


class Paths(AbstractDraws):
    """H(t, f) = Σ gain(t) · exp(−j2π · f · delay), with the gains known at a few times.

    Attributes:
        delays_s: With one row where all samples have the same delays.
        interpolation: From those times to the symbols.
    """

    gains: Float[Array | np.ndarray, "sample antenna time path 2"]
    delays_s: Float[Array | np.ndarray, "#sample path"]
    interpolation: Float[Array | np.ndarray, "symbol time"]
    frequencies_hz: Float[Array | np.ndarray, " subcarrier"]

    def __len__(self) -> int:
        return len(self.gains)

    def select(self, rows: Positions) -> "Paths":
        delays_s = self.delays_s[rows] if len(self.delays_s) > 1 else self.delays_s
        return Paths(self.gains[rows], delays_s, self.interpolation, self.frequencies_hz)

    def at(self, symbols: Positions = EVERY, subcarriers: Positions = EVERY) -> Pairs:
        weights = jnp.asarray(self.interpolation)[symbols]
        if len(weights) <= weights.shape[1]:
            return self._respond(_interpolate(weights, jnp.asarray(self.gains)), subcarriers)
        return _interpolate(weights, self._respond(jnp.asarray(self.gains), subcarriers))

    def _respond(self, gains: Pairs, subcarriers: Positions) -> Pairs:
        frequencies_hz = jnp.asarray(self.frequencies_hz)[subcarriers]
        responses = pairs.phasors(-self.delays_s[:, :, None] * frequencies_hz[None, None, :])
        by_delays = gains.reshape(len(responses), -1, *gains.shape[-2:])
        return pairs.matmul(by_delays, responses).reshape(*gains.shape[:3], -1, 2)

    @classmethod
    def join(cls, batches: list["Paths"]) -> "Paths":
        gains = np.concatenate([batch.gains for batch in batches])
        delays_s = np.concatenate([batch.delays_s for batch in batches])
        first = batches[0]
        shared = (delays_s == delays_s[0]).all()
        return cls(
            gains, delays_s[:1] if shared else delays_s, first.interpolation, first.frequencies_hz
        )


def _interpolate(weights: Array, values: Pairs) -> Pairs:
    """Along the time axis. There are few times, so a plain sum beats a matrix product."""
    flat = values.reshape(*values.shape[:3], -1)
    terms = [w[None, None, :, None] * flat[:, :, None, time] for time, w in enumerate(weights.T)]
    return sum(terms[1:], terms[0]).reshape(*values.shape[:2], len(weights), -1, 2)
