"""The task's model: a codebook, the level at which to send it, and a receiver."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from linklearn.core.errors import InputError
from linklearn.core.model import AbstractModel, stored
from linklearn.core.units import to_db
from linklearn.modulation.codebooks import (
    Codebook,
    Points,
    as_points,
    energies,
    normalised,
    num_bits,
)
from linklearn.modulation.receivers import AbstractReceiver, Signal, Variance

_LARGEST, _LEAST_VARIANCE = 1e9, 1e-9
"""Within these, single precision holds every likelihood."""


@stored("modem")
@dataclass(frozen=True, eq=False)
class Modem(AbstractModel):
    """Sends and receives one constellation or block code, in units of the power limit.

    Under fading, pass `y / h` with the variances `N0 / abs(h) ** 2`.

    Attributes:
        codebook: With unit mean energy.
        amplitude: Scales the codebook for sending, to keep a peak limit or a back-off.
        fitted: The real numbers that were tuned or trained.
    """

    codebook: Codebook
    amplitude: float
    receiver: AbstractReceiver
    fitted: int

    @classmethod
    def sending(cls, sent: Codebook, receiver: AbstractReceiver, fitted: int) -> Self:
        return cls(normalised(sent), float(np.sqrt(energies(sent).mean())), receiver, fitted)

    @property
    def points(self) -> Points:
        """Complex points, or a code's real rows. The index in binary is the label."""
        return as_points(self.codebook)

    @property
    def backoff_db(self) -> float:
        """How far the mean power that is sent lies below the limit."""
        return float(to_db(self.amplitude**-2))

    @property
    def num_parameters(self) -> int:
        return self.fitted

    @property
    def flops(self) -> int:
        return self.receiver.flops

    def modulate(self, labels: ArrayLike) -> np.ndarray:
        """What to send for each label."""
        given, count = np.asarray(labels), len(self.codebook)
        if given.dtype.kind not in "iu" or np.any((given < 0) | (given >= count)):
            shown = np.array2string(given, threshold=8)
            raise InputError(f"labels: must be whole numbers from 0 to {count - 1}, got {shown}")
        return self.amplitude * self.points[given]

    def __call__(self, received: ArrayLike, noise_variance: ArrayLike) -> np.ndarray:
        """The likeliest label of each received value, or of each row of n for a code."""
        signal, variance, shape = self._prepare(received, noise_variance)
        return self.receiver.decide(signal, variance).reshape(shape)

    def llrs(self, received: ArrayLike, noise_variance: ArrayLike) -> np.ndarray:
        """ln P(1)/P(0) for each bit of the label, along a new last axis, leading bit first."""
        if (bits := num_bits(len(self.codebook))) is None:
            raise InputError(f"LLRs need a power of two of points, got {len(self.codebook)}")
        signal, variance, shape = self._prepare(received, noise_variance)
        return self.receiver.llrs(signal, variance).T.reshape(*shape, bits)

    def _prepare(
        self, received: ArrayLike, noise_variance: ArrayLike
    ) -> tuple[Signal, Variance, tuple[int, ...]]:
        """The receiver's arguments, and the shape of the batch."""
        values, variance = np.asarray(received), np.asarray(noise_variance)
        _, uses, axes = self.codebook.shape
        if not values.size or (axes == 1 and values.shape[-1:] != (uses,)):
            wanted = f"rows of {uses} values" if axes == 1 else "at least one value"
            raise InputError(f"received: must hold {wanted}, got the shape {values.shape}")
        parts = [part.reshape(-1, uses).T for part in (values.real, values.imag)[:axes]]
        signal = np.stack(parts, axis=1, out=np.empty((uses, axes, values.size // uses), "f4"))
        if not (largest := np.maximum(signal.max(), -signal.min())) < _LARGEST:
            raise InputError(f"received: must be finite and below {_LARGEST:g}, got {largest:g}")
        for extreme in (variance.min(), variance.max()):
            if not _LEAST_VARIANCE <= extreme <= _LARGEST**2:
                raise InputError(
                    f"noise_variance: must be from {_LEAST_VARIANCE:g} to {_LARGEST**2:g}, "
                    f"got {extreme:g}"
                )
        try:
            each = np.broadcast_to(variance, values.shape).reshape(-1, uses).T
        except ValueError:
            raise InputError(
                f"noise_variance: must be one number or fit the shape {values.shape} of the "
                f"received values, got the shape {variance.shape}"
            ) from None
        each = each[:1, :1] if variance.size == 1 else each
        return signal, each.astype(np.float32), values.shape[: -1 if axes == 1 else None]
