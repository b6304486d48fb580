"""The thresholding layer against hand-computed values and plain NumPy iterations."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linklearn.learning.layers import count_parameters
from linklearn.learning.training import train
from linklearn.sparse.alista import analytic_encoder
from linklearn.sparse.lista_network import LEARNING_RATE, Lista, lista_parameters
from linklearn.sparse.planes import from_parts, to_parts, to_planes
from linklearn.sparse.signals import unit_normal
from linklearn.sparse.thresholding import Thresholding, soft_threshold


def soft(values, threshold):
    return values * np.maximum(0, 1 - threshold / np.maximum(abs(values), 1e-300))


def draw(*shape, is_complex=False, seed=0):
    return unit_normal(np.random.default_rng([seed, *shape]), shape, is_complex=is_complex)


@pytest.mark.parametrize(("value", "slopes"), [(2.0, (1, -1)), (-2.0, (1, 1)), (0.3, (0, 0))])
def test_the_soft_threshold_has_the_textbook_slopes(value, slopes):
    def shrink(value, threshold):
        return soft_threshold(value.reshape(1, 1, 1), threshold).sum()

    assert jax.grad(shrink, (0, 1))(jnp.array(value), 0.5) == slopes


@given(st.complex_numbers(max_magnitude=100, width=64), st.floats(0, 10, width=32))
def test_the_complex_threshold_shrinks_the_magnitude_and_keeps_the_phase(value, threshold):
    real, imaginary = soft_threshold(to_planes(np.array([[value]], complex)), threshold)
    assert complex(real.item(), imaginary.item()) == pytest.approx(soft(value, threshold), abs=1e-4)


@pytest.mark.parametrize("threshold", [0.0, 0.5])
def test_exact_zeros_inside_the_complex_threshold_have_finite_gradients(threshold):
    values = to_planes(np.array([[0, 1e-18j, 1 + 1j]]))
    gradients = jax.grad(lambda *both: soft_threshold(*both).sum(), (0, 1))(values, threshold)
    assert all(np.isfinite(each).all() for each in gradients)


@pytest.mark.parametrize(
    ("learn", "unknowns", "is_complex"),
    [("thresholds", 10, False), ("thresholds", 20, True), ("tied", 20, True), ("all", 10, False)],
)
def test_an_untrained_lista_is_ista(learn, unknowns, is_complex):
    matrix, measured = draw(6, unknowns, is_complex=is_complex), draw(4, 6, is_complex=is_complex)
    step, expected = 1 / np.linalg.norm(matrix, 2) ** 2, np.zeros((4, unknowns))
    for _ in range(3):
        expected = soft(
            expected + step * (measured - expected @ matrix.T) @ matrix.conj(), step / 2
        )

    lista = Lista.create(matrix, penalty=0.5, layers=3, learn=learn)
    found = jax.jit(lambda offsets, y: lista(offsets)(y))(lista.no_offsets(), to_parts(measured))
    assert np.any(expected)
    np.testing.assert_allclose(from_parts(found), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("learn", "layers", "count"), [("thresholds", 10, 10), ("all", 1, 3751), ("all", 10, 37_510)]
)
def test_parameter_counts_are_those_of_the_network(learn, layers, count):
    lista = Lista.create(draw(25, 50), 0.1, layers, learn)
    network = jax.jit(Lista.__call__)(lista, lista.no_offsets())
    assert lista_parameters(25, 50, layers, learn, is_complex=False) == count
    assert count_parameters(network.thresholds if learn == "thresholds" else network) == count


@given(st.floats(0.2, 5), st.floats(0, 3), st.floats(-10, 10))
def test_in_one_dimension_ista_lands_in_one_step(gain, penalty, measured):
    steps = Thresholding.ista(np.array([[gain]]), penalty, 3).trace(np.array([[measured]]))
    np.testing.assert_allclose(steps.ravel(), soft(measured / gain, penalty / gain**2), atol=1e-4)


def test_lista_that_imitates_the_map_estimate_finds_its_threshold():
    gain, penalty, noise = 2.0, 3.0, 0.5
    measured = 3 * draw(256, 1, 1)
    # The MAP estimate under a Laplace prior, by brute force.
    grid = np.linspace(-6, 6, 12_001)
    costs = (measured - gain * grid) ** 2 / (2 * noise) + penalty * abs(grid)
    target = grid[costs.argmin(axis=2)][..., None]
    lista = Lista.create(np.array([[gain]]), penalty=0.3, layers=1, learn="thresholds")

    @jax.jit
    def loss(offsets, key=None):
        return jnp.mean((lista(offsets)(measured) - target) ** 2)

    trained = train(lista.no_offsets(), loss, loss, steps=400, learning_rate=LEARNING_RATE, seed=0)
    assert lista(trained.parameters).thresholds == pytest.approx(penalty * noise / gain**2, 0.01)


def test_support_selection_spares_the_largest_entries_above_the_threshold():
    plain = Thresholding.ista(np.eye(5), penalty=1.0, layers=1)
    selecting = Thresholding(
        plain.encoder, plain.feedback, plain.thresholds, trusted=np.array([2.0])
    )
    found = selecting.solve(np.array([[5, -4, 3, 0.5, -2], [0.9, 0, 3, 0.5, 0], [0, 0, 0, 0, 0]]))
    np.testing.assert_allclose(found, [[5, -4, 2, 0, -1], [0, 0, 3, 0, 0], [0, 0, 0, 0, 0]])


def test_the_analytic_encoder_has_the_least_coherence():
    matrix = draw(6, 12, is_complex=True).astype(complex)
    encoder = analytic_encoder(matrix)
    np.testing.assert_allclose(np.diag(encoder @ matrix), 1, atol=1e-9)
    # At the constrained minimum, the gradient in each row is parallel to that row's constraint.
    gradient = encoder @ matrix @ matrix.conj().T
    np.testing.assert_allclose(
        gradient / matrix.conj().T / (gradient / matrix.conj().T)[:, :1], 1, 0.01
    )
