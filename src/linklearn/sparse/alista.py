"""`alista`: analytic LISTA with support selection (Liu, Chen, Wang and Yin, 2019).

W is not learned: it has the least ‖W·A‖ of all matrices with ones on the diagonal of W·A. Each
layer learns a step and a threshold, and lets its largest entries pass unshrunk.
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pydantic
from jaxtyping import Array, Float

from linklearn.learning.training import BatchSize, LearningRate, Steps
from linklearn.sparse.lista_network import pseudo_inverse
from linklearn.sparse.signals import Data, Matrix, Sizes
from linklearn.sparse.thresholding import Thresholding
from linklearn.sparse.unfolding import AbstractUnfolded, Builder

_RIDGE = 1e-4


class Alista(AbstractUnfolded):
    """It learns two numbers for each layer.

    Attributes:
        selection: The entries that the last layer lets pass, over the mean size of a support. The
            count rises evenly from the first layer.
    """

    selection: float = pydantic.Field(1.2, ge=0, le=10)
    steps: Steps = 600
    batch_size: BatchSize = 64
    learning_rate: LearningRate = 0.03

    def start(self, data: Data) -> tuple[Float[Array, "2 layer"], Builder]:
        matrix, layers = data.matrix, self.depth
        encoder = analytic_encoder(matrix)
        step = min(1.0, 1.5 / float(np.linalg.norm(encoder @ matrix, 2)))
        support = data.prior.density * matrix.shape[1]
        untrained = replace(
            Thresholding.projecting(matrix, encoder, step * np.geomspace(0.6, 0.03, layers)),
            steps=np.full(layers, step, np.float32),
            trusted=np.linspace(0, self.selection * support, layers + 1, dtype=np.float32)[1:],
        )
        return jnp.zeros((2, layers)), jax.tree_util.Partial(_rescaled, untrained)

    def count(self, sizes: Sizes) -> int:
        return 2 * self.depth

    def thresholds(self, network: Thresholding, data: Data) -> np.ndarray:
        return np.asarray(network.thresholds)


def analytic_encoder(matrix: Matrix) -> np.ndarray:
    inverse = pseudo_inverse(matrix, _RIDGE)
    return inverse / np.einsum("nm,mn->n", inverse, matrix).real[:, None]


def _rescaled(untrained: Thresholding, logs: Float[Array, "2 layer"]) -> Thresholding:
    assert untrained.steps is not None
    # A threshold follows its step, which leaves the two nearly independent for training.
    steps, thresholds = jnp.exp(logs[0]), jnp.exp(logs[0] + logs[1])
    return replace(
        untrained, steps=steps * untrained.steps, thresholds=thresholds * untrained.thresholds
    )
