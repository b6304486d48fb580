"""The denoiser of VAMP: the posterior of one entry under a spike at zero and Gaussian slabs."""

from functools import reduce
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from linklearn.core.model import stored
from linklearn.sparse.planes import Planes, energy

PerSignal = Float[Array, "sample 1"]


@stored("spike-and-slabs")
class Prior(eqx.Module):
    """A spike at zero and some Gaussian slabs.

    Attributes:
        log_odds: Of each slab against the spike.
    """

    log_odds: Float[Array, " slab"]
    means: Float[Array, "slab part"]
    log_variances: Float[Array, " slab"]

    @classmethod
    def create(cls, shares: np.ndarray, means: np.ndarray, variances: np.ndarray) -> Self:
        """The spike has the probability that the slabs' `shares` leave."""
        log_odds = np.log(shares / max(1 - shares.sum(), 1e-9))
        arrays = log_odds, means, np.log(np.maximum(variances, 1e-9))
        return cls(*(jnp.asarray(array, jnp.float32) for array in arrays))

    def posterior(self, noisy: Planes, noise: PerSignal) -> tuple[Planes, PerSignal]:
        """Each entry's mean, and each signal's mean variance, under Gaussian noise."""
        half = len(noisy) / 2
        logits = [-half * jnp.log(noise) - half / noise * energy(noisy)]
        means, variances = [], []
        # A loop over the few slabs keeps the entries on the last axis, and fuses into one pass.
        for slab in range(len(self.log_odds)):
            own, centre = jnp.exp(self.log_variances[slab]), self.means[slab][:, None, None]
            total = own + noise
            odds = self.log_odds[slab] - half * jnp.log(total)
            logits.append(odds - half / total * energy(noisy - centre))
            means.append(centre + (own / total)[None] * (noisy - centre))
            variances.append(own / total * noise)

        peak = jax.lax.stop_gradient(reduce(jnp.maximum, logits))
        weights = [jnp.exp(logit - peak) for logit in logits]
        scale = 1 / sum(weights)
        spike, *slabs = (scale * weight for weight in weights)
        mean = reduce(jnp.add, (w[None] * m for w, m in zip(slabs, means, strict=True)))
        spread = spike * energy(mean)
        for weight, own_mean, variance in zip(slabs, means, variances, strict=True):
            spread += weight * (variance + energy(own_mean - mean))
        return mean, spread.mean(axis=1, keepdims=True)

    @property
    def flops(self) -> int:
        """Per entry, with an exponential as one."""
        slabs, parts = self.means.shape
        return (slabs + 1) * (6 + 8 * parts)
