"""Each rule of the translation to ONNX, against JAX itself."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from linklearn.core.errors import InputError
from linklearn.learning.portable import Portable
from linklearn.learning.runtime import run_graph
from linklearn.learning.translation import translate

VALUES = np.random.default_rng(0).standard_normal((7, 4, 6), np.float32)
KERNEL = np.random.default_rng(1).standard_normal((3, 5, 2), np.float32)

FUNCTIONS = {
    "activations": lambda x: (
        jax.nn.gelu(x, False) + jax.nn.softplus(x) * jax.nn.elu(x) + jax.nn.silu(x)
    ),
    "powers": lambda x: x**3 + (1 + x**2) ** -2 + jax.lax.rsqrt(1 + x**2) + abs(x) ** 0.3 + x**0,
    "small values": lambda x: 1e9 * (jnp.log1p(1e-9 * x) + jax.nn.sigmoid(x - 22)),
    "angles": lambda x: jnp.arctan2(jnp.floor(x), jnp.floor(x[:, ::-1])) * jnp.cos(x),
    "reductions": lambda x: jax.nn.logsumexp(x, (1, 2)) + x.min((1, 2)) + x[:, 0].argmin(1),
    "moves": lambda x: jnp.roll(x, 2, 2)[:, 1:, ::2].reshape(len(x), 1, -1).swapaxes(1, 2),
    "joins": lambda x: jnp.stack(jnp.split(jnp.pad(x, [(0, 0), (1, 3), (0, 0)]), 2, 1)[::-1], 2),
    "picks": lambda x: x[:, [3, 0], [1, 5]] + jnp.take(x, np.array([9, 1]), 2, mode="clip")[:, 0],
    "own picks": lambda x: jnp.take_along_axis(x, x.argmax(2)[..., None], 2),
    "diagonal": lambda x: jnp.diagonal(x[..., :4], axis1=1, axis2=2),
    "products": lambda x: jnp.einsum("nab,ncb,dc->nda", x, x, VALUES[0, :2, :4]),
    "loop": lambda x: jax.lax.scan(
        lambda old, w: (jnp.tanh(w * old + 1), old), x, VALUES[0, 0], reverse=True
    )[1].swapaxes(0, 1),
    "convolution": lambda x: jax.lax.conv_general_dilated(
        x[..., :5], KERNEL, [2], [(2, 1)], dimension_numbers=("NWC", "WIO", "NWC")
    ),
    "constant": lambda x: jnp.broadcast_to(jnp.arange(3.0), (len(x), 3)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_gives_the_same_for_any_number_of_samples(name):
    function = FUNCTIONS[name]
    graph = translate(lambda x: {"y": function(x)}, {"x": VALUES[:2]})
    pytest.importorskip("onnx").checker.check_model(graph, full_check=True)
    expected = np.asarray(jax.jit(function)(VALUES))
    for count in (1, 7):
        given = run_graph(graph, {"x": VALUES[:count]})["y"]
        np.testing.assert_allclose(given, expected[:count], rtol=2e-5, atol=2e-6, strict=True)


def test_an_operation_without_a_rule_is_named():
    with pytest.raises(InputError, match="because of its operation 'sort'"):
        translate(lambda x: {"y": jnp.sort(x)}, {"x": VALUES})


def test_a_graph_that_disagrees_with_its_model_is_refused():
    with pytest.raises(InputError, match=r"must agree with the model to 0\.0001, got 1\.\de-03"):
        Portable(lambda x: {"y": 1.001 * x}, {"x": VALUES}, {"y": VALUES}).exported()
