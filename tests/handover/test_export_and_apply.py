"""Models leave as ONNX or CSV, and are used on files. Each must agree with the trained one."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat, savemat

import linklearn
from linklearn.channels import Grid, Tdl
from linklearn.learning.files import save_model
from linklearn.learning.layers import Network
from linklearn.rl.network_policy import NetworkPolicy
from linklearn.rl.numbering import Numbering
from linklearn.rl.policies import TablePolicy

ESTIMATORS = {
    "ls": {},
    "ls-aligned": {},
    "lmmse": {},
    "gmm": {"components": 3, "iterations": 2},
    "mlp": {"steps": 20, "hidden": 8},
    "lista": {"steps": 10, "layers": 2},
    "learned-lmmse": {"steps": 10, "stages": 2, "iterations": 1, "hidden": 4},
}
VARIANCE = 3e-10


def normal(*shape):
    return np.random.default_rng(5).normal(size=(*shape, 2)) @ [1, 1j]


@pytest.fixture(scope="module")
def capture():
    """Two antennas and symbols in small units, in FFT order, with two bins unused."""
    channel = Tdl(model="tdl-a", delay_spread_ns=[100, 1000])
    values = channel.sample(600, Grid(subcarriers=16, symbols=2)).reshape(300, 2, 2, 16)
    values[..., [0, 8]] = 0
    return 1e-4 * values


@pytest.fixture(scope="module")
def estimators(tmp_path_factory, capture):
    """The trained models by name, and the folder in which they are saved."""
    folder = tmp_path_factory.mktemp("estimators")
    np.save(folder / "h.npy", capture)
    axes = ["sample", "antenna", "symbol", "subcarrier"]
    study = {
        "task": "estimation",
        "channel": {"model": "file", "path": folder / "h.npy", "axes": axes, "order": "fft"},
        "pilots": {"every": 2, "offset": 1},
        "methods": list(ESTIMATORS),
        "method": ESTIMATORS,
    }
    result = linklearn.run(study)
    for name, model in result.models.items():
        save_model(model, folder / name, "estimation")
    return result.models, folder


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_agrees_in_the_users_units_and_bins(
    estimators, capture, name, tmp_path, cli, run_onnx, assert_agree
):
    (models, folder), out = estimators, tmp_path / "model.onnx"
    status, output, _ = cli("export", folder / name, "--out", out)
    assert status == 0
    assert "observed (sample, 2, 2, 8, 2), noise_variance ()" in output
    for count, variance in ((1, VARIANCE), (33, 10 * VARIANCE)):
        observed = models[name].pilots_of(capture[-33:])
        observed = observed + (variance / 2) ** 0.5 * normal(*observed.shape)
        expected = models[name](observed, variance)
        outputs = run_onnx(out, observed=observed[:count], noise_variance=variance)
        assert_agree(outputs["channel"], expected[:count])
        assert_agree(linklearn.load(folder / name)(observed, variance), expected)


def test_apply_takes_pilots_or_whole_grids_and_keeps_the_order_of_axes(
    estimators, capture, tmp_path, cli, assert_agree
):
    model, folder = estimators[0]["lmmse"], estimators[1] / "lmmse"
    np.save(tmp_path / "pilots.npy", pilots := model.pilots_of(capture))
    assert cli("apply", folder, tmp_path / "pilots.npy", "--out", tmp_path / "a.npy")[0] == 0
    assert_agree(np.load(tmp_path / "a.npy"), model(pilots))

    savemat(tmp_path / "grids.mat", {"h": capture.T})
    command = "apply", folder, tmp_path / "grids.mat", "--out", tmp_path / "b.mat"
    assert "subcarrier,antenna,symbol,sample or subcarrier,symbol" in cli(*command)[2]
    options = "--axes", "subcarrier,symbol,antenna,sample", "--noise-variance", VARIANCE
    assert cli(*command, *options)[0] == 0
    assert_agree(loadmat(tmp_path / "b.mat")["estimates"].T, model(pilots, VARIANCE))
    assert "already exists" in cli(*command, *options)[2]


def test_apply_refuses_another_grid_and_points_out_other_units(estimators, capture, tmp_path, cli):
    command = "apply", estimators[1] / "lmmse", tmp_path / "h.npy", "--out", tmp_path / "out.npy"
    np.save(tmp_path / "h.npy", capture[..., :12])
    status, _, error = cli(*command)
    assert (status, error.count("\n")) == (2, 1)
    assert "is on another grid than the model" in error
    assert not (tmp_path / "out.npy").exists()
    np.save(tmp_path / "h.npy", 1000 * capture)
    assert "Check that the units are the same" in cli(*command)[1]


def test_inspect_shows_where_an_estimators_pilots_lie(estimators, cli):
    _, output, _ = cli("inspect", estimators[1] / "lmmse")
    assert "bins 9, 11, 13, 15, ..., 7." in output
    assert "zeros at the unused bins 0,8." in output


@pytest.mark.parametrize("command", ["inspect", "export"])
def test_a_newer_or_truncated_model_gets_one_message(estimators, tmp_path, cli, command):
    folder = shutil.copytree(estimators[1] / "mlp", tmp_path / "mlp")
    (weights := folder / "weights.safetensors").write_bytes(weights.read_bytes()[:-9])
    assert "the model is damaged" in cli(command, folder)[2]
    manifest = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(manifest | {"format_version": 99}))
    status, _, error = cli(command, folder)
    assert (status, error.count("\n")) == (2, 1)
    assert "format version 99" in error


def test_export_replaces_no_file_unasked(estimators, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ls.onnx").write_text("mine")
    assert "already exists" in cli("export", estimators[1] / "ls")[2]
    assert "must end in .onnx" in cli("export", estimators[1] / "ls", "--out", "ls.csv")[2]
    assert (tmp_path / "ls.onnx").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("lista", "gaussian"),
        ("alista", "gaussian"),
        ("learned-vamp", "fourier"),
        ("amp", "fourier"),
    ],
)
def test_an_unfolded_solver_agrees(name, problem, tmp_path, cli, run_onnx, assert_agree):
    study = {
        "task": "sparse",
        "layers": 2,
        "methods": name,
        "problem": {"model": problem, "measurements": 12, "unknowns": 24, "density": 0.1},
        "samples": {"train": 64, "validation": 64, "test": 64},
        "method": {name: {} if name == "amp" else {"steps": 10}},
    }
    model = linklearn.run(study).models[name]
    signals = normal(45, 24) * (np.arange(24) % 9 == np.arange(45)[:, None] % 9)
    y = (signals if problem == "fourier" else signals.real) @ model.matrix.T
    linklearn.export(model, tmp_path / "solver.onnx")
    assert_agree(run_onnx(tmp_path / "solver.onnx", y=y)["x"], model(y))

    save_model(model, tmp_path / "model", "sparse")
    np.save(tmp_path / "y.npy", y)
    cli("apply", tmp_path / "model", tmp_path / "y.npy", "--out", tmp_path / "x.mat")
    assert_agree(loadmat(tmp_path / "x.mat")["estimates"], model(y))


@pytest.mark.parametrize("shape", [{"points": 8}, {"code": [3, 2]}], ids=str)
def test_the_neural_decoder_agrees(shape, tmp_path, run_onnx, assert_agree):
    study = {
        "task": "modulation",
        "snr_db": 10,
        "methods": "autoencoder",
        "samples": {"validation": 2000, "test": 2000},
        "method": {"autoencoder": {"steps": 50, "hidden": 8}},
    }
    model = linklearn.run(study | shape).models["autoencoder"]
    received = normal(50, 3).real if "code" in shape else normal(50)
    linklearn.export(model, tmp_path / "decoder.onnx")
    for variance in (1, 1e-4):
        outputs = run_onnx(tmp_path / "decoder.onnx", received=received, noise_variance=variance)
        np.testing.assert_array_equal(outputs["label"], model(received, variance))
        assert_agree(outputs["llrs"], model.llrs(received, variance))


def test_the_graph_network_agrees_and_a_fixed_algorithm_is_refused(
    tmp_path, run_onnx, assert_agree
):
    study = {
        "task": "allocation",
        "methods": ["full-power", "graph-net"],
        "problem": {"model": "rayleigh", "links": 5},
        "samples": {"train": 64, "validation": 64, "test": 64},
        "method": {"graph-net": {"steps": 10, "layers": 2, "candidates": 3}},
    }
    models, gains = linklearn.run(study).models, np.abs(normal(45, 5, 5)) ** 2
    linklearn.export(models["graph-net"], tmp_path / "net.onnx")
    assert_agree(run_onnx(tmp_path / "net.onnx", gains=gains)["powers"], models["graph-net"](gains))
    with pytest.raises(linklearn.InputError, match="has no weights to export"):
        linklearn.export(models["full-power"], tmp_path / "other.onnx")


@pytest.mark.parametrize("actions", [Numbering.integers(6, start=-2), Numbering.vectors(2, 3)])
def test_a_policy_network_gives_the_same_actions(actions, tmp_path, run_onnx):
    model, observations = NetworkPolicy(Network.create([4, 16, 6], 0), actions), normal(50, 4).real
    linklearn.export(model, tmp_path / "policy.onnx")
    outputs = run_onnx(tmp_path / "policy.onnx", observations=observations)
    np.testing.assert_array_equal(outputs["actions"], model(observations))


def test_a_q_table_leaves_as_csv_with_its_names_as_text(tmp_path, cli):
    states, q = Numbering.naming(["idle", "=1+1"]), np.array([[1.5, -np.inf], [0.25, 2]])
    save_model(TablePolicy.greedy(states, Numbering.integers(2), q), tmp_path / "q", "control")
    assert cli("export", tmp_path / "q", "--out", tmp_path / "q.csv")[0] == 0
    rows = pd.read_csv(tmp_path / "q.csv").to_numpy().tolist()
    assert rows == [["idle", 0, 1.5], ["'=1+1", 0, 0.25], ["'=1+1", 1, 2]]
