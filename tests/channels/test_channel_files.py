"""The same channels in every spelling, and what `inspect` says of a file."""

import shlex
import tracemalloc

import h5py
import hdf5storage
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat, savemat

import linklearn
from linklearn.channels import ChannelFile, Grid, Tdl
from linklearn.core.errors import InputError
from linklearn.core.options import parse

TAPS = (np.random.default_rng(0).normal(size=(120, 4, 2)) @ [1, 1j]) * [8, 4, 2, 1]
H = np.fft.fftshift(np.fft.fft(TAPS, 32), -1)
PARTS = np.stack([H.real, H.imag], -1)


def hdf5(path, values):
    with h5py.File(path, "w") as file:
        file["h"] = values


def matlab_csv(path, spelling):
    path.write_text("\n".join(",".join(spelling.format(x) for x in row) for row in H))


SPELLINGS = {
    "h.npz": (lambda path: np.savez(path, h=H, snr=np.arange(120)), {}),
    "v4.mat": (lambda path: savemat(path, {"h": H}, format="4"), {}),
    "v7.mat": (lambda path: savemat(path, {"s": {"h": H.T}}), {"axes": ["subcarrier", "sample"]}),
    "v73.mat": (lambda path: hdf5storage.savemat(str(path), {"h": H}), {}),
    "ri.h5": (lambda path: hdf5(path, H), {}),
    "real-imag.h5": (lambda path: hdf5(path, H.view([("real", "f8"), ("imag", "f8")])), {}),
    "numpy.csv": (lambda path: np.savetxt(path, H, delimiter=","), {}),
    "pandas.csv": (lambda path: pd.DataFrame(H).to_csv(path), {}),
    "matlab.csv": (lambda path: matlab_csv(path, "{0.real:.15g}{0.imag:+.15g}i"), {}),
    "apart.npz": (
        lambda path: np.savez(path, h_re=H.real, h_im=H.imag),
        {"variable": "h_re", "imaginary": "h_im"},
    ),
    "axis.npy": (
        lambda path: np.save(path, PARTS.transpose(2, 0, 1)),
        {"axes": ["part", "sample", "subcarrier"]},
    ),
    "in-turn.csv": (
        lambda path: np.savetxt(path, PARTS.reshape(120, -1), delimiter=";"),
        {"axes": ["sample", "subcarrier", "part"]},
    ),
    "halves.csv": (
        lambda path: np.savetxt(path, np.hstack([H.real, H.imag])),
        {"axes": ["sample", "part", "subcarrier"]},
    ),
    "taps.npy": (lambda path: np.save(path, TAPS), {"axes": ["sample", "tap"], "fft_size": 32}),
    "fft.npy": (lambda path: np.save(path, np.fft.ifftshift(H, -1)), {"order": "fft"}),
}


def figures(path, **keys):
    channel = {"model": "file", "path": path, **keys}
    study = {"task": "estimation", "channel": channel, "pilots": {"every": 4}, "methods": "lmmse"}
    return linklearn.run(study).table[["value", "low", "high"]].to_numpy()


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    np.save(path := tmp_path_factory.mktemp("plain") / "h.npy", H)
    return figures(path)


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_format_gives_the_same_results(tmp_path, plain, name):
    write, keys = SPELLINGS[name]
    write(tmp_path / name)
    np.testing.assert_allclose(figures(tmp_path / name, **keys), plain, atol=1e-3)


@given(
    order=st.permutations(range(4)),
    lengths=st.tuples(*[st.integers(1, 3)] * 4),
    rows=st.lists(st.integers(0, 5), min_size=1),
)
def test_any_rows_come_right_from_two_files_with_any_axes(tmp_path_factory, order, lengths, rows):
    folder, names = tmp_path_factory.mktemp("axes"), ["sample", "antenna", "symbol", "subcarrier"]
    values = np.random.default_rng(0).normal(size=(2, *lengths, 2)) @ [1, 1j]
    for number, own in enumerate(values):
        np.save(folder / f"{number}.npy", own.transpose(order))
    channel = ChannelFile(path=folder / "*.npy", axes=[names[axis] for axis in order])
    rows = np.mod(rows, 2 * lengths[0])
    np.testing.assert_array_equal(channel.grids[rows], np.concatenate(values)[rows])


def test_each_file_of_a_pattern_is_a_group_in_natural_order(tmp_path):
    for number, part in zip((1, 2, 10), np.split(H, [30, 70]), strict=True):
        np.save(tmp_path / f"run{number}.npy", part)
    channel = parse(
        ChannelFile, {"path": "run*.npy", "axes": ["sample", "subcarrier"]}, folder=tmp_path
    )
    assert np.bincount(channel.open(None).groups).tolist() == [30, 40, 50]
    np.testing.assert_allclose(channel.sample(120)[:, 0, 0], H, atol=1e-5)
    again = parse(ChannelFile, channel.completed().model_dump(mode="json"))
    assert len(again.grids) == 120
    study = {
        "task": "estimation",
        "channel": channel,
        "test_channel": again.model_copy(update={"path": again.path[:1]}),
    }
    with pytest.raises(InputError, match="must not be the training file"):
        linklearn.run(study)


@pytest.mark.parametrize("name", ["big.npy", "big.h5"])
def test_a_large_file_is_never_held_in_memory(tmp_path, name):
    values = np.tile(H.astype(np.complex64), (500, 8))
    (np.save if name == "big.npy" else hdf5)(tmp_path / name, values)
    tracemalloc.start()
    try:
        source = ChannelFile(path=tmp_path / name).open(None)
        last = source.take(np.array([0, len(values) - 1]), 0).values[1, 0, 0]
        assert tracemalloc.get_traced_memory()[1] < values.nbytes / 3
    finally:
        tracemalloc.stop()
    np.testing.assert_allclose(last @ [1, 1j] * source.power**0.5, values[-1], atol=1e-4)


@pytest.mark.parametrize(
    ("values", "keys", "cause"),
    [
        (H[:20], {}, "for instance subcarrier,sample or sample,subcarrier"),
        (H.real, {}, "set `imaginary` or name an axis 'part'"),
        (H, {"axes": ["sample", "part"]}, "'part' must have length 2"),
        (H, {"fft_size": 64}, "fft_size: needs an axis 'tap'"),
        (H, {"axes": ["sample", "subcarier"]}, "did you mean 'subcarrier'"),
        (H, {"imaginary": "h"}, "imaginary: must be another variable"),
        (np.c_[np.arange(120), H], {}, "as an index or a time does"),
    ],
)
def test_a_wrong_reading_is_refused(tmp_path, values, keys, cause):
    np.save(tmp_path / "h.npy", values)
    with pytest.raises(InputError, match=cause):
        ChannelFile(path=tmp_path / "h.npy", **keys).open(None)


def test_files_on_different_grids_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", H)
    np.save(tmp_path / "b.npy", H[:, :16])
    with pytest.raises(InputError, match=r"b\.npy: must have the antennas, symbols and bins of a"):
        ChannelFile(path=tmp_path / "*.npy").open(None)


def suggested(output):
    return shlex.split(output.splitlines()[-1])[3:]


def test_inspect_finds_each_fault_and_its_command_runs(tmp_path, cli):
    channel = Tdl(model="tdl-a", delay_spread_ns=500).sample(50, Grid(subcarriers=64))[:, 0, 0]
    values = np.repeat(channel / np.linalg.norm(channel, axis=1, keepdims=True), 4, axis=0)
    values += 1e-3 * np.random.default_rng(0).normal(size=values.shape)
    values[:, [0, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36]] *= 1e-3
    values[:, 0], values[7], values[20] = 50j, 0, 30 * values[20]
    values[150] = values[3]
    savemat(path := tmp_path / "my capture.mat", {"csi": values, "spot": np.arange(200) // 4})
    status, output, _ = cli("inspect", path)
    assert status == 0
    for finding in (
        "csi (200 x 64, complex64)",
        "Dead bins, left out unless you give --unused: 27-36.",
        "Spiking bins, left out unless you give --unused: 0.",
        "All zero, and left out: 1 row (7).",
        "Outliers in power: 1 row (20).",
        "nearly equal the row before",
        "Exact copies of earlier rows: 1 row (150).",
        "Power by delay",
    ):
        assert finding in output
    assert suggested(output) == shlex.split(
        "--variable csi --axes sample,subcarrier --group spot --order fft"
    )
    command = shlex.split(output.splitlines()[-1])[1:]
    assert cli(*command, "--methods", "ls", "--out", tmp_path / "out")[0] == 0


@pytest.mark.parametrize(
    ("contents", "options"),
    [
        ({"h": H}, "--axes sample,subcarrier"),
        ({"h": np.fft.fft(H.conj())}, "--axes sample,tap"),
        ({"h": PARTS}, "--axes sample,subcarrier,part"),
        ({"HI": H.real, "HQ": H.imag}, "--variable HI --imaginary HQ --axes sample,subcarrier"),
    ],
)
def test_inspect_names_its_guesses_and_no_fault_in_a_clean_file(tmp_path, cli, contents, options):
    np.savez(tmp_path / "h.npz", **contents)
    _, output, _ = cli("inspect", tmp_path / "h.npz")
    assert suggested(output) == options.split()
    assert "If that is wrong, give --axes" in output
    assert "Nothing looks wrong." in output


def test_inspect_does_not_choose_between_variables_or_take_magnitudes_for_parts(tmp_path, cli):
    np.savez(tmp_path / "h.npz", up=H, down=H, rssi=np.abs(H))
    _, output, _ = cli("inspect", tmp_path / "h.npz")
    assert [line.split()[-1] for line in output.splitlines()[-3:]] == ["one:", "up", "down"]
    assert "got magnitudes" in cli("inspect", tmp_path / "h.npz", "--variable", "rssi")[2]


def test_the_ubilocate_capture_loses_its_guards_and_keeps_its_deep_fades(shared):
    path = shared / "data/ubilocate/test_csi_data_4.mat"
    channel = ChannelFile(path=path, axes=["sample", "subcarrier", "antenna"])
    assert channel.unused_bins == (*range(6), 127, 128, 129, *range(251, 256))
    assert channel.open(None).power ** 0.5 == pytest.approx(794, abs=0.5)
    expected = loadmat(path)["csi_data"].transpose(0, 2, 1)
    np.testing.assert_array_equal(channel.grids[:][:, :, 0], expected)


@pytest.mark.parametrize(
    ("name", "findings"),
    [
        ("ubilocate/test_csi_data_4.mat", ["Outliers in shape", "sample,subcarrier,antenna"]),
        ("ubilocate/Data_tof.mat", ["--variable csi_storeA.core.nss.data"]),
        ("nexmon/example_43455c0.mat", ["18 rows (548-565)", "Spiking bins", "--order fft"]),
        ("uwb/uwb.npz", ["Near-duplicates", "--group position"]),
        ("intel5300/intel5300.npz", ["2,998 samples of 3 antennas", "--subcarriers subcarrier"]),
        ("umi/umi.npz", ['model = "paths", gains = "gains", delays = "delays_s"']),
    ],
)
def test_inspect_finds_what_is_known_of_public_captures(shared, cli, name, findings):
    status, output, _ = cli("inspect", shared / "data" / name)
    assert status == 0
    assert [finding for finding in findings if finding not in output] == []
