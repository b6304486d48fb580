"""L-BFGS over the points of a constellation, or over fewer numbers that fix them."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import jax
import numpy as np
from jaxtyping import Array, Float, Int
from scipy import optimize

from linklearn.learning.compilation import cache_compilations
from linklearn.modulation.codebooks import Codebook, as_codebook, as_points
from linklearn.modulation.criteria import Criterion
from linklearn.modulation.link import Link

_MAX_WORK = 2e9
"""The likelihoods that one descent may compute, which only the largest constellations reach."""


@dataclass(frozen=True)
class Ties:
    """Makes each coordinate of a constellation a fixed multiple of one parameter."""

    index: Int[np.ndarray, "message 1 2"]
    factor: Float[np.ndarray, "message 1 2"]

    @classmethod
    def none(cls, count: int) -> Self:
        return cls(np.arange(2 * count).reshape(count, 1, 2), np.ones((count, 1, 2)))

    @classmethod
    def mirrors(cls, count: int) -> Self:
        """One quadrant's points give the rest, and the two leading bits choose the quadrant."""
        signs = as_codebook(np.repeat([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j], count // 4))
        return cls(np.tile(cls.none(count // 4).index, (4, 1, 1)), signs)

    @classmethod
    def rings(cls, codebook: Codebook) -> Self:
        """Only the radius of each ring is free."""
        points = as_points(codebook)
        ring = np.unique(np.abs(points).round(9), return_inverse=True)[1]
        directions = as_codebook(np.exp(1j * np.angle(points)) * (points != 0))
        return cls(np.broadcast_to(ring[:, None, None], directions.shape), directions)

    def expand(self, parameters: Float[np.ndarray, " parameter"]) -> Codebook:
        return self.factor * parameters[self.index]

    def gather(self, values: Codebook) -> Float[np.ndarray, " parameter"]:
        """The transpose of `expand`, which carries a gradient back."""
        return np.bincount(self.index.ravel(), (self.factor * values).ravel())

    def nearest(self, codebook: Codebook) -> Float[np.ndarray, " parameter"]:
        return self.gather(codebook) / np.maximum(self.gather(self.factor), 1e-12)


class Design(NamedTuple):
    """`Link.confine` turns `free` into the codebook that is sent."""

    loss: float
    free: Codebook


def descend(
    link: Link, criterion: Criterion, ties: Ties, free: Codebook, tolerance: float
) -> Design:
    """Goes downhill from `free` until a step gains less than `tolerance`."""
    cache_compilations()

    def evaluate(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = _loss(ties.expand(parameters).astype(np.float32), criterion, link)
        return float(loss), ties.gather(np.asarray(gradient))

    evaluations = int(np.clip(_MAX_WORK / criterion.work(link.count), 40, 400))
    options = {"ftol": tolerance, "gtol": 1e-7, "maxfun": evaluations}
    found = optimize.minimize(
        evaluate, ties.nearest(free), jac=True, method="L-BFGS-B", options=options
    )
    return Design(found.fun, ties.expand(found.x))


@partial(jax.jit, static_argnums=2)
@jax.value_and_grad
def _loss(free: Array, criterion: Criterion, link: Link) -> Array:
    return criterion(link.channel.amplify(link.confine(free)))
