"""Allocation studies as a user runs them."""

import numpy as np
import pytest
from scipy.io import savemat

import linklearn
from linklearn.allocation.problems import Rayleigh
from linklearn.allocation.rates import sum_rate
from linklearn.allocation.wmmse import WmmseAllocator
from linklearn.core.errors import InputError
from linklearn.study.file import read_study
from linklearn.study.plan import plan_study


def rates(result):
    return result.table.query("metric == 'sum_rate'").set_index("method")["value"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The result of a short study on 10 links at 10 dB, and its folder."""
    out = tmp_path_factory.mktemp("allocation") / "result"
    study = {
        "task": "allocation",
        "snr_db": 10,
        "samples": {"train": 4000, "validation": 256, "test": 1000},
        "method": {"graph-net": {"steps": 300, "batch_size": 64}},
    }
    return linklearn.run(study, out), out


def test_the_graph_network_beats_wmmse_and_is_judged_against_greedy(trained):
    result, out = trained
    assert rates(result)["graph-net"] > 1.03 * rates(result)["wmmse"]
    assert [each.against for each in result.verdict.comparisons] == ["greedy"]
    assert "of wmmse" in result.remarks[0]
    assert {path.stem for path in (out / "figures").glob("*.png")} >= {"policy", "rate-and-time"}


@pytest.mark.parametrize("links", [5, 20])
def test_the_saved_graph_network_serves_other_sizes(trained, links):
    gains = 10 * Rayleigh(links=links).sample(256)
    models = linklearn.load(trained[1] / "models/graph-net"), WmmseAllocator()
    learned, classical = (sum_rate(gains, model(gains)).mean() for model in models)
    assert learned > classical


def test_weights_are_scored_and_saved(tmp_path):
    problem = {"model": "layout", "links": 3, "side_m": 20, "weights": [100, 1, 1]}
    study = {"task": "allocation", "snr_db": [0, 20], "methods": ["wmmse", "exhaustive"]}
    linklearn.run(study | {"problem": problem, "samples": {"test": 200}}, tmp_path / "out")
    model = linklearn.load(tmp_path / "out/models/exhaustive")
    assert model(np.full((1, 3, 3), 100.0) + np.diag([0, 50, 0])).tolist() == [[1, 0, 0]]


def file_study(path, snr_db=0, **keys):
    problem = {"model": "file", "path": path, **keys}
    return {"task": "allocation", "snr_db": snr_db, "methods": "greedy", "problem": problem}


def test_a_matlab_file_in_physical_units_gives_the_same_result(tmp_path):
    gains = Rayleigh(links=4).sample(200)
    np.save(tmp_path / "plain.npy", gains)
    savemat(tmp_path / "watts.mat", {"G": 1e-12 * gains.transpose(1, 2, 0)})
    with pytest.raises(InputError, match="if samples come last"):
        read_study(file_study(tmp_path / "watts.mat", 120))
    axes = ["receiver", "transmitter", "sample"]
    with pytest.raises(InputError, match="maximum power in dBm less the noise"):
        read_study(file_study(tmp_path / "watts.mat", 0, axes=axes))
    physical = linklearn.run(file_study(tmp_path / "watts.mat", 120, axes=axes))
    plain = linklearn.run(file_study(tmp_path / "plain.npy"))
    np.testing.assert_allclose(rates(physical), rates(plain), 1e-5)


def test_few_groups_are_each_tested_once(tmp_path):
    gains = Rayleigh(links=4).sample(60)
    np.savez(tmp_path / "drops.npz", gains=gains, drop=np.repeat(["a", "b", "c", "d"], 15))
    result = linklearn.run(file_study(tmp_path / "drops.npz", group="drop"))
    expected = sum_rate(gains, result.models["greedy"](gains)).mean()
    assert rates(result)["greedy"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("gains", "message"),
    [
        (np.ones((9, 3, 4)), "square matrices"),
        (np.ones((4, 4)), "axes \\(sample, receiver, transmitter\\)"),
        (-np.ones((9, 3, 3)), "not negative or in dB"),
        (np.zeros((9, 3, 3)), "direct gains"),
    ],
)
def test_bad_files_are_refused_by_name(tmp_path, gains, message):
    np.save(tmp_path / "bad.npy", gains)
    with pytest.raises(InputError, match=f"bad.npy.*{message}"):
        read_study(file_study(tmp_path / "bad.npy"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"problem": {"links": 0}}, "problem.links"),
        ({"problem": {"links": 3, "weights": [1, 2]}}, "problem.weights: .* 3 links"),
        ({"samples": {"train": 10**9}}, "samples.train: the gains may take 4 GB"),
    ],
)
def test_bad_options_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        read_study({"task": "allocation", **keys})


def test_exhaustive_is_skipped_on_many_links():
    study = read_study({"task": "allocation", "methods": "exhaustive", "problem": {"links": 30}})
    assert "use greedy" in plan_study(study).skipped["exhaustive"]


def test_the_reference_study_reads_as_it_stands(shared):
    assert len(plan_study(read_study(shared / "studies/allocation.toml")).plans) == 4
