import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import j0

from linklearn.channels import Cdl, Grid, Tdl
from linklearn.channels.fading import profiles

SLOT = Grid(subcarriers=72, symbols=14, spacing_khz=30, cyclic_prefix=5)


def correlation(channels, axis, lag):
    moved = np.moveaxis(channels, axis, 0)
    return np.mean(moved[lag:] * moved[: len(moved) - lag].conj())


@pytest.mark.parametrize("name", "ABCDE")
def test_tdl_matches_the_correlations_of_an_independent_implementation(name, shared):
    reference = json.loads((shared / "reference/tdl_statistics.json").read_text())
    channel = Tdl(model=f"tdl-{name.lower()}", delay_spread_ns=100, speed_m_s=30)
    channels = channel.sample(20_000, SLOT)
    assert correlation(channels, 3, 0) == pytest.approx(1, abs=0.02)
    for axis, kind in ((3, "freq"), (2, "time")):
        lags = reference["config"][f"{kind}_lags"]
        measured = [correlation(channels, axis, lag) for lag in lags]
        expected = np.array(reference["tdl"][name][f"{kind}_corr"]) @ [1, 1j]
        np.testing.assert_allclose(measured, expected, atol=0.025)


@pytest.mark.parametrize(("name", "spread_ns"), [("a30", 30), ("b100", 100), ("c300", 300)])
def test_fixed_profiles_have_the_delay_spread_in_their_name(name, spread_ns):
    rows, powers, _ = Tdl(model=f"tdl-{name}").table()
    assert np.sqrt(np.cov(rows[:, 0], aweights=powers, ddof=0)) == pytest.approx(
        spread_ns, rel=0.01
    )


@pytest.mark.parametrize("speed_m_s", [3, 120, 400])
def test_time_correlation_is_bessel_at_any_speed(speed_m_s):
    grid = Grid(subcarriers=2, symbols=28)
    channels = Tdl(model="tdl-c300", speed_m_s=speed_m_s, antennas=8).sample(4000, grid)
    expected = j0(2 * np.pi * speed_m_s * 3.5e9 / 299_792_458 * grid.times_s)
    measured = np.mean(channels * channels[:, :, :1].conj(), axis=(0, 1, 3))
    np.testing.assert_allclose(measured, expected, atol=0.025)


def test_a_range_of_delay_spreads_is_log_uniform():
    channel = Tdl(model="tdl-a", delay_spread_ns=[10, 1000])
    units_s, _ = channel.draw_conditions(np.random.default_rng(0), 20_000)
    quartiles = np.quantile(units_s * 1e9, [0.25, 0.5, 0.75])
    np.testing.assert_allclose(quartiles, [31.6, 100, 316], rtol=0.05)


@given(st.integers(0, 2**31 - 1))
def test_the_seed_alone_decides_the_channels(seed):
    channel, grid = Tdl(model="tdl-d", delay_spread_ns=[30, 300]), Grid(subcarriers=8)
    first, again, other = (channel.sample(4, grid, seed=s) for s in (seed, seed, seed + 1))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


def ray_by_ray_covariance(name, antennas):
    """Between the antennas of a horizontal line, from the formulas of TR 38.901."""
    profile = profiles()[name]
    offsets = np.outer(profiles()["ray_offsets"], [1, -1]).ravel()
    azimuth_spread, _, zenith_spread, _ = profile["spread_deg"]
    clusters = [(row, 1) for row in profile["rows"]] + [(profile["los"], 0)] * bool(profile["los"])
    total = np.zeros(antennas, complex)
    for (_, power_db, azimuth, _, zenith, _), spread in clusters:
        for a in azimuth + spread * azimuth_spread * offsets:
            for z in zenith + spread * zenith_spread * offsets:
                wrapped = (a + 180) % 360 - 180
                loss_db = min(12 * (wrapped / 65) ** 2 + 12 * ((z - 90) / 65) ** 2, 30)
                turn = np.pi * np.sin(np.radians(z)) * np.sin(np.radians(a))
                total += 10 ** ((power_db - loss_db) / 10) * np.exp(1j * turn * np.arange(antennas))
    return total / total[0]


@pytest.mark.parametrize("name", [f"cdl-{letter}" for letter in "abcde"])
def test_cdl_has_unit_power_and_the_spatial_correlation_of_its_rays(name):
    channels = Cdl(model=name, delay_spread_ns=300, antennas=6).sample(4000, Grid(subcarriers=64))
    measured = [correlation(channels, 1, lag) for lag in range(6)]
    np.testing.assert_allclose(measured, ray_by_ray_covariance(name, 6), atol=0.04)


@pytest.mark.parametrize("name", "ACD")
def test_cdl_matches_sionna_along_every_axis(name):
    pytest.importorskip("sionna")
    from sionna.phy import config
    from sionna.phy.channel import GenerateOFDMChannel
    from sionna.phy.channel.tr38901 import CDL, AntennaArray
    from sionna.phy.ofdm import ResourceGrid

    config.seed = 0
    terminal = AntennaArray(1, 1, "single", "V", "omni", 3.5e9)
    station = AntennaArray(2, 3, "single", "V", "38.901", 3.5e9)
    model = CDL(name, 300e-9, 3.5e9, terminal, station, "uplink", min_speed=150, max_speed=150)
    generate = GenerateOFDMChannel(model, ResourceGrid(4, 24, 30e3))
    theirs = np.concatenate([generate(500).cpu().numpy() for _ in range(8)])
    theirs = theirs.reshape(-1, 3, 2, 4, 24).swapaxes(1, 2)  # Sionna numbers column by column
    theirs /= np.sqrt(np.mean(np.abs(theirs) ** 2))
    channel = Cdl(model=f"cdl-{name.lower()}", delay_spread_ns=300, speed_m_s=150, array=[2, 3])
    ours = channel.sample(20_000, Grid(subcarriers=24, symbols=4)).reshape(-1, 2, 3, 4, 24)
    for axis, lag in ((1, 1), (2, 1), (2, 2), (3, 1), (3, 3), (4, 4), (4, 20)):
        assert correlation(ours, axis, lag) == pytest.approx(
            correlation(theirs, axis, lag), abs=0.04
        )
