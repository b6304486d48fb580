"""Noise at the receiver."""

from typing import Literal

import jax
import jax.numpy as jnp
import pydantic
from jaxtyping import PRNGKeyArray

from linklearn.core.options import Options
from linklearn.learning.pairs import Pairs


class Noise(Options):
    """Complex noise, independent between elements. Its variance is per complex value.

    Impulsive noise is a mixture of two Gaussians with the same total variance as Gaussian noise.

    Attributes:
        probability: That an impulse hits an element.
        ratio_db: The variance of a hit element over that of the others.
    """

    model: Literal["gaussian", "impulsive"] = "gaussian"
    probability: float = pydantic.Field(0.05, gt=0, lt=1)
    ratio_db: float = pydantic.Field(30, ge=0, le=60)

    def draw(self, key: PRNGKeyArray, shape: tuple[int, ...]) -> Pairs:
        """Noise of unit variance."""
        if self.model == "gaussian":
            return jax.random.normal(key, (*shape, 2)) * 0.5**0.5
        key, hit_key = jax.random.split(key)
        ratio = 10 ** (self.ratio_db / 10)
        quiet = 0.5 / (1 + self.probability * (ratio - 1))
        hit = jax.random.bernoulli(hit_key, self.probability, (*shape, 1))
        return jax.random.normal(key, (*shape, 2)) * jnp.sqrt(jnp.where(hit, ratio, 1) * quiet)
