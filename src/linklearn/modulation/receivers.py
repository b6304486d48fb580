"""Receivers: from equalised signals to the likelihood of each message. All arithmetic is real."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import i0e
from jaxtyping import Array, Float, Int

from linklearn.core.model import stored
from linklearn.core.threads import in_threads
from linklearn.learning.compilation import cache_compilations
from linklearn.learning.layers import Network
from linklearn.modulation.kernels import nearest_point, nearest_under_phase_noise
from linklearn.modulation.soft import bit_llrs

Signal = Float[Any, "use axis sample"]
"""Samples come last, so that compiled loops run along them. NumPy and JAX arrays both serve."""

Variance = Float[Any, "#use #sample"]
"""Of the noise in each complex value, after any fading has been divided out."""

_SCORES_PER_BLOCK = 2**18


class AbstractReceiver(eqx.Module):
    @abstractmethod
    def log_likelihoods(
        self, received: Signal, variance: Variance
    ) -> Float[Array, "message sample"]:
        """ln p(received | message), less a term that is the same for every message."""

    @property
    @abstractmethod
    def num_messages(self) -> int: ...

    @property
    @abstractmethod
    def flops(self) -> int:
        """Of one hard decision."""

    def decide(self, received: Signal, variance: Variance) -> Int[np.ndarray, " sample"]:
        return self._in_blocks(_likeliest, received, variance)

    def llrs(self, received: Signal, variance: Variance) -> Float[np.ndarray, "bit sample"]:
        return self._in_blocks(_llrs, received, variance)

    def _in_blocks(
        self, compiled: Callable[[Self, Signal, Variance], Array], received: Signal, variance: Any
    ) -> np.ndarray:
        """Blocks of one size stay in the cache, and need one compilation for any input."""
        cache_compilations()
        count, size = received.shape[-1], min(_SCORES_PER_BLOCK // self.num_messages, 4096)

        def run(start: int) -> np.ndarray:
            own = variance if variance.shape[-1] == 1 else _block(variance, start, size)
            return np.asarray(compiled(self, _block(received, start, size), own))

        return np.concatenate(in_threads(run, range(0, count, size)), axis=-1)[..., :count]


@stored("gaussian-receiver")
class GaussianReceiver(AbstractReceiver):
    """Maximum likelihood in Gaussian noise, given the codewords as they arrive."""

    codewords: Float[Array, "message use axis"]

    def log_likelihoods(
        self, received: Signal, variance: Variance
    ) -> Float[Array, "message sample"]:
        _, uses, axes = self.codewords.shape
        precision = jnp.broadcast_to(1 / variance, (uses, variance.shape[-1]))
        # A written-out sum fuses into one pass, where a reduction would store every term.
        first, *rest = (
            (received[None, use, axis] - self.codewords[:, use, axis, None]) ** 2
            * precision[None, use]
            for use, axis in np.ndindex(uses, axes)
        )
        return -sum(rest, first)

    def decide(self, received: Signal, variance: Variance) -> Int[np.ndarray, " sample"]:
        if self.codewords.shape[1:] != (1, 2):
            return super().decide(received, variance)
        return nearest_point(received[0, 0], received[0, 1], np.array(self.codewords)[:, 0])

    @property
    def num_messages(self) -> int:
        return len(self.codewords)

    @property
    def flops(self) -> int:
        return 3 * self.codewords.size


@stored("tikhonov-receiver")
class TikhonovReceiver(GaussianReceiver):
    """Maximum likelihood when each point is also turned by a von Mises angle.

    With z = 2·y·conj(x)/N0 the likelihood is exp(−(|y|² + |x|²)/N0)·I0(|κ + z|)/I0(κ).
    """

    concentration: float

    def log_likelihoods(
        self, received: Signal, variance: Variance
    ) -> Float[Array, "message sample"]:
        a, b, kappa = received[:, 0], received[:, 1], self.concentration
        c, d = self.codewords[..., 0], self.codewords[..., 1]
        radius, own_radius = jnp.sqrt(a**2 + b**2), jnp.sqrt(c**2 + d**2 + 1e-20)
        along, across = 2 * (a * c + b * d) / variance, 2 * (b * c - a * d) / variance
        aligned = 2 * radius * own_radius / variance
        length = jnp.sqrt((kappa + along) ** 2 + across**2 + 1e-20)
        # The exponents are regrouped so that no two terms of the order of the SNR must cancel.
        radial = (radius - own_radius) ** 2 / variance
        angular = 2 * kappa * (aligned - along) / (length + kappa + aligned)
        return jnp.log(i0e(length) / i0e(kappa)) - radial - angular

    def decide(self, received: Signal, variance: Variance) -> Int[np.ndarray, " sample"]:
        """The Bessel function is most of the cost, so only the close calls get it."""
        (x, y), points = received[0], np.array(self.codewords)[:, 0]
        kappa, scales = np.float32(self.concentration), np.full_like(x, 2 / variance[0])
        labels, leads = nearest_under_phase_noise(x, y, scales, points, kappa)
        # The term that was left out lies between 0 and −½·ln(1 + 2π·|κ + z|).
        longest = kappa + 2.0 * np.abs(received).max() * np.abs(points).max() * float(scales.max())
        if len(close := np.flatnonzero(~(leads > np.log1p(2 * np.pi * longest) / 2))):
            own = variance if variance.shape[-1] == 1 else variance[:, close]
            labels[close] = self._in_blocks(_likeliest, received[..., close], own)
        return labels

    @property
    def flops(self) -> int:
        return 30 * self.num_messages


@stored("neural-receiver")
class NeuralReceiver(AbstractReceiver):
    """A network's logits over the noise variance, which is how Gaussian likelihoods scale.

    The uses of a block are weighted by their precision, and the network sees those weights.
    """

    network: Network

    @staticmethod
    def num_inputs(uses: int, axes: int) -> int:
        return uses * axes + uses - 1

    def log_likelihoods(
        self, received: Signal, variance: Variance
    ) -> Float[Array, "message sample"]:
        uses, axes, count = received.shape
        mean = jnp.mean(1 / variance, axis=0, keepdims=True)
        weights = jnp.broadcast_to(1 / variance / mean, (uses, count))
        weighted = (received * weights[:, None]).reshape(uses * axes, count)
        values = jnp.concatenate([weighted, weights[1:] - 1])
        # With samples last, a training step takes half as long as through `Network.__call__`.
        for layer, weight in enumerate(self.network.weights):
            values = weight.T @ (jax.nn.relu(values) if layer else values)
            values += self.network.biases[layer][:, None]
        return values * mean

    @property
    def num_messages(self) -> int:
        return len(self.network.biases[-1])

    @property
    def flops(self) -> int:
        return self.network.flops


def _block(values: np.ndarray, start: int, size: int) -> np.ndarray:
    block = values[..., start : start + size]
    if missing := size - block.shape[-1]:
        return np.pad(block, [(0, 0)] * (block.ndim - 1) + [(0, missing)], mode="edge")
    return block


@jax.jit
def _likeliest(receiver: AbstractReceiver, received: Signal, variance: Variance) -> Array:
    # On a CPU, two plain reductions take a fraction of the time of `argmax`.
    scores = receiver.log_likelihoods(received, variance)
    labels = jnp.arange(len(scores), dtype=scores.dtype)[:, None]
    is_best = scores >= scores.max(axis=0, keepdims=True)
    return jnp.where(is_best, labels, 0).max(axis=0).astype(jnp.int32)


@jax.jit
def _llrs(receiver: AbstractReceiver, received: Signal, variance: Variance) -> Array:
    return bit_llrs(receiver.log_likelihoods(received, variance))
