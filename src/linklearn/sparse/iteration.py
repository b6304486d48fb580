"""What every differentiable solver is: one layer, repeated with that layer's own settings."""

from abc import abstractmethod
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from linklearn.learning.batches import in_batches
from linklearn.sparse.model import Estimates
from linklearn.sparse.planes import Planes, from_parts, to_parts
from linklearn.sparse.signals import Vectors

PerLayer = Float[Array | np.ndarray, " layer"]
Unrolled = tuple[Planes, Float[Array, "layer part sample unknown"]]
"""The last estimate, and the estimate after each layer."""

_VALUES_PER_CALL = 2**16


class AbstractIteration(eqx.Module):
    """A classical iteration and the network unfolded from it differ only in their arrays."""

    def __call__(
        self, measured: Float[Array, "sample measurement part"]
    ) -> Float[Array, "sample unknown part"]:
        """A pure function in real arithmetic."""
        return jnp.moveaxis(self.unroll(jnp.moveaxis(measured, -1, 0))[0], 0, -1)

    @abstractmethod
    def unroll(self, measured: Planes) -> Unrolled:
        """Runs the layers. Compilation drops whichever result goes unused."""

    @property
    @abstractmethod
    def layers(self) -> int: ...

    @property
    @abstractmethod
    def flops(self) -> int:
        """Real operations per signal."""

    @property
    def marks(self) -> Int[np.ndarray, " mark"]:
        return np.arange(1, self.layers + 1)

    def solve(self, measured: Vectors) -> Vectors:
        return self._run(measured, every_layer=False)

    def trace(self, measured: Vectors) -> Estimates:
        return self._run(measured, every_layer=True)

    def _run(self, measured: Vectors, *, every_layer: bool) -> np.ndarray:
        compiled = partial(_every_layer if every_layer else _last_layer, self)
        size = _VALUES_PER_CALL // measured.shape[1]
        return from_parts(in_batches(compiled, [to_parts(measured)], size))


@jax.jit
def _last_layer(solver: AbstractIteration, measured: Array) -> Array:
    return solver(measured)


@jax.jit
def _every_layer(solver: AbstractIteration, measured: Array) -> Array:
    return solver.unroll(jnp.moveaxis(measured, -1, 0))[1].transpose(2, 0, 3, 1)
