"""What every differentiable solver is: one layer, repeated with that layer's own settings."""

from abc import abstractmethod

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from linklearn.sparse.planes import Planes

Unrolled = tuple[Planes, Float[Array, "layer part sample unknown"]]
"""The last estimate, and the estimate after each layer."""


class AbstractIteration(eqx.Module):
    """A classical iteration and the network unfolded from it differ only in their arrays."""

    def __call__(
        self, measured: Float[Array, "sample measurement part"]
    ) -> Float[Array, "sample unknown part"]:
        """A pure function in real arithmetic."""
        return jnp.moveaxis(self.unroll(jnp.moveaxis(measured, -1, 0))[0], 0, -1)

    def trajectory(
        self, measured: Float[Array, "sample measurement part"]
    ) -> Float[Array, "sample layer unknown part"]:
        return self.unroll(jnp.moveaxis(measured, -1, 0))[1].transpose(2, 0, 3, 1)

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
