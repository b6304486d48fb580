"""From a JAX function to ONNX, one primitive at a time.

The function is traced for one sample and mapped over a symbolic number of them. So a model may use
its batch size freely, and that size still enters each shape of the graph as a whole axis.
"""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from linklearn.learning.translation.graph import Graph
from linklearn.learning.translation.rules import evaluate


def translate(
    function: Callable[..., Mapping[str, Any]], examples: Mapping[str, np.ndarray]
) -> bytes:
    """The serialised graph, for any number of samples. `Portable` describes the arguments."""

    def single(inputs: Mapping[str, Any]) -> Mapping[str, Any]:
        outputs = function(
            **{name: x[None] if axes[name] == 0 else x for name, x in inputs.items()}
        )
        return {name: batch[0] for name, batch in outputs.items()}

    (samples,) = jax.export.symbolic_shape("sample")
    axes = {name: 0 if example.ndim else None for name, example in examples.items()}
    inputs = {
        name: jax.ShapeDtypeStruct((samples, *x.shape[1:]) if x.ndim else (), x.dtype)
        for name, x in examples.items()
    }
    traced, outputs = jax.make_jaxpr(jax.vmap(single, (axes,)), return_shape=True)(inputs)
    graph = Graph(inputs)
    # JAX flattens a dictionary in the order of its sorted keys.
    results = evaluate(graph, traced, *sorted(inputs))
    return graph.serialised(outputs, dict(zip(sorted(outputs), results, strict=True)))
