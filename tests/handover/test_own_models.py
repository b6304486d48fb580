"""Users' own estimators and Sionna's blocks. The examples are those of docs/own-models.md."""

import re
import runpy
from pathlib import Path

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import linklearn
from linklearn.channels import Grid, SionnaChannel, Tdl
from linklearn.core.errors import InputError
from linklearn.core.seeds import derive_seed
from linklearn.estimation import Lmmse, Pilots, fit
from linklearn.learning.files import save_model
from linklearn.learning.training import train

STUDY = {
    "task": "estimation",
    "snr_db": 10,
    "methods": ["lmmse", "mine"],
    "samples": {"train": 4000, "validation": 200, "test": 1000},
    "channel": {"model": "tdl-a30"},
    "grid": {"subcarriers": 32},
    "pilots": {"every": 4},
}
HOLD = """
class Hold:
    def __init__(self, times):
        self.times = times
    def fit(self, observed, channels):
        pass
    def predict(self, observed):
        return GAIN * observed.repeat(self.times, axis=-1)
GAIN = 1
"""


def example(name, folder):
    """Writes out the file that the page shows under that name."""
    page = (Path(__file__).parents[2] / "docs/own-models.md").read_text(encoding="utf-8")
    (folder / name).write_text(re.search(rf"`{name}`:\n\n```\w+\n(.*?)```", page, re.DOTALL)[1])
    return folder / name


def nmse(result):
    return result.table.set_index("method")["value"]


class Regression:
    """Complex least squares, which tends to LMMSE at one SNR."""

    def fit(self, observed, channels, noise_variance, validation):
        self.seen = noise_variance, validation
        self.matrix = np.linalg.lstsq(observed.squeeze(), channels.squeeze())[0]

    def predict(self, observed):
        return observed @ self.matrix


class FlatRegression:
    def fit(self, inputs, targets):
        self.matrix = np.linalg.lstsq(inputs, targets)[0]

    def predict(self, inputs):
        return inputs @ self.matrix


def test_an_object_is_fitted_on_a_copy_and_scored_like_the_built_in_methods():
    own = {"mine": (given := Regression()), "flat": {"use": FlatRegression, "flat": True}}
    result = linklearn.run(STUDY | {"method": own, "methods": ["lmmse", *own]})
    np.testing.assert_allclose(nmse(result), nmse(result)["lmmse"], atol=0.1)
    variances, validation = result.models["mine"].filter.fitted.seen
    np.testing.assert_allclose(variances, np.full(4000, 0.1))
    assert validation.channels.shape == (200, 1, 1, 32)
    assert not vars(given)


def test_a_named_class_runs_anew_after_an_edit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = STUDY | {"method": {"mine": {"use": "hold:Hold", "times": 4}}}
    Path("hold.py").write_text(HOLD)
    assert nmse(linklearn.run(study, "out"))["mine"] == pytest.approx(-10, abs=0.3)
    assert "No model is saved: it is your own" in Path("out/report.html").read_text("utf-8")
    Path("hold.py").write_text(HOLD.replace("GAIN = 1", "GAIN = 0"))
    again = linklearn.run(study, "out", update=True)
    assert (nmse(again)["mine"], again.num_reused) == (pytest.approx(0, abs=1e-3), 1)


def test_a_wrong_prediction_fails_that_method_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hold.py").write_text(HOLD)
    result = linklearn.run(STUDY | {"method": {"mine": {"use": "hold:Hold", "times": 3}}})
    assert "predict must give complex values with the shape" in result.verdict.failed["mine"]
    assert list(nmse(result).index) == ["lmmse"]


class Unchanged(eqx.Module):
    def __call__(self, observed, noise_variance):
        return observed


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"use": "absent_module:Net"}, "method.mine.use: cannot import 'absent_module:Net'"),
        ({"use": "net.py:"}, 'must be a name such as "module:Class"'),
        ({"use": "pathlib:Path"}, "must have the methods fit and predict"),
        ({"use": Regression, "width": 3}, "unexpected keyword argument 'width'"),
        ({"use": Unchanged}, r"must give the shape \(1, 1, 32, 2\), got \(1, 1, 8, 2\)"),
        ({"use": "onnx", "path": __file__}, "damaged, cut short or not an ONNX file"),
    ],
)
def test_bad_code_is_refused_before_any_work(table, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        linklearn.run(STUDY | {"method": {"mine": table}}, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_convolutional_module_trains_and_leaves_without_its_code(
    tmp_path, monkeypatch, run_onnx, assert_agree
):
    monkeypatch.chdir(tmp_path)
    example("conv_net.py", tmp_path)
    table = {"use": "conv_net:ConvNet", "width": 8, "steps": 300, "learning_rate": 0.02}
    result = linklearn.run(STUDY | {"method": {"mine": table}})
    assert nmse(result)["mine"] < -13  # holding each pilot gives -10 dB
    trained = result.models["mine"]
    assert trained.num_parameters == 2 * 2 * 8 * 9 + 8 + 2

    save_model(trained, tmp_path / "model", "estimation")
    Path("conv_net.py").unlink()
    observed = trained.pilots_of(Tdl(model="tdl-a30").sample(5, Grid(subcarriers=32)))
    assert_agree(linklearn.load("model")(observed, 0.1), trained(observed, 0.1))
    linklearn.export("model")
    outputs = run_onnx(Path("model.onnx"), observed=observed, noise_variance=0.1)
    assert_agree(outputs["channel"], trained(observed, 0.1))


def test_training_step_by_step_gives_what_the_compiled_loop_does():
    def objective(weights, key):
        return jnp.sum((weights - jax.random.normal(key, (3,))) ** 2)

    options = {"steps": 25, "learning_rate": 0.1, "seed": 0, "checks": 4}
    looped, stepwise = (
        train(jnp.ones(3), objective, jnp.linalg.norm, **options, stepwise=each)
        for each in (False, True)
    )
    np.testing.assert_allclose(stepwise.losses, looped.losses, rtol=1e-5)


def test_an_exported_file_scores_as_its_model_does_and_only_on_its_grid(tmp_path):
    channels = 300 * Tdl(model="tdl-a30").sample(400, Grid(subcarriers=32))[:, 0, 0]
    np.save(tmp_path / "h.npy", channels)
    channel = {"model": "file", "path": tmp_path / "h.npy", "unused": "0-1", "order": "fft"}
    study = {"task": "estimation", "channel": channel, "pilots": {"every": 4}, "methods": "lmmse"}
    linklearn.export(linklearn.run(study).models["lmmse"], tmp_path / "lmmse.onnx")
    study |= {"methods": ["lmmse", "onnx"], "method": {"onnx": {"path": tmp_path / "lmmse.onnx"}}}
    scores = nmse(linklearn.run(study | {"noise_variance": "estimated"}))
    np.testing.assert_allclose(scores["onnx"], scores["lmmse"], atol=1e-3)
    with pytest.raises(InputError, match=r"lmmse\.onnx: is for another grid"):
        linklearn.run(study | {"pilots": {"every": 2}})


def test_the_pytorch_example_comes_near_lmmse(tmp_path):
    pytest.importorskip("torch")
    example("torch_net.py", tmp_path)
    scores = nmse(linklearn.run(example("torch_net.toml", tmp_path)))
    assert scores["lmmse"] - 0.1 < scores["mine"] < scores["lmmse"] + 1


def test_an_onnx_file_from_pytorch_with_a_fixed_batch_is_scored(tmp_path):
    torch = pytest.importorskip("torch")

    class Hold(torch.nn.Module):
        def forward(self, observed):
            return observed.repeat_interleave(4, dim=3)

    path = tmp_path / "hold.onnx"
    torch.onnx.export(
        Hold(), torch.ones(7, 1, 1, 8, 2), path, input_names=["observed"], dynamo=False
    )
    result = linklearn.run(STUDY | {"method": {"mine": {"use": "onnx", "path": path}}})
    assert nmse(result)["mine"] == pytest.approx(-10, abs=0.3)


def test_a_sionna_channel_gives_the_grids_that_sionna_makes_of_its_paths():
    phy = pytest.importorskip("sionna.phy")
    grid = Grid(subcarriers=12, symbols=3, cyclic_prefix=2)
    tdl = phy.channel.tr38901.TDL("C", 1e-6, 3.5e9, min_speed=90.0, num_rx_ant=2, num_tx_ant=3)
    ours = SionnaChannel(use=tdl).sample(4, grid)
    phy.config.seed = derive_seed(0, 0)
    resources = phy.ofdm.ResourceGrid(3, 12, 30e3, cyclic_prefix_length=2)
    theirs = phy.channel.GenerateOFDMChannel(tdl, resources)(4).numpy()[:, 0, :, 0]
    np.testing.assert_allclose(ours, theirs.swapaxes(1, 2).reshape(ours.shape), atol=1e-4)


def through_link(phy, resources, channel, estimator):
    """The squared error of an estimator in a Sionna link at 10 dB, and the error that it claims."""
    phy.config.seed = 1
    symbols = phy.mapping.QAMSource(2)(
        [500, *resources.pilot_pattern.mask.shape[:2], resources.num_data_symbols]
    )
    link = phy.channel.OFDMChannel(channel, resources, return_channel=True)
    received, truth = link(phy.ofdm.ResourceGridMapper(resources)(symbols), 0.1)
    estimates, variances = estimator(received, 0.1)
    truth = phy.ofdm.RemoveNulledSubcarriers(resources)(truth)
    assert estimates.shape == variances.shape == truth.shape
    return float((estimates - truth).abs().square().mean()), float(variances.mean())


def test_the_sionna_example_beats_sionnas_least_squares_in_its_link(tmp_path):
    phy = pytest.importorskip("sionna.phy")
    names = runpy.run_path(str(example("sionna_link.py", tmp_path)))
    link = phy, names["resource_grid"], names["tdl"]
    error, claimed = through_link(*link, names["estimator"])
    assert error < through_link(*link, phy.ofdm.LSChannelEstimator(link[1], "lin"))[0] / 5
    assert claimed == pytest.approx(error, rel=0.25)


def test_each_sionna_stream_takes_the_model_for_its_own_pilots():
    phy = pytest.importorskip("sionna.phy")
    from linklearn.estimation.sionna import SionnaEstimator

    resources = phy.ofdm.ResourceGrid(
        2, 28, 30e3, num_streams_per_tx=2, num_guard_carriers=(2, 2),
        pilot_pattern="kronecker", pilot_ofdm_symbol_indices=[0],
    )  # fmt: skip
    channel, grid = Tdl(model="tdl-a30"), Grid(subcarriers=24, symbols=2)
    combs = (Pilots(every=2, offset=offset, symbols=[0]) for offset in (0, 1))
    models = [fit(Lmmse(), channel, grid, comb, samples=1000) for comb in combs]
    tdl = phy.channel.tr38901.TDL("A30", 30e-9, 3.5e9, num_tx_ant=2)
    assert through_link(phy, resources, tdl, SionnaEstimator(resources, models))[0] < 0.015
    with pytest.raises(InputError, match=r"models\[0\]: must use only the pilots that are sent"):
        SionnaEstimator(resources, models[::-1])
