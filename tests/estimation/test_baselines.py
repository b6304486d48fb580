import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import make_interp_spline

import linklearn
from linklearn.channels import Cdl, Grid, Tdl
from linklearn.estimation import Lmmse, LsAligned, Pilots, fit
from linklearn.estimation.filters import transform
from linklearn.estimation.methods import lmmse
from linklearn.estimation.methods.ls import Interpolation
from linklearn.learning.pairs import from_pairs, to_pairs

TDL = {
    "task": "estimation",
    "channel": {"model": "tdl-a", "delay_spread_ns": 100, "speed_m_s": 30},
    "grid": {"subcarriers": 72, "symbols": 14, "cyclic_prefix": 5},
    "pilots": {"every": 4, "symbols": [2, 11]},
}


def complex_normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=(*shape, 2)) @ [1, 1j]


def test_ls_lmmse_and_genie_reach_the_errors_of_an_independent_implementation(nmse):
    result = linklearn.run(TDL | {"methods": ["ls", "lmmse", "genie"], "samples": {"test": 30_000}})
    np.testing.assert_allclose(nmse(result, "ls"), [-1.57, -11.5, -21.1], atol=0.1)
    for method in ("lmmse", "genie"):
        np.testing.assert_allclose(nmse(result, method), [-11.39, -19.22, -27.25], atol=0.1)
    assert not result.verdict.faults


def test_the_genie_of_the_spatial_model_reaches_its_published_error(nmse):
    channel, samples = {"model": "spatial", "antennas": 64}, {"train": 20_000, "test": 2048}
    result = linklearn.run(
        {
            "task": "estimation",
            "methods": ["lmmse", "genie"],
            "channel": channel,
            "samples": samples,
        }
    )
    np.testing.assert_allclose(nmse(result, "genie"), [-11.42, -19.46, -28.11], atol=0.2)
    np.testing.assert_allclose(nmse(result, "lmmse"), [-3.34, -10.50, -20.05], atol=0.15)


def test_the_genie_bounds_lmmse_when_there_is_a_direct_path(nmse):
    channel = {"model": "tdl-d", "delay_spread_ns": [30, 1000], "speed_m_s": [0, 60], "antennas": 2}
    samples = {"train": 4000, "test": 500}
    result = linklearn.run(
        TDL | {"methods": ["lmmse", "genie"], "channel": channel, "samples": samples}
    )
    assert np.all(nmse(result, "genie") < nmse(result, "lmmse") - 1)


@given(st.sets(st.integers(0, 19), min_size=2), st.sets(st.integers(0, 4), min_size=2))
def test_ls_is_scipys_linear_spline_for_any_pilots(subcarriers, symbols):
    pilots = Pilots(subcarriers=list(subcarriers), symbols=list(symbols))
    layout = pilots.on(Grid(subcarriers=20, symbols=5).axes((1,)))
    observed = complex_normal(1, *layout.shape)
    expected = make_interp_spline(layout.subcarriers, observed, k=1, axis=3)(np.arange(20))
    expected = make_interp_spline(layout.symbols, expected, k=1, axis=2)(np.arange(5))
    estimates = Interpolation.between(layout).apply(to_pairs(observed), np.ones(1, np.float32))
    np.testing.assert_allclose(from_pairs(estimates), expected, atol=1e-4)


def test_ls_aligned_undoes_a_ramp_steeper_than_the_pilots_can_resolve():
    delays = np.random.default_rng(0).uniform(0.28, 0.36, (200, 1, 1, 1))  # turns per subcarrier
    channels = complex_normal(200, 2, 1, 1) * np.exp(-2j * np.pi * delays * np.arange(33))
    model = fit(LsAligned(), channels, pilots=Pilots(every=4))
    np.testing.assert_allclose(model(model.pilots_of(channels), 0), channels, atol=1e-3)


def test_lmmse_is_the_textbook_formula_in_the_users_units(capture):
    channels = capture[:, None, None]
    model = fit(Lmmse(), channels, pilots=Pilots(every=4, offset=1))
    # The validation rows are the three blocks before the last four, of twenty.
    trained = np.delete(capture, np.s_[420:480], axis=0)
    covariance, variance = trained.T @ trained.conj() / len(trained), 5000.0
    gain = covariance[:, 1::4] @ np.linalg.inv(covariance[1::4, 1::4] + variance * np.eye(8))
    estimates = model(model.pilots_of(channels), variance)[:, 0, 0]
    np.testing.assert_allclose(estimates, capture[:, 1::4] @ gain.T, atol=0.1)


@pytest.mark.parametrize(
    ("channel", "loss_db"),
    [
        (Tdl(model="tdl-c300", speed_m_s=30, antennas=4), 0.1),
        (Cdl(model="cdl-c", delay_spread_ns=300, speed_m_s=30, antennas=4), 1.2),  # not separable
    ],
)
def test_lmmse_by_axis_comes_near_the_joint_one(channel, loss_db, monkeypatch, noisy):
    grid, pilots = Grid(subcarriers=48, symbols=7), Pilots(every=4, symbols=[1, 5])
    truth, errors = channel.sample(500, grid, seed=9), []
    for joint in (True, False):
        monkeypatch.setattr(lmmse, "fits_jointly", lambda _, joint=joint: joint)
        model = fit(Lmmse(), channel, grid, pilots, samples=4000)
        errors.append(np.linalg.norm(model(noisy(model.pilots_of(truth), 0.1), 0.1) - truth))
    assert 20 * np.log10(errors[1] / errors[0]) == pytest.approx(0, abs=loss_db)


@given(st.lists(st.integers(1, 3), min_size=6, max_size=6))
def test_products_along_axes_match_einsum(sizes):
    values = complex_normal(2, *sizes[:3])
    matrices = [complex_normal(sizes[axis], sizes[axis + 3], seed=axis) for axis in range(3)]
    product = jax.jit(transform)(to_pairs(values), list(map(to_pairs, matrices)))
    expected = np.einsum("nabc,ai,bj,ck->nijk", values, *matrices)
    np.testing.assert_allclose(from_pairs(product), expected, atol=1e-4)
