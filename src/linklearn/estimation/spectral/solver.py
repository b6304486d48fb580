"""Preconditioned conjugate gradients on the LMMSE equations, with noise of unit variance."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from linklearn.estimation.spectral.dictionary import Coefficients, Dictionary, turned

_TINY = 1e-9  # its square, which gradients divide by, is still in single precision's range


def refine(
    dictionary: Dictionary,
    solution: Coefficients,
    misfit: Coefficients,
    precision: Coefficients,
    crowding: Coefficients,
    iterations: int,
    *,
    steady: bool = True,
) -> tuple[Coefficients, Coefficients]:
    """Moves x towards the solution of (AᴴA + diag(precision)) · x = Aᴴy.

    Args:
        solution, misfit: x and Aᴴ(y − Ax) so far. Both are returned.
        crowding: Stands in for AᴴA in the diagonal preconditioner.
        steady: Whether to keep each residual orthogonal to the earlier ones. In exact arithmetic
            it is so anyway. In single precision five steps can grow rounding errors to 1%, which
            training does not notice, but a comparison with an exported model does.
    """
    inverse = 1 / (precision + crowding)
    direction = jnp.zeros_like(solution)
    earlier: list[tuple[Coefficients, Coefficients, Array]] = []
    for _ in range(iterations):
        residual = misfit - precision * solution
        if steady:
            residual -= sum(_share(residual, *each) for each in earlier)
        preconditioned = inverse * residual
        size = _sum(preconditioned * residual) + _TINY
        direction = preconditioned + (size / earlier[-1][2] * direction if earlier else 0)
        image = dictionary.synthesise(direction)
        step = size / (_sum(image**2) + _sum(precision * direction**2) + _TINY)
        solution += step * direction
        misfit -= dictionary.analyse(step * image)
        earlier.append((residual, preconditioned, size))
    return solution, misfit


def _share(
    values: Coefficients, residual: Coefficients, preconditioned: Coefficients, size: Array
) -> Coefficients:
    """The complex projection of `values` on a residual."""
    real, imaginary = (
        _sum(values * each) / size for each in (preconditioned, turned(preconditioned))
    )
    return real * residual + imaginary * turned(residual)


def _sum(values: Array) -> Float[Array, "1 mode 1 sample 1"]:
    return values.sum(axis=0, keepdims=True).sum(axis=(2, 4), keepdims=True)
