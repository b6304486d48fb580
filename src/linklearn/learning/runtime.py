"""Runs ONNX graphs in onnxruntime, with its telemetry off."""

import os
from collections.abc import Mapping
from functools import lru_cache
from importlib.util import find_spec
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from linklearn.core.errors import InputError

_ERRORS_ONLY = 4  # they are raised anyway, and the log would repeat them


def require_onnx() -> None:
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise InputError('ONNX needs an extra: pip install "linklearn[onnx]"')


@lru_cache(maxsize=4)
def session_of(graph: bytes) -> Any:
    require_onnx()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read on import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ERRORS_ONLY
    # Threads that spin between calls would take the cores from JAX.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors have no common class
        raise InputError(f"onnxruntime cannot load it: {_first_line(error)}") from None


def read_graph(path: Path) -> tuple[bytes, int]:
    """A file's graph, with any weights that lie beside it; and the real numbers that it stores."""
    require_onnx()
    import onnx

    try:
        model = onnx.load(path, format="protobuf")
        graph = model.SerializeToString()
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except Exception as error:
        raise InputError(
            f"{path}: damaged, cut short or not an ONNX file: {_first_line(error)}"
        ) from None
    weights = (x for x in model.graph.initializer if x.data_type == onnx.TensorProto.FLOAT)
    return graph, sum(prod(each.dims) for each in weights)


def run_graph(graph: bytes, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    session = session_of(graph)
    try:
        results = session.run(None, dict(inputs))
    except Exception as error:
        raise InputError(f"onnxruntime cannot run it: {_first_line(error)}") from None
    return {each.name: value for each, value in zip(session.get_outputs(), results, strict=True)}


def signature(graph: bytes) -> str:
    """The names and shapes of the inputs and the outputs."""

    def listed(arguments: list[Any]) -> str:
        return ", ".join(f"{each.name} ({', '.join(map(str, each.shape))})" for each in arguments)

    session = session_of(graph)
    return f"Inputs: {listed(session.get_inputs())}. Outputs: {listed(session.get_outputs())}."


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
