"""A policy that takes the action whose value a network puts highest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linklearn.core.errors import InputError
from linklearn.core.model import AbstractModel, stored
from linklearn.learning.layers import Network, count_parameters
from linklearn.rl.numbering import Numbering


@stored("network-policy")
@dataclass(frozen=True, eq=False)
class NetworkPolicy(AbstractModel):
    """`model(observations)` gives actions: a batch of each, spelled as the environment does.

    Attributes:
        network: A pure JAX function from raw observations (sample, feature) to action values.
    """

    network: Network
    actions: Numbering

    def __call__(self, observations: ArrayLike) -> np.ndarray:
        given, width = np.asarray(observations), len(self.network.weights[0])
        if given.dtype.kind not in "biuf" or given.ndim < 2 or np.prod(given.shape[1:]) != width:
            raise InputError(
                f"observations: must be numbers with the shape (sample, {width}), got "
                f"{given.dtype.name} with the shape {given.shape}"
            )
        if not np.isfinite(given).all():
            raise InputError(f"observations: must be finite, got {given[~np.isfinite(given)][0]}")
        return self.actions.spell(chooser(self.network)(given.reshape(-1, width)))

    @property
    def num_parameters(self) -> int:
        return count_parameters(self.network)

    @property
    def flops(self) -> int:
        return self.network.flops


def chooser(network: Network) -> Callable[[np.ndarray], Any]:
    """The best action's number, in NumPy: calling JAX takes longer than one sample's arithmetic."""
    *hidden, (last_weight, last_bias) = (
        (np.asarray(weight), np.asarray(bias))
        for weight, bias in zip(network.weights, network.biases, strict=True)
    )

    def choose(values: np.ndarray) -> Any:
        values = values.astype(np.float32, copy=False)
        for weight, bias in hidden:
            values = np.maximum(values.dot(weight) + bias, 0)
        return (values.dot(last_weight) + last_bias).argmax(-1)

    return choose
