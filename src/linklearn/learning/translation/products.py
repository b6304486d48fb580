"""Rules for matrix products and convolutions."""

from collections.abc import Sequence
from math import prod

import numpy as np

from linklearn.learning.translation.step import Step, rule


@rule("dot_general")
def _product(step: Step) -> str:
    """As one product of stacked matrices. Runtimes speed that up, and many lack Einsum."""
    graph, (summed, shared) = step.graph, step["dimension_numbers"]

    def matrices(side: int) -> str:
        shape, fixed = step.types[side].shape, (*summed[side], *shared[side])
        free = [axis for axis in range(len(shape)) if axis not in fixed]
        groups: list[Sequence[int]] = [[axis] for axis in shared[side]]
        groups += [summed[side], free] if side else [free, summed[side]]
        ordered = graph.transpose(step.inputs[side], [axis for group in groups for axis in group])
        return graph.reshape(ordered, [prod(shape[axis] for axis in group) for group in groups])

    return graph.reshape(graph.node("MatMul", matrices(0), matrices(1)), step.result.shape)


@rule("conv_general_dilated")
def _convolution(step: Step) -> str:
    if set(step["lhs_dilation"]) != {1} or step["batch_group_count"] != 1:
        raise step.unsupported()
    graph, (*orders, result_order) = step.graph, step["dimension_numbers"]
    result = graph.node(
        "Conv",
        *map(graph.transpose, step.inputs, orders),
        strides=step["window_strides"],
        dilations=step["rhs_dilation"],
        group=step["feature_group_count"],
        pads=np.transpose(step["padding"]).ravel().tolist(),
    )
    return graph.transpose(result, np.argsort(result_order).tolist())
