import numpy as np
import pytest

from linklearn.learning.runtime import run_graph


@pytest.fixture
def run_onnx():
    """Runs a file on arrays by name. Complex ones go in as pairs."""

    def run(path, **inputs):
        def spelt(values):
            values = np.asarray(values)
            pairs = np.stack([values.real, values.imag], -1) if np.iscomplexobj(values) else values
            return pairs.astype(np.float32)

        return run_graph(path.read_bytes(), {name: spelt(x) for name, x in inputs.items()})

    return run


@pytest.fixture
def assert_agree():
    def check(given, expected):
        given = given @ [1, 1j] if np.iscomplexobj(expected) and np.isrealobj(given) else given
        assert given.shape == expected.shape
        assert np.linalg.norm(given - expected) <= 1e-4 * np.linalg.norm(expected)

    return check
