"""A run of training steps on some rows of the data, as one compiled program.

Every client, round and method calls the same program, since compiling one takes seconds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any, Literal, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Int, PRNGKeyArray

from linklearn.federated.messages import Vector
from linklearn.learning.compilation import cache_compilations, on_device
from linklearn.learning.training import ADAM, SGD, descend, pace

Optimiser = Literal["adam", "sgd"]

Loss = Callable[[Any, PRNGKeyArray, Int[Array, "2"]], Float[Array, ""]]
"""An Equinox module: the loss of some weights on a batch from (first row, number of rows)."""

_OPTIMISERS = {"adam": ADAM, "sgd": SGD}


class Stretch(NamedTuple):
    """Steps `first` to `last` of a training of `total`, whose rate decays unless it is constant."""

    first: int
    last: int
    total: int
    learning_rate: float
    constant_rate: bool = False


class Guide(NamedTuple):
    """Adds `pull` · (weights − starting weights) to each gradient, and `correction` to each step.

    The correction passes the optimiser by: Adam would follow even a tiny one at full speed
    wherever the loss is flat.
    """

    pull: float
    correction: Vector


class Progress(NamedTuple):
    """What a stretch did.

    Attributes:
        moments: The optimiser's state, to go on from.
        rates: The sum of its step sizes.
    """

    change: Vector
    moments: Any
    rates: float


@dataclass(frozen=True)
class Packing:
    """Between a tree of weights and the one vector in which they travel."""

    structure: Any
    shapes: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, weights: Any) -> "Packing":
        leaves, structure = jax.tree.flatten(weights)
        return cls(structure, tuple(map(np.shape, leaves)))

    def unpack(self, vector: Vector | Array) -> Any:
        ends = np.cumsum([prod(shape) for shape in self.shapes])
        parts = zip(self.shapes, ends, strict=True)
        return self.structure.unflatten(
            [vector[end - prod(shape) : end].reshape(shape) for shape, end in parts]
        )


def packed(weights: Any) -> Vector:
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(weights)], dtype=np.float32)


class Trainer:
    """For weights shaped like those it is given. It holds no state, so threads may share it."""

    def __init__(self, loss: Loss, weights: Any, optimiser: Optimiser = "adam") -> None:
        cache_compilations()
        # Flattening a module takes longer than a few steps, so it is done once.
        leaves, tree = jax.tree.flatten(on_device(loss))
        self._arrays, rest = eqx.partition(tuple(leaves), eqx.is_array)
        self._program = _program(tree, rest, Packing.of(weights), optimiser)
        state = jax.tree.leaves(jax.eval_shape(_OPTIMISERS[optimiser].init, weights))
        self._fresh = jax.device_put(np.zeros(sum(each.size for each in state), np.float32))

    def __call__(
        self,
        weights: Vector,
        rows: range,
        seed: int,
        stretch: Stretch,
        moments: Any = None,
        guide: Guide | None = None,
    ) -> Progress:
        """Without `moments`, the optimiser starts afresh."""
        whole = np.array([rows.start, len(rows), seed, *stretch[:3]], np.int32)
        real = np.array([*stretch[3:], guide.pull if guide else 0], np.float32)
        moments = self._fresh if moments is None else moments
        correction = guide.correction if guide else None
        joined, moments = self._program(weights, moments, correction, whole, real, self._arrays)
        joined = np.asarray(joined)
        return Progress(joined[:-1], moments, float(joined[-1]))


@lru_cache(maxsize=16)
def _program(tree: Any, rest: Any, packing: Packing, optimiser: Optimiser) -> Callable[..., Any]:
    rule = _OPTIMISERS[optimiser]

    def run(
        vector: Array,
        moments: Array,
        correction: Array | None,
        whole: Array,
        real: Array,
        arrays: tuple[Array | None, ...],
    ) -> tuple[Array, Array]:
        loss = tree.unflatten(eqx.combine(arrays, rest))
        rows, (seed, first, last, total) = whole[:2], whole[2:]
        learning_rate, constant_rate, pull = real
        start, key = packing.unpack(vector), jax.random.key(seed)
        shift = None if correction is None else packing.unpack(correction)

        def step(index: Array, carry: tuple[Any, Any, Array]) -> tuple[Any, Any, Array]:
            weights, state, rates = carry
            gradients = jax.grad(loss)(weights, jax.random.fold_in(key, index), rows)
            rate = learning_rate * jnp.where(constant_rate, 1, pace(index, total))
            if shift is not None:
                away = optax.tree.sub(weights, start)
                gradients = optax.tree.add_scale(gradients, pull, away)
                weights = optax.tree.add_scale(weights, -rate, shift)
            return *descend(rule, weights, state, gradients, rate), rates + rate

        state = ravel_pytree(rule.init(start))[1](moments)
        weights, state, rates = jax.lax.fori_loop(first, last, step, (start, state, jnp.zeros(())))
        return jnp.append(ravel_pytree(weights)[0] - vector, rates), ravel_pytree(state)[0]

    return jax.jit(run)
