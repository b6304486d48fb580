"""The learned methods, and whole studies."""

import tomllib

import jax
import numpy as np
import pytest
from scipy import special

import linklearn
from linklearn.modulation.audit import collapsed_groups
from linklearn.modulation.autoencoder import Autoencoder, cross_entropy
from linklearn.modulation.channels import Awgn, PhaseNoise, Rayleigh
from linklearn.modulation.codebooks import as_codebook, min_distance_sq
from linklearn.modulation.criteria import Criteria
from linklearn.modulation.families import sunflower
from linklearn.modulation.goal import Goal
from linklearn.modulation.information import information
from linklearn.modulation.link import Link
from linklearn.modulation.metrics import DISTANCE, GMI, SER
from linklearn.modulation.shaped import Shaped
from linklearn.study.file import read_study
from linklearn.study.packaged import packaged_path

QUICK = {"samples": {"validation": 50_000, "test": 200_000}}


def run(out=None, **keys):
    return linklearn.run({"task": "modulation"} | QUICK | keys, out)


def value(result, method, metric, column="value"):
    return result.table.query("method == @method and metric == @metric")[column].item()


def test_the_cross_entropy_gradient_is_softmax_less_one_hot():
    logits = np.array([[2.0], [-1.0], [0.5]], np.float32)
    loss, gradient = jax.value_and_grad(cross_entropy)(logits, np.array([2]))
    assert loss == pytest.approx(-special.log_softmax(logits)[2, 0])
    np.testing.assert_allclose(gradient, special.softmax(logits) - [[0], [0], [1]], atol=1e-6)


@pytest.mark.parametrize("channel", [Awgn(), Rayleigh(), PhaseNoise(std_deg=8)], ids=str)
@pytest.mark.parametrize("objective", ["gmi", "mi"])
def test_the_search_criterion_agrees_with_the_scored_quadrature(channel, objective):
    codebook = as_codebook(sunflower(16))
    (criterion,) = Criteria(Link(codebook.shape, channel), objective, 12).finer()
    lost = np.exp(jax.jit(lambda points: criterion(points))(codebook)) / np.log(2)
    bits = getattr(information(channel, codebook, 12), f"{objective}_bits")
    assert 4 - lost == pytest.approx(bits, abs=2e-3)


def test_shaped_reaches_the_public_gmi_record_for_64_points_at_12_db():
    modem = Shaped(effort=0.1).fit(Goal(Link((64, 1, 2), Awgn()), GMI, 12), 0).modem
    assert information(Awgn(), modem.codebook, 12).gmi_bits > 3.9492 - 0.001


@pytest.mark.parametrize(
    ("count", "record"), [(8, 0.927536), (16, 0.457143), (32, 0.227404), (64, 0.113475)]
)
def test_shaped_reaches_the_public_packing_records(count, record):
    modem = Shaped(effort=0).fit(Goal(Link((count, 1, 2), Awgn()), DISTANCE, 15), 0).modem
    assert min_distance_sq(modem.codebook) > 0.999 * record


def test_under_a_peak_limit_seven_points_are_a_hexagon_and_its_centre():
    link = Link((7, 1, 2), Awgn(), "peak")
    arriving = link.arriving(Shaped(effort=0.3).fit(Goal(link, DISTANCE, 15), 0).modem)
    assert min_distance_sq(arriving) == pytest.approx(1, abs=1e-3)
    assert (arriving**2).sum(axis=-1).max() == pytest.approx(1)


def test_the_autoencoder_beats_8_psk_and_its_saved_model_works(tmp_path):
    result = run(tmp_path / "out", points=8, snr_db=12, methods=["psk", "autoencoder", "capacity"])
    assert result.verdict.metric == "ser"
    assert result.verdict.learning_pays
    assert value(result, "autoencoder", "snr_gain_db", "low") > 0.8
    model = linklearn.load(tmp_path / "out/models/autoencoder")
    assert np.mean(np.abs(model.points) ** 2) == pytest.approx(1, abs=1e-12)
    assert model(model.modulate(np.arange(8)), 0.06).tolist() == list(range(8))
    assert np.array_equal((model.llrs(model.points, 0.06) > 0) @ [4, 2, 1], np.arange(8))
    written = read_study(tmp_path / "out/study.toml")
    assert written.to_toml() == result.study.to_toml()


def test_a_collapsed_training_restarts():
    fit = Autoencoder(steps=1000).fit(Goal(Link((16, 1, 2), Awgn(), "peak"), SER, 3), 0)
    assert "restarted" in fit.notes[0]
    assert collapsed_groups(fit.modem.codebook) == []


def test_shaping_for_a_symbol_wise_objective_keeps_its_points_apart():
    modem = Shaped(effort=0).fit(Goal(Link((16, 1, 2), Awgn(), "peak"), SER, 3), 0).modem
    assert collapsed_groups(modem.codebook) == []


def test_the_learned_code_is_within_a_tenth_of_a_db_of_hamming():
    result = run(
        code=[7, 4],
        methods=["hamming", "autoencoder"],
        snr_db=3.4,
        design_snr_db=2.5,
        samples={"test": 2_000_000},
    )
    assert value(result, "hamming", "bler") == pytest.approx(1e-3, rel=0.15)
    assert value(result, "autoencoder", "snr_gain_db") > -0.1
    assert result.figures[0].panels[0].x_label == "Eb/N0 (dB)"
    assert result.figures[0].panels[0].series[0].x == pytest.approx([3.4 + 2.43], abs=0.01)


@pytest.mark.parametrize(
    ("channel", "points"), [({"model": "phase-noise", "std_deg": 8}, 16), ({"model": "rapp"}, 32)]
)
def test_shaping_pays_on_an_impaired_channel(channel, points):
    methods = ["qam", "psk", "apsk", "shaped", "capacity"]
    tuned = {"shaped": {"effort": 0.1}}
    result = run(points=points, snr_db=14, channel=channel, methods=methods, method=tuned)
    assert result.verdict.learning_pays
    assert not result.verdict.faults
    assert value(result, "shaped", "snr_gain_db") > 0.05


def test_no_errors_give_an_upper_limit():
    result = run(points=4, snr_db=60, methods=["qam"])
    assert value(result, "qam", "ser") == 0
    assert value(result, "qam", "ser", "high") == pytest.approx(3.69 / 200_000, rel=0.01)


def test_a_file_sets_the_size_and_its_collapsed_points_are_named(tmp_path):
    (path := tmp_path / "mine.csv").write_text("10,0\n-10,0\n0,10\n0,-10\n0,0.1\n0,0\n")
    result = run(snr_db=10, methods=["qam", "psk", "file"], method={"file": {"path": str(path)}})
    assert "power of two" in result.verdict.skipped["qam"]
    assert set(result.table.metric) == {"mi_bits", "ser", "min_distance_sq", "papr_db"}
    assert any("file: Collapsed" in remark and "4 and 5" in remark for remark in result.remarks)
    with pytest.raises(linklearn.InputError, match="the study's 8 points, got 6"):
        run(points=8, methods=["file"], method={"file": {"path": str(path)}})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"points": 12, "metric": "ber"}, "metric: 'ber' is a bit metric.*got 12"),
        ({"points": 12, "method": {"shaped": {"objective": "gmi"}}}, "power of two.*got 12"),
        ({"points": 5000}, "points: must be less than or equal to 1024, got 5000"),
        ({"points": 16, "code": [7, 4]}, "points: must be left out"),
        ({"code": [64, 32]}, r"code: must be \[n, k\]"),
        ({"code": [7, 4], "metric": "ser"}, "one of bler, ber, min_distance_sq, got 'ser'"),
        ({"code": [7, 4], "channel": {"model": "phase-noise"}}, "channel.model"),
        ({"channel": {"model": "raleigh"}}, "did you mean 'rayleigh'"),
        ({"samples": {"test": 10}}, "samples.test: must be at least 64"),
    ],
)
def test_a_bad_study_is_refused(keys, message):
    with pytest.raises(linklearn.InputError, match=message):
        run(**keys)


@pytest.mark.parametrize("name", ["modulation", "phase-noise", "amplifier", "block-code"])
def test_packaged_studies_plan_every_method(cli, name):
    status, output, _ = cli("plan", packaged_path(name))
    assert status == 0
    assert "skipped" not in output
    assert all(each in output for each in tomllib.loads(packaged_path(name).read_text())["methods"])
