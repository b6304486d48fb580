"""Vector approximate message passing (Rangan, Schniter and Fletcher, 2019).

A layer has two halves, and each hands the other only what it did not get from it:

1. the LMMSE estimate of x given y and a guess whose error has the variance v. In the singular
   basis of A it is one gain for each mode;
2. the posterior of each entry under the prior, given the first half's result.

Before the first half, the residual may correct v and the noise variance σ² of each signal, by the
fixed-point rule for their greatest likelihood.
"""

from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from linklearn.core.model import stored
from linklearn.sparse.iteration import AbstractIteration, PerLayer, Unrolled
from linklearn.sparse.planes import Operator, Planes, energy, times, to_operator
from linklearn.sparse.priors import PerSignal, Prior
from linklearn.sparse.signals import Matrix

_FLOOR = 1e-10
"""Of a variance. It keeps a zero signal's values and gradients finite."""

_MAX_SLOPE = 0.95
_MAX_CORRECTION = 100.0


@stored("singular-basis")
class Basis(eqx.Module):
    """A = U·diag(s)·Vᴴ. The operators apply Uᴴ, Vᴴ and V."""

    left: Operator
    analysis: Operator
    synthesis: Operator
    singular: Float[Array, "1 mode"]

    @classmethod
    def of(cls, matrix: Matrix) -> Self:
        left, singular, right = np.linalg.svd(matrix, full_matrices=False)
        rotation, analysis, synthesis = map(to_operator, (left.conj().T, right, right.conj().T))
        return cls(rotation, analysis, synthesis, jnp.asarray(singular[None], jnp.float32))


@stored("vamp-schedule")
class Schedule(eqx.Module):
    """What may differ between the layers. All zeros is plain VAMP at an SNR of 0 dB.

    Attributes:
        noise_shifts: Added to log σ², which starts from the power of the measurements.
        noise_trusts, spread_trusts: The exponents of the corrections to σ² and v.
        calibrations: Added to the log of the variance that the denoiser is told.
        dampings: The share of the old guess in the new one.
    """

    noise_shifts: PerLayer
    noise_trusts: PerLayer
    spread_trusts: PerLayer
    calibrations: PerLayer
    dampings: PerLayer

    @classmethod
    def create(
        cls, layers: int, snr: float, *, noise_trust: float, spread_trust: float, damping: float
    ) -> Self:
        shifts = np.where(np.arange(layers), 0, -np.log1p(snr))
        constants = (np.full(layers, value) for value in (noise_trust, spread_trust, 0, damping))
        return cls(*(jnp.asarray(array, jnp.float32) for array in (shifts, *constants)))


class _Belief(NamedTuple):
    estimate: Planes
    guess: Planes
    spread: PerSignal
    noise: PerSignal


@stored("vamp")
class VampNetwork(AbstractIteration):
    basis: Basis
    prior: Prior
    schedule: Schedule

    def unroll(self, measured: Planes) -> Unrolled:
        last, (estimates, _) = self._scan(measured)
        return last.estimate, estimates

    def denoised_variances(self, measured: Planes) -> Float[Array, "layer sample 1"]:
        """Of the error that each layer's denoiser is told it has to remove."""
        return self._scan(measured)[1][1]

    def _scan(self, measured: Planes) -> tuple[_Belief, tuple[Array, Array]]:
        basis = self.basis
        rotated = times(measured, basis.left)
        total = energy(measured).sum(axis=1, keepdims=True) + _FLOOR
        zeros = jnp.zeros((*measured.shape[:2], basis.synthesis.shape[2]))
        start = _Belief(zeros, zeros, total / jnp.sum(basis.singular**2), total / measured.shape[2])
        return jax.lax.scan(lambda old, own: self._layer(rotated, old, own), start, self.schedule)

    def _layer(
        self, rotated: Planes, old: _Belief, own: Schedule
    ) -> tuple[_Belief, tuple[Planes, PerSignal]]:
        singular, unknowns = self.basis.singular, old.guess.shape[2]
        residual = rotated - singular[None] * times(old.guess, self.basis.analysis)
        spread, noise = old.spread + _FLOOR, old.noise * jnp.exp(own.noise_shifts) + _FLOOR
        spread, noise = _corrected(energy(residual), singular**2, spread, noise, own)

        precisions = 1 / (singular**2 * spread + noise)
        gain = _total(singular**2 * precisions)
        noisy = old.guess + times(
            (unknowns / gain * singular * precisions)[None] * residual, self.basis.synthesis
        )
        unseen = unknowns - singular.size + noise * _total(precisions)
        variance = unseen / gain * jnp.exp(own.calibrations) + _FLOOR

        estimate, uncertainty = self.prior.posterior(noisy, variance)
        slope = jnp.minimum(uncertainty / variance, _MAX_SLOPE)
        guess = (estimate - slope[None] * noisy) / (1 - slope[None])
        deviation = jnp.sqrt(uncertainty / (1 - slope) + _FLOOR)
        guess += own.dampings * (old.guess - guess)
        deviation += own.dampings * (jnp.sqrt(spread) - deviation)
        return _Belief(estimate, guess, deviation**2, noise), (estimate, variance)

    @property
    def layers(self) -> int:
        return len(self.schedule.dampings)

    @property
    def flops(self) -> int:
        parts, modes, unknowns = self.basis.synthesis.shape
        layer = 4 * parts * self.basis.synthesis.size + 25 * modes
        layer += (self.prior.flops + 7 * parts) * unknowns
        return 2 * parts * self.basis.left.size + self.layers * layer


def _corrected(
    residual: Float[Array, "sample mode"],
    gains: Float[Array, "1 mode"],
    spread: PerSignal,
    noise: PerSignal,
    own: Schedule,
) -> tuple[PerSignal, PerSignal]:
    """Scales v and σ² by how far the residual's power exceeds theirs, where each dominates."""
    precisions = 1 / (gains * spread + noise)

    def excess(weights: Array) -> PerSignal:
        ratio = _total(weights * precisions * residual) / _total(weights)
        return jnp.clip(ratio, 1 / _MAX_CORRECTION, _MAX_CORRECTION)

    return (
        spread * excess(gains * spread * precisions) ** own.spread_trusts,
        noise * excess(noise * precisions) ** own.noise_trusts,
    )


def _total(values: Float[Array, "sample mode"]) -> PerSignal:
    return values.sum(axis=1, keepdims=True)
