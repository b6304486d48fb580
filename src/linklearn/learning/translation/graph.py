"""An ONNX graph under construction. A value is known by its name."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from linklearn.core.errors import InputError

_OPSET, _IR_VERSION = 17, 8
_MAX_BYTES = 2_000_000_000  # of a protocol buffer


class Graph:
    """Inputs and outputs have a `shape` and a `dtype`. The only symbolic length is the samples'."""

    def __init__(self, inputs: Mapping[str, Any]) -> None:
        self._inputs = inputs
        self._nodes: list[NodeProto] = []
        self._constants: dict[tuple[Any, ...], TensorProto] = {}
        batch = next(name for name, each in inputs.items() if each.shape)
        self._samples = self.node("Shape", batch, end=1)

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, value: Any, dtype: Any = np.int64) -> str:
        """Equal arrays are stored once, as the weights of a layer that repeats must be."""
        array = np.asarray(value, dtype)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constants:
            name = f"constant_{len(self._constants)}"
            self._constants[key] = numpy_helper.from_array(array, name)
        return self._constants[key].name

    def cast(self, value: str, dtype: Any) -> str:
        return self.node("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, value: str, shape: Sequence[Any]) -> str:
        return self.node("Reshape", value, self.constant([n if fixed(n) else -1 for n in shape]))

    def transpose(self, value: str, order: Sequence[int]) -> str:
        is_kept = list(order) == sorted(order)
        return value if is_kept else self.node("Transpose", value, perm=list(map(int, order)))

    def expand(self, value: str, shape: Sequence[Any]) -> str:
        if all(map(fixed, shape)):
            return self.node("Expand", value, self.constant(shape))
        lengths = (self.constant([n]) if fixed(n) else self._samples for n in shape)
        return self.node("Expand", value, self.node("Concat", *lengths, axis=0))

    def serialised(self, outputs: Mapping[str, Any], values: Mapping[str, str]) -> bytes:
        """Without the nodes and constants that no output needs."""
        nodes = [helper.make_node("Identity", [value], [name]) for name, value in values.items()]
        needed = set(values.values())
        for node in reversed(self._nodes):
            if node.output[0] in needed:
                nodes.append(node)
                needed.update(node.input)
        constants = [each for each in self._constants.values() if each.name in needed]
        if (size := sum(len(each.raw_data) for each in constants)) > _MAX_BYTES:
            raise InputError(f"an ONNX file may hold {_MAX_BYTES:,} bytes of weights, got {size:,}")
        ends = _declared(self._inputs), _declared(outputs)
        return helper.make_model(
            helper.make_graph(nodes[::-1], "linklearn", *ends, constants),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="linklearn",
            producer_version=version("linklearn"),
        ).SerializeToString()


def fixed(length: Any) -> bool:
    return isinstance(length, int | np.integer)


def _declared(arrays: Mapping[str, Any]) -> list[Any]:
    return [
        helper.make_tensor_value_info(
            name,
            helper.np_dtype_to_tensor_dtype(np.dtype(each.dtype)),
            [int(n) if fixed(n) else str(n) for n in each.shape],
        )
        for name, each in arrays.items()
    ]
