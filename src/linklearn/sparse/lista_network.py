"""LISTA (Gregor and LeCun, 2010): ISTA with its thresholds, or its matrices too, set free."""

from typing import Literal, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from linklearn.sparse.planes import Operator, times, to_operator
from linklearn.sparse.signals import Matrix
from linklearn.sparse.thresholding import Thresholding

Learn = Literal["thresholds", "tied", "all"]
Offsets = dict[str, Array]

LEARNING_RATE = 0.02
"""Suits every problem, because each offset is relative to what it moves."""

_RIDGE = 1e-3
_THRESHOLD_PACE = 3.0
_ENTRY_PACE = 0.5


class Lista(eqx.Module):
    """Turns the offsets that training moves into a network. Zero offsets give ISTA exactly.

    Adam is slow to move thousands of entries in concert, so the offsets of W include two scalars:
    along ISTA's own W, and along the pseudo-inverse of A. Those of F are relative to W·A. The
    network that results holds plain matrices.

    Example:
        >>> lista = Lista.create(np.eye(3), penalty=0.5, layers=2, learn="thresholds")
        >>> network = lista(lista.no_offsets())
        >>> network(jnp.array([[[2.0], [0.2], [-1.0]]])).ravel().tolist()
        [1.5, 0.0, -0.5]
    """

    ista: Thresholding
    matrix: Operator
    inverse: Operator
    learn: Learn = eqx.field(static=True)

    @classmethod
    def create(cls, matrix: Matrix, penalty: float, layers: int, learn: Learn) -> Self:
        """Starts from `layers` iterations towards the least ½‖y − Ax‖² + penalty·‖x‖₁."""
        ista = Thresholding.ista(matrix, penalty, layers)
        return cls(ista, to_operator(matrix), to_operator(pseudo_inverse(matrix, _RIDGE)), learn)

    def no_offsets(self) -> Offsets:
        parts, unknowns, _ = self.matrix.shape
        shapes: dict[str, tuple[int, ...]] = {"thresholds": (self.ista.layers,)}
        if self.learn != "thresholds":
            copies = () if self.learn == "tied" else (self.ista.layers,)
            shapes["gain"] = shapes["inverse"] = (*copies, 1, 1, 1)
            shapes["encoder"] = (*copies, *self.inverse.shape)
            shapes["feedback"] = (*copies, parts, unknowns, unknowns)
        return {name: jnp.asarray(np.zeros(shape, np.float32)) for name, shape in shapes.items()}

    def __call__(self, offsets: Offsets) -> Thresholding:
        thresholds = self.ista.thresholds * jnp.exp(_THRESHOLD_PACE * offsets["thresholds"])
        if self.learn == "thresholds":
            return Thresholding(self.ista.encoder, self.ista.feedback, thresholds)
        entry = _ENTRY_PACE * jnp.sqrt(jnp.mean(self.inverse**2))
        encoder = (1 + offsets["gain"]) * self.ista.encoder + offsets["inverse"] * self.inverse
        encoder += entry * offsets["encoder"]
        coupled = jnp.vectorize(times, signature="(p,n,m),(p,m,n)->(p,n,n)")(self.matrix, encoder)
        feedback = coupled + _ENTRY_PACE / self.matrix.shape[1] * offsets["feedback"]
        return Thresholding(encoder, (feedback,), thresholds)


def lista_parameters(
    measurements: int, unknowns: int, layers: int, learn: Learn, *, is_complex: bool
) -> int:
    """The real numbers that training sets in the network.

    >>> lista_parameters(25, 50, 10, "all", is_complex=False)
    37510
    """
    copies = {"thresholds": 0, "tied": 1, "all": layers}[learn]
    return layers + copies * (1 + is_complex) * unknowns * (measurements + unknowns)


def pseudo_inverse(matrix: Matrix, ridge: float) -> np.ndarray:
    """Aᴴ(AAᴴ + εI)⁻¹, where ε is `ridge` times the mean squared singular value."""
    left, singular, right = np.linalg.svd(matrix, full_matrices=False)
    gains = singular / (singular**2 + ridge * np.mean(singular**2))
    return (right.conj().T * gains) @ left.conj().T
