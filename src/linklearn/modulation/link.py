"""A link: a channel, a power limit and the shape of the codebooks that are sent over it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from linklearn.core.units import to_db
from linklearn.modulation.channels import AbstractChannel
from linklearn.modulation.codebooks import (
    Codebook,
    energies,
    normalised,
    num_bits,
    peak_to_average,
)
from linklearn.modulation.modem import Modem

PowerLimit = Literal["mean", "peak"]


@dataclass(frozen=True)
class Link:
    """The limit is a power of 1 for each use, and an SNR is that limit over N0.

    Attributes:
        shape: Of its codebooks: (messages, uses, axes).
    """

    shape: tuple[int, int, int]
    channel: AbstractChannel
    power_limit: PowerLimit = "mean"

    @property
    def count(self) -> int:
        return self.shape[0]

    @property
    def bits(self) -> int | None:
        return num_bits(self.count)

    @property
    def is_code(self) -> bool:
        return self.shape[2] == 1

    @property
    def bits_per_use_db(self) -> float:
        """Es/N0 less Eb/N0."""
        return float(to_db(np.log2(self.count) / self.shape[1]))

    @property
    def normals_per_use(self) -> int:
        return self.shape[2] + self.channel.extra_normals

    def full_power(self, codebook: Codebook) -> Codebook:
        """`codebook`, scaled up or down to the limit."""
        peak = peak_to_average(codebook) if self.power_limit == "peak" else 1.0
        return normalised(codebook) / np.sqrt(peak)

    def modem(self, sent: Codebook, fitted: int = 0) -> Modem:
        """A modem with the best receiver. It sends at full power, unless less may be better."""
        sent = self.full_power(sent) if self.channel.is_linear else sent
        return Modem.sending(sent, self.channel.receiver(self.channel.amplify(sent)), fitted)

    def arriving(self, modem: Modem) -> Codebook:
        return self.channel.amplify(modem.amplitude * modem.codebook)

    def confine(self, free: Any) -> Any:
        """Maps any array smoothly on to a codebook within the limit, for optimisers to use.

        Where a codebook may stay below the limit, its size goes through a sine, which reaches the
        limit exactly and with no corner.
        """
        xp, size = free.__array_namespace__(), self._size(free)
        return free / size * (1 if self._always_at_limit else xp.sin(size))

    def release(self, codebook: Codebook) -> Codebook:
        """The inverse of `confine`, just inside the limit, where gradients have not vanished."""
        sent = 0.98 * self.full_power(codebook)
        return sent if self._always_at_limit else sent / (size := self._size(sent)) * np.asin(size)

    @property
    def _always_at_limit(self) -> bool:
        return self.power_limit == "mean" and self.channel.is_linear

    def _size(self, codebook: Any) -> Any:
        energy = energies(codebook)
        return ((energy if self.power_limit == "peak" else energy.mean()) + 1e-20) ** 0.5
