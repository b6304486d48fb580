"""An iterative or unfolded solver for ONNX, in the user's units."""

import numpy as np
from jaxtyping import Array

from linklearn.core.errors import InputError
from linklearn.learning.pairs import to_pairs
from linklearn.learning.portable import NUM_EXAMPLES, Portable
from linklearn.sparse.iteration import AbstractIteration
from linklearn.sparse.model import Recoverer

_MAX_LAYERS = 1000
_EXAMPLE_NOISE = 0.03


def portable(model: Recoverer) -> Portable:
    """From `y` to `x`. They have a last axis of 2 only where the matrix is complex."""
    solver, is_complex = model.solver(), np.iscomplexobj(model.matrix)
    if not isinstance(solver, AbstractIteration) or solver.layers > _MAX_LAYERS:
        raise InputError(f"only solvers of up to {_MAX_LAYERS:,} fixed layers can be exported")

    def solve(y: Array) -> dict[str, Array]:
        parts = solver((y if is_complex else y[..., None]) / model.measurement_scale)
        return {"x": (parts if is_complex else parts[..., 0]) * model.signal_scale}

    measured = _examples(model)
    y, x = (to_pairs(v) if is_complex else v.astype("f4") for v in (measured, model(measured)))
    return Portable(solve, {"y": y}, {"x": x})


def _examples(model: Recoverer) -> np.ndarray:
    generator, (measurements, unknowns) = np.random.default_rng(0), model.matrix.shape
    units = [1, 1j] if np.iscomplexobj(model.matrix) else [1]
    signals, noise = (
        generator.normal(size=(NUM_EXAMPLES, length, len(units))) @ units
        for length in (unknowns, measurements)
    )
    support = generator.random(signals.shape).argsort() < max(1, measurements // 8)
    clean = (signals * support) @ model.matrix.T
    return model.measurement_scale * (clean / clean.std() + _EXAMPLE_NOISE * noise)
