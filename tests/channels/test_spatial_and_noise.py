import jax
import numpy as np
import pytest
from scipy import integrate

from linklearn.channels import Grid, Noise, SparsePaths, Spatial
from linklearn.learning.pairs import from_pairs


def test_the_spatial_ensemble_has_the_covariance_of_uniform_angles():
    channels = Spatial(antennas=8, angular_spread_deg=2).sample(40_000)[:, :, 0, 0]
    expected = [
        integrate.quad(lambda angle, lag=lag: np.cos(np.pi * lag * np.sin(angle)), 0, np.pi / 2)[0]
        for lag in range(8)
    ]
    measured = np.mean(channels * channels[:, :1].conj(), axis=0)
    np.testing.assert_allclose(measured, np.array(expected) * 2 / np.pi, atol=0.025)


@pytest.mark.parametrize(
    ("channel", "grid", "axis"),
    [
        (Spatial(antennas=16, paths=3), None, "antenna"),
        (SparsePaths(), Grid(subcarriers=16), "subcarrier"),
    ],
)
def test_each_samples_stated_covariance_whitens_it(channel, grid, axis):
    source, rows = channel.open(grid), np.arange(2000)
    samples = from_pairs(source.take(rows, 3).at()).reshape(len(rows), 16)
    lags = getattr(source.moments(rows, 3), axis)
    gaps = np.subtract.outer(np.arange(16), np.arange(16))
    covariances = np.where(gaps >= 0, lags[:, abs(gaps)], lags[:, abs(gaps)].conj())
    powers, vectors = np.linalg.eigh(covariances)
    energies = np.abs(np.einsum("nam,na->nm", vectors.conj(), samples)) ** 2
    assert np.mean((energies / powers)[powers > 1e-3]) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(("model", "kurtosis"), [("gaussian", 2), ("impulsive", 38.5)])
def test_noise_has_unit_variance_and_the_tails_of_its_mixture(model, kurtosis):
    powers = np.abs(from_pairs(Noise(model=model).draw(jax.random.key(0), (500_000,)))) ** 2
    assert powers.mean() == pytest.approx(1, abs=0.03)
    assert np.mean(powers**2) == pytest.approx(kurtosis, rel=0.06)
