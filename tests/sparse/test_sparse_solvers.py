"""Each solver against theory or a slow, independent version."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linklearn.core.errors import MethodFailed
from linklearn.core.units import to_db
from linklearn.sparse.amp import Amp
from linklearn.sparse.convergence import contraction_rate, layers_at_rate, layers_to_reach
from linklearn.sparse.ista import Fista
from linklearn.sparse.omp import Omp
from linklearn.sparse.oracle import Oracle
from linklearn.sparse.planes import to_planes
from linklearn.sparse.priors import Prior
from linklearn.sparse.problems import Fourier, Gaussian
from linklearn.sparse.task import SparseTask
from linklearn.sparse.vamp import LearnedVamp, Vamp

both_fields = pytest.mark.parametrize("is_complex", [False, True])


def problem(measurements=20, unknowns=40, count=16, seed=0, **keys):
    sizes = {"measurements": measurements, "unknowns": unknowns, **keys}
    samples = dict.fromkeys(("train", "validation", "test"), count)
    data = SparseTask(problem=sizes, samples=samples).prepare().data(seed)
    return data, data.split("test")


@both_fields
def test_generated_data_has_the_stated_statistics(is_complex):
    data, test = problem(50, 100, count=2000, complex=is_complex)
    np.testing.assert_allclose(np.linalg.norm(data.matrix, axis=0), 1, 1e-6)
    assert np.mean(test.values != 0) == pytest.approx(0.1, 0.03)
    assert np.mean(abs(test.values) ** 2) == pytest.approx(0.1, 0.05)
    noise, clean = (np.sum(abs(v) ** 2, 1) for v in (test.measured(20) - test.clean, test.clean))
    assert np.mean(noise / clean) == pytest.approx(0.01, 0.02)


def test_matrices_have_their_structure():
    assert 20 < np.linalg.cond(Gaussian(measurements=50, unknowns=100, condition=30).matrix()) < 35
    rows = Fourier(measurements=8, unknowns=32).matrix()
    np.testing.assert_allclose(rows @ rows.conj().T, 4 * np.eye(8), atol=1e-9)
    assert np.isrealobj(Fourier(measurements=8, unknowns=32, complex=False).matrix())


def test_fista_is_that_of_beck_and_teboulle():
    data, test = problem()
    matrix, measured = data.matrix, test.measured(40)
    step, time = 1 / np.linalg.norm(matrix, 2) ** 2, 1
    estimate = point = np.zeros_like(test.values)
    for _ in range(6):
        moved = point + step * (measured - point @ matrix.T) @ matrix
        previous, estimate = estimate, np.sign(moved) * np.maximum(abs(moved) - 0.1 * step, 0)
        last, time = time, (1 + np.sqrt(1 + 4 * time**2)) / 2
        point = estimate + (last - 1) / time * (estimate - previous)
    found = Fista(layers=6).family(data, 40)(0.1).solve(measured)
    np.testing.assert_allclose(found, estimate, atol=1e-5)


@given(seed=st.integers(0, 1000), is_complex=st.booleans())
def test_omp_is_least_squares_on_a_greedy_support(seed, is_complex):
    data, test = problem(count=8, seed=seed, complex=is_complex)
    matrix, measured = data.matrix, test.measured(20)
    pursuit = Omp().family(data, 20)(2.0)
    for y, found in zip(measured, pursuit.solve(measured), strict=True):
        support, expected = [], np.zeros(40, matrix.dtype)
        while np.sum(abs(left := y - matrix @ expected) ** 2) > pursuit.floor * np.sum(abs(y) ** 2):
            support.append(np.argmax(abs(left @ matrix.conj())))
            expected[support] = np.linalg.lstsq(matrix[:, support], y)[0]
        np.testing.assert_allclose(found, expected, atol=1e-3)


@both_fields
def test_amp_converges_to_a_lasso_solution(is_complex):
    data, test = problem(100, 200, complex=is_complex)
    measured = test.measured(15)
    found = Amp(layers=150).family(data, 15)(1.6).solve(measured)
    pulls = abs((measured - found @ data.matrix.T) @ data.matrix.conj())
    # At the optimum every entry of the support is pulled alike, and no other entry harder.
    spreads = [np.ptp(pull[x != 0]) / pull.max() for pull, x in zip(pulls, found, strict=True)]
    assert np.median(spreads) < 0.02


def test_amp_on_an_ill_conditioned_matrix_is_reported_as_diverged():
    with pytest.raises(MethodFailed, match="diverged at 40 dB"):
        Amp(layers=16).fit(problem(100, 200, condition=30)[0], seed=0)


@given(st.floats(-3, 3), st.floats(0.01, 2))
def test_the_denoiser_is_the_posterior_by_quadrature(noisy, noise):
    shares, means, variances = np.array([0.1, 0.2]), np.array([1.0, -0.5]), np.array([0.3, 2.0])
    grid, width = np.linspace(-10, 10, 20_001, retstep=True)
    slabs = np.exp(-((grid[:, None] - means) ** 2) / (2 * variances)) / np.sqrt(
        2 * np.pi * variances
    )
    masses = width * slabs @ shares + 0.7 * (abs(grid) < width / 2)
    masses *= np.exp(-((noisy - grid) ** 2) / (2 * noise))
    mean = np.average(grid, weights=masses)

    prior = Prior.create(shares, means[:, None], variances)
    found = prior.posterior(jnp.full((1, 1, 1), noisy), jnp.full((1, 1), noise))
    expected = [mean, np.average((grid - mean) ** 2, weights=masses)]
    np.testing.assert_allclose([each.item() for each in found], expected, atol=1e-4)


@both_fields
def test_vamp_comes_within_a_decibel_of_the_oracle(is_complex):
    data, test = problem(150, 300, count=64, complex=is_complex)
    found = Vamp(layers=14).family(data, 40)(1.0).solve(test.measured(40))
    gap_db = to_db(test.nmse(found) / test.nmse(Oracle().estimate(test, data.prior, 40)))
    assert -0.1 < gap_db < 1  # the bound holds for the mean, and these are 64 signals


def test_the_oracle_meets_the_error_of_least_squares_on_a_gaussian_matrix():
    data, test = problem(100, 200, count=1500)
    sizes = np.count_nonzero(test.values, axis=1)
    expected = test.noise_variances(40) * sizes * 100 / (100 - sizes - 1)
    found = test.errors(Oracle().estimate(test, data.prior, 40))
    assert found.sum() == pytest.approx(expected.sum(), 0.05)


def test_zero_signals_give_learned_vamp_finite_values_and_gradients():
    data, test = problem(complex=True)
    parameters, build = LearnedVamp(layers=3, slabs=1).start(data)
    measured = to_planes(test.measured(60) * (np.arange(16) % 2)[:, None])

    @jax.jit
    @jax.value_and_grad
    def loss(parameters):
        return jnp.sum(build(parameters).unroll(measured)[0] ** 2)

    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(loss(parameters)))


def test_an_error_that_shrinks_by_seven_tenths_needs_ten_layers_for_15_db():
    layers = np.arange(1, 41)
    nmse_db = to_db(np.maximum(0.7**layers, 1e-3))
    rate = contraction_rate(layers, nmse_db)
    assert rate == pytest.approx(0.7)
    assert layers_at_rate(rate, -15) == layers_to_reach(layers, nmse_db, -15) == 10
    assert layers_to_reach(layers, nmse_db, -35) is None
