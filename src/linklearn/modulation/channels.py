"""The `[channel]` table: memoryless channels, each with its maximum-likelihood receiver.

All randomness arrives as standard normals, so that one definition serves Monte Carlo runs in
NumPy, training in JAX and Gauss-Hermite quadrature.
"""

from functools import cache
from typing import Any, ClassVar, Literal

import jax.numpy as jnp
import numpy as np
import pydantic
from jaxtyping import Float
from scipy import integrate, optimize, special

from linklearn.core.options import Options
from linklearn.core.units import from_db
from linklearn.modulation.codebooks import energies
from linklearn.modulation.receivers import GaussianReceiver, Signal, TikhonovReceiver, Variance

Normals = Float[Any, "use normal sample"]


class AbstractChannel(Options):
    """Adds Gaussian noise. Subclasses add one impairment each.

    Attributes:
        extra_normals: What each use draws beyond one normal for each axis of the noise.
        is_linear: Whether more power always helps, so that there is no back-off to choose.
    """

    extra_normals: ClassVar[int] = 0
    is_linear: ClassVar[bool] = True

    def amplify(self, sent: Any) -> Any:
        """The codewords as they arrive, before anything random happens to them."""
        return sent

    def disturb(self, signal: Signal, variance: Any, normals: Normals) -> tuple[Signal, Variance]:
        """What the receiver sees, and the noise variance that it knows."""
        return signal + (variance[:, None] / 2) ** 0.5 * normals[:, : signal.shape[1]], variance

    def receiver(self, arriving: Any) -> GaussianReceiver:
        return GaussianReceiver(jnp.asarray(arriving, jnp.float32))

    def fades(self, variance: float) -> tuple["AbstractChannel", np.ndarray, np.ndarray]:
        """A quadrature over the fading: a steady channel, its noise variances and their weights."""
        return self, np.array([variance]), np.ones(1)

    def capacity_bits(self, snr: float) -> float:
        """The most that a complex use can carry at this mean power, or a bound on that."""
        return float(np.log2(1 + snr))


class Awgn(AbstractChannel):
    model: Literal["awgn"] = "awgn"

    def __str__(self) -> str:
        return "AWGN"


class Rayleigh(AbstractChannel):
    """Each use has its own gain h ~ CN(0, 1), which the receiver knows and divides out."""

    model: Literal["rayleigh"] = "rayleigh"

    extra_normals: ClassVar[int] = 2

    def __str__(self) -> str:
        return "Rayleigh fading"

    def disturb(self, signal: Signal, variance: Any, normals: Normals) -> tuple[Signal, Variance]:
        gain = (normals[:, -1] ** 2 + normals[:, -2] ** 2) / 2 + 1e-12
        return super().disturb(signal, variance / gain, normals)

    def fades(self, variance: float) -> tuple[AbstractChannel, np.ndarray, np.ndarray]:
        # The trapezoid rule converges fast in ln |h|². The deepest fade stands for all below it.
        logs, step = np.linspace(np.log(0.01 * min(variance, 1)), np.log(12), 16, retstep=True)
        weights = np.exp(logs - np.exp(logs))
        weights[0] /= -np.expm1(-step)
        return Awgn(), variance / np.exp(logs), weights / weights.sum()

    def capacity_bits(self, snr: float) -> float:
        return float(special.hyperu(1, 1, 1 / snr) / np.log(2))  # e^x·E1(x), without overflow


class PhaseNoise(AbstractChannel):
    """Each point is turned by its own von Mises angle, as a phase-locked loop leaves it.

    Attributes:
        std_deg: The angle's circular standard deviation.
    """

    model: Literal["phase-noise"] = "phase-noise"
    std_deg: float = pydantic.Field(5.0, ge=0.1, le=45)

    extra_normals: ClassVar[int] = 1

    def __str__(self) -> str:
        return f"{self.std_deg:g}° of phase noise"

    def disturb(self, signal: Signal, variance: Any, normals: Normals) -> tuple[Signal, Variance]:
        xp = normals.__array_namespace__()
        angle = xp.interp(normals[:, -1], *_angles_by_normal(self.std_deg)).astype(signal.dtype)
        cos, sin, x, y = xp.cos(angle), xp.sin(angle), signal[:, 0], signal[:, 1]
        turned = xp.stack([x * cos - y * sin, x * sin + y * cos], axis=1)
        return super().disturb(turned, variance, normals)

    def receiver(self, arriving: Any) -> TikhonovReceiver:
        return TikhonovReceiver(jnp.asarray(arriving, jnp.float32), _concentration(self.std_deg))


class Rapp(AbstractChannel):
    """An amplifier of unit gain that saturates: |y| = |x| / (1 + (|x|/A)^2p)^(1/2p).

    Attributes:
        saturation_db: The saturation power A² over the power limit.
        smoothness: p. The larger it is, the nearer the amplifier comes to clipping.
    """

    model: Literal["rapp"] = "rapp"
    saturation_db: float = pydantic.Field(0.0, ge=-10, le=30)
    smoothness: float = pydantic.Field(2.0, ge=0.5, le=100)

    is_linear: ClassVar[bool] = False

    def __str__(self) -> str:
        return "a Rapp amplifier"

    def amplify(self, sent: Any) -> Any:
        xp, p = sent.__array_namespace__(), self.smoothness
        log_drive = xp.log(energies(sent) / float(from_db(self.saturation_db)) + 1e-20)
        return sent * xp.exp(-xp.logaddexp(0, p * log_drive) / (2 * p))

    def capacity_bits(self, snr: float) -> float:
        # Output power is concave in input power, so a steady envelope gives the most.
        return super().capacity_bits(snr * self.amplify(np.ones(1)).item() ** 2)


CHANNELS = {"awgn": Awgn, "rayleigh": Rayleigh, "phase-noise": PhaseNoise, "rapp": Rapp}


@cache
def _concentration(std_deg: float) -> float:
    """The κ for which E cos θ = exp(−σ²/2), as for a Gaussian angle."""
    target = np.exp(-(np.radians(std_deg) ** 2) / 2)
    return optimize.brentq(lambda k: special.i1e(k) / special.i0e(k) - target, 0.1, 1e7)


@cache
def _angles_by_normal(std_deg: float) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles of the standard normal, and those of the von Mises angle that match them."""
    angles = np.linspace(-min(np.pi, 9 * np.radians(std_deg)), 0, 256)
    density = np.exp(_concentration(std_deg) * (np.cos(angles) - 1))
    below = integrate.cumulative_trapezoid(density, angles)
    normals, angles = special.ndtri(below / below[-1] / 2), angles[1:]
    return np.r_[normals, -normals[-2::-1]], np.r_[angles, -angles[-2::-1]]
