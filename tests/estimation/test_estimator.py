import numpy as np
import pytest

from linklearn import InputError
from linklearn.channels import Grid, Spatial, Tdl
from linklearn.estimation import Gmm, Lmmse, Ls, Mlp, Pilots, fit

CHANNEL = Tdl(model="tdl-a", delay_spread_ns=[30, 1000], speed_m_s=30, antennas=2)
GRID, PILOTS = Grid(subcarriers=72, symbols=7), Pilots(every=4, symbols=[1, 5])


@pytest.fixture(scope="module")
def lmmse():
    return fit(Lmmse(), CHANNEL, GRID, PILOTS, samples=4000)


@pytest.mark.parametrize("method", [Ls(), Lmmse()])
def test_the_error_variance_is_calibrated_to_a_decibel(method, noisy):
    model, truth = (
        fit(method, CHANNEL, GRID, PILOTS, samples=4000),
        CHANNEL.sample(2000, GRID, seed=5),
    )
    for snr_db in (-4, 3, 10, 16, 25):
        variance = 10 ** (-snr_db / 10)
        observed = noisy(model.pilots_of(truth), variance)
        estimates, stated = model(observed, variance, return_variance=True)
        errors = np.abs(estimates - truth) ** 2
        for others in ((0, 1, 2), (0, 1, 3)):
            assert np.abs(10 * np.log10(stated.mean(others) / errors.mean(others))).max() < 1


@pytest.mark.parametrize(
    ("channel", "grid", "pilots"), [(CHANNEL, GRID, PILOTS), (Spatial(antennas=64), None, None)]
)
def test_the_noise_variance_is_found_from_the_pilots(channel, grid, pilots, noisy):
    model = fit(Ls(), channel, grid, pilots, samples=4000)
    for variance in (1, 0.1, 0.01):
        observed = noisy(model.pilots_of(channel.sample(500, grid, seed=5)), variance)
        assert abs(10 * np.log10(np.median(model.noise_variance(observed)) / variance)) < 1


def test_without_a_variance_the_model_uses_its_own_estimate(lmmse, noisy):
    observed = noisy(lmmse.pilots_of(CHANNEL.sample(5, GRID)), 0.1)
    np.testing.assert_allclose(
        lmmse(observed), lmmse(observed, lmmse.noise_variance(observed)), 1e-4
    )


def test_a_sample_is_estimated_alike_in_any_batch(lmmse):
    observed = lmmse.pilots_of(CHANNEL.sample(700, GRID))
    np.testing.assert_allclose(lmmse(observed[-1:], 0.1), lmmse(observed, 0.1)[-1:], atol=1e-5)


@pytest.mark.parametrize("variance", [0, None])
def test_silence_gives_zeros(lmmse, variance):
    estimates, stated = lmmse(np.zeros((1, 2, 2, 18), complex), variance, return_variance=True)
    assert not estimates.any()
    assert np.isfinite(stated).all()


@pytest.mark.parametrize(
    ("observed", "variance", "cause"),
    [
        (np.ones((3, 2, 2, 17), complex), 1, r"\(2, 2, 18\), got the shape \(3, 2, 2, 17\)"),
        (np.ones((3, 2, 2, 18)), 1, "must be complex"),
        (np.full((3, 2, 2, 18), np.nan, complex), 1, "must be finite"),
        (np.ones((3, 2, 2, 18), complex), -1, "not negative, got -1"),
        (np.ones((3, 2, 2, 18), complex), [1, 1], "each of the 3 samples, got 2"),
    ],
)
def test_bad_arguments_name_the_cause(lmmse, observed, variance, cause):
    with pytest.raises(InputError, match=cause):
        lmmse(observed, variance)


@pytest.mark.parametrize("method", [Gmm(), Mlp()])
def test_dense_methods_refuse_a_full_size_grid(method):
    with pytest.raises(InputError, match="cannot run here"):
        fit(method, Tdl(model="tdl-a30", antennas=16), Grid(subcarriers=624, symbols=14), PILOTS)
