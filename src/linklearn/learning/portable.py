"""A model in the form from which ONNX is made, and the check that the file agrees with it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from linklearn.core.errors import InputError
from linklearn.learning.runtime import require_onnx, run_graph, signature

NUM_EXAMPLES = 64
TOLERANCE = 1e-4
_TIES = 0.05
"""The share of samples that may differ, since rounding can tip a near-tie between two choices."""


@dataclass(frozen=True)
class Portable:
    """Arrays are real. An input with no axes is shared, and the others have samples first.

    Attributes:
        function: Pure JAX from the inputs to the outputs, both by name. Or a ready ONNX graph.
        examples: Inputs like those that the model will meet.
        expected: What the model itself gives for them, for some or all of the outputs.
    """

    function: Callable[..., Mapping[str, Any]] | bytes
    examples: Mapping[str, np.ndarray]
    expected: Mapping[str, np.ndarray]

    def exported(self) -> tuple[bytes, str]:
        """The checked graph, and sentences on its inputs, outputs and agreement."""
        require_onnx()
        from linklearn.learning.translation import translate

        function, examples = self.function, self.examples
        graph = function if isinstance(function, bytes) else translate(function, examples)
        errors = self._errors(run_graph(graph, examples))
        close = errors <= TOLERANCE
        if close.mean() < 1 - _TIES:
            raise InputError(
                f"not exported: in onnxruntime it must agree with the model to {TOLERANCE:g}, "
                f"got {errors.max():.1e}"
            )
        share = f"{len(close)}" if close.all() else f"{close.sum()} of {len(close)}"
        ties = "" if close.all() else f" The others differ by up to {errors.max():.1e}."
        return graph, (
            f"{signature(graph)}\nIn onnxruntime it agrees with the model to "
            f"{errors[close].max():.1e}, relative, on {share} samples.{ties}"
        )

    def _errors(self, outputs: Mapping[str, np.ndarray]) -> np.ndarray:
        """Of each sample in its worst output, relative to the size of a typical sample."""
        errors = []
        for name, expected in self.expected.items():
            wanted = np.asarray(expected, float).reshape(len(expected), -1)
            misses = np.linalg.norm(outputs[name].reshape(wanted.shape) - wanted, axis=1)
            errors.append(misses / (np.linalg.norm(wanted) / len(wanted) ** 0.5 + 1e-300))
        return np.nan_to_num(np.max(errors, axis=0), nan=np.inf)
