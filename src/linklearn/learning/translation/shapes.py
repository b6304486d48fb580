"""Rules for operations that move, pick and join values."""

from itertools import accumulate, pairwise

import numpy as np

from linklearn.learning.translation.graph import fixed
from linklearn.learning.translation.step import Step, rule

_END = np.iinfo(np.int64).max


@rule("reshape", "squeeze")
def _reshape(step: Step) -> str:
    order = step["dimensions"] if step.primitive == "reshape" else None
    return step.graph.reshape(step.graph.transpose(step.inputs[0], order or ()), step.result.shape)


@rule("transpose")
def _transpose(step: Step) -> str:
    return step.graph.transpose(step.inputs[0], step["permutation"])


@rule("broadcast_in_dim")
def _broadcast(step: Step) -> str:
    shape = step.result.shape
    own = dict(zip(step["broadcast_dimensions"], step.types[0].shape, strict=True))
    lined_up = tuple(own.get(axis, 1) for axis in range(len(shape)))
    value = step.graph.reshape(step.inputs[0], lined_up)
    return value if lined_up == shape else step.graph.expand(value, shape)


@rule("iota")
def _iota(step: Step) -> str:
    shape, along = step.result.shape, step["dimension"]
    if not fixed(shape[along]):
        raise step.unsupported()
    counts = np.arange(shape[along]).reshape([-1 if a == along else 1 for a in range(len(shape))])
    return step.graph.expand(step.graph.constant(counts, step.result.dtype), shape)


@rule("concatenate")
def _concatenate(step: Step) -> str:
    """Empty parts are left out, since to ONNX a length of 0 in a reshape means "unchanged"."""
    parts = (x for x, own in zip(step.inputs, step.types, strict=True) if 0 not in own.shape)
    return step.graph.node("Concat", *parts, axis=step["dimension"])


@rule("stack")
def _stack(step: Step) -> str:
    graph, axis = step.graph, step["axis"]
    layers = (graph.node("Unsqueeze", each, graph.constant([axis])) for each in step.inputs)
    return graph.node("Concat", *layers, axis=axis)


@rule("unstack")
def _unstack(step: Step) -> list[str]:
    graph, axis = step.graph, step["axis"]
    places = map(graph.constant, range(step.types[0].shape[axis]))
    return [graph.node("Gather", step.inputs[0], place, axis=axis) for place in places]


@rule("slice")
def _slice(step: Step) -> str:
    starts = step["start_indices"]
    ends = [end if fixed(end) else _END for end in step["limit_indices"]]
    return _sliced(step, starts, ends, range(len(starts)), step["strides"] or [1] * len(starts))


@rule("split")
def _split(step: Step) -> list[str]:
    edges = pairwise(accumulate(step["sizes"], initial=0))
    return [_sliced(step, [start], [end], [step["axis"]], [1]) for start, end in edges]


@rule("rev")
def _reverse(step: Step) -> str:
    count = len(step["dimensions"])
    return _sliced(step, [-1] * count, [-_END] * count, step["dimensions"], [-1] * count)


@rule("pad")
def _pad(step: Step) -> str:
    before, after, between = zip(*step["padding_config"], strict=True)
    if any(between):
        raise step.unsupported()
    values, filling = step.inputs
    return step.graph.node("Pad", values, step.graph.constant(before + after), filling)


@rule("gather")
def _gather(step: Step) -> str:
    """For indices that each pick one place on their axes, as all of NumPy's kinds do."""
    graph, numbers, (values, indices) = step.graph, step["dimension_numbers"], step.inputs
    shape, sizes = step.types[0].shape, step["slice_sizes"]
    shared, picked = numbers.operand_batching_dims, numbers.start_index_map
    rest = [axis for axis in range(len(shape)) if axis not in (*shared, *picked)]
    if set(picked) != set(numbers.collapsed_slice_dims) or any(sizes[a] != shape[a] for a in rest):
        raise step.unsupported()
    last = step.types[1].ndim - 1
    own = numbers.start_indices_batching_dims
    leading = [*own, *(axis for axis in range(last) if axis not in own)]
    indices = graph.cast(graph.transpose(indices, [*leading, last]), np.int64)
    indices = graph.node("Min", indices, graph.constant([shape[axis] - 1 for axis in picked]))
    values = graph.transpose(values, [*shared, *picked, *rest])
    result = graph.node("GatherND", values, indices, batch_dims=len(shared))
    indexed = [axis for axis in range(step.result.ndim) if axis not in numbers.offset_dims]
    return graph.transpose(
        result, np.argsort([*(indexed[a] for a in leading), *numbers.offset_dims]).tolist()
    )


def _sliced(step: Step, *starts_ends_axes_strides: object) -> str:
    limits = map(step.graph.constant, starts_ends_axes_strides)
    return step.graph.node("Slice", step.inputs[0], *limits)
