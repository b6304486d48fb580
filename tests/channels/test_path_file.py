import numpy as np
import pytest

from linklearn import InputError
from linklearn.channels import Grid, PathFile

GRID = Grid(subcarriers=12, symbols=5, spacing_khz=15)
AXES = ["sample", "antenna", "path", "time"]


@pytest.fixture
def paths():
    generator = np.random.default_rng(0)
    gains = 1e-9 * (generator.normal(size=(9, 4, 3, 2, 2)) @ [1, 1j])
    delays = generator.uniform(0, 5e-6, (9, 3))
    gains[2, :, 1], delays[2, 1] = 0, 1
    return gains, delays


def opened(folder, gains, delays, **keys):
    np.savez(folder / "paths.npz", gains=gains, delays=delays)
    return PathFile(path=folder / "paths.npz", **{"axes": AXES} | keys)


def test_grids_are_the_sum_of_the_paths_in_the_files_own_units(tmp_path, paths):
    gains, delays = paths
    shares = np.linspace(0, 1, 5)
    in_time = gains[..., :1] * (1 - shares) + gains[..., 1:] * shares
    phases = np.exp(-2j * np.pi * delays[..., None] * (np.arange(12) - 6) * 15e3)
    expected = np.einsum("napt,npf->natf", in_time, phases)
    channel = opened(tmp_path, gains, delays)
    np.testing.assert_allclose(channel.sample(9, GRID), expected, atol=1e-13)
    assert channel.open(GRID).power == pytest.approx(np.mean(np.abs(expected) ** 2), rel=1e-4)


def test_the_axes_may_come_in_any_order(tmp_path, paths):
    gains, delays = paths
    expected = opened(tmp_path, gains, delays).sample(9, GRID)
    turned = opened(tmp_path, gains.T, delays.T, axes=AXES[::-1])
    np.testing.assert_allclose(turned.sample(9, GRID), expected, atol=1e-14)


@pytest.mark.parametrize(
    ("change", "keys", "cause"),
    [
        (lambda delays: delays[:, :2], {}, r"must have the shape \(9, 3\)"),
        (lambda delays: -delays, {}, "must not be negative"),
        (lambda delays: delays * 1e9, {}, "looks like nanoseconds"),
        (lambda delays: delays, {"array": [3, 2]}, "as many elements as there are antennas, 4"),
    ],
)
def test_bad_paths_name_the_cause(tmp_path, paths, change, keys, cause):
    with pytest.raises(InputError, match=cause):
        opened(tmp_path, paths[0], change(paths[1]), **keys).open(GRID)
