import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import linklearn
from linklearn.study.file import read_study
from linklearn.study.plan import plan_study

TDL = {
    "task": "estimation",
    "methods": ["ls", "lmmse"],
    "channel": {"model": "tdl-c300"},
    "grid": {"subcarriers": 32},
    "pilots": {"every": 4},
    "samples": {"train": 4000, "validation": 500, "test": 4000},
}


def on_file(path, methods=("ls", "lmmse"), **keys):
    channel = {"model": "file", "path": path, **keys}
    return {"task": "estimation", "methods": methods, "channel": channel, "pilots": {"every": 4}}


def test_the_same_seed_gives_the_same_numbers_and_another_does_not():
    study = TDL | {"methods": ["mlp"], "method": {"mlp": {"hidden": [32], "steps": 50}}}
    first, again, other = (linklearn.run(study | {"seed": seed}).table for seed in (0, 0, 1))
    pd.testing.assert_frame_equal(first, again, check_exact=True)
    assert not first.equals(other)


def test_scaling_a_file_changes_no_figure(tmp_path, capture):
    methods = ["ls", "ls-aligned", "lmmse", "gmm", "mlp", "learned-lmmse"]
    options = {"mlp": {"hidden": [32], "steps": 200}, "learned-lmmse": {"stages": 1, "steps": 100}}
    tables = []
    for scale in (1, 1e-7):
        np.save(tmp_path / "h.npy", (capture * scale).astype(np.complex64))
        tables.append(
            linklearn.run(on_file(tmp_path / "h.npy", methods) | {"method": options}).table
        )
    np.testing.assert_allclose(tables[0]["value"], tables[1]["value"], atol=0.05)


def test_few_groups_are_cross_validated_and_never_on_both_sides(tmp_path, capture):
    positions = np.arange(600) % 12
    np.savez(tmp_path / "h.npz", h=capture, position=positions)
    study = on_file(tmp_path / "h.npz", ["lmmse", "gmm"], group="position")
    folds = read_study(study).task.problem.folds(0)
    for fold in folds:
        sides = [set(positions[data.rows]) for data in fold]
        assert sum(map(len, sides)) == len(set.union(*sides)) == 12
    assert sorted(np.concatenate([fold.test.rows for fold in folds])) == list(range(600))

    # The model that is handed over has seen every row.
    model, covariance = linklearn.run(study).models["lmmse"], capture.T @ capture.conj() / 600
    gain = covariance[:, ::4] @ np.linalg.inv(covariance[::4, ::4] + 5000 * np.eye(8))
    estimates = model(capture[:, None, None, ::4], 5000)[:, 0, 0]
    np.testing.assert_allclose(estimates, capture[:, ::4] @ gain.T, atol=0.1)


def test_rows_without_groups_are_split_in_contiguous_blocks(tmp_path, capture):
    np.save(tmp_path / "h.npy", capture)
    (fold,) = read_study(on_file(tmp_path / "h.npy")).task.problem.folds(0)
    assert np.concatenate([data.rows for data in fold]).tolist() == list(range(600))


def test_a_test_channel_shows_the_cost_of_a_mismatch(nmse):
    matched = linklearn.run(TDL)
    short = {"channel": {"model": "tdl-a30"}, "test_channel": TDL["channel"]}
    mismatched = linklearn.run(TDL | short)
    np.testing.assert_array_equal(nmse(mismatched, "ls"), nmse(matched, "ls"))
    assert nmse(mismatched, "lmmse")[-1] > nmse(matched, "lmmse")[-1] + 5


def test_a_wrong_or_estimated_variance_costs_lmmse_a_little(nmse):
    study = TDL | {"methods": ["lmmse"], "grid": {"subcarriers": 128}}
    known = nmse(linklearn.run(study), "lmmse")
    wrong = nmse(linklearn.run(study | {"noise_error_db": 10}), "lmmse")
    estimated = nmse(linklearn.run(study | {"noise_variance": "estimated"}), "lmmse")
    assert np.all(wrong > known + 1)
    assert np.all((known < estimated) & (estimated < known + 0.3))


@pytest.mark.parametrize("antennas", [1, 2])
def test_the_link_with_perfect_knowledge_has_the_error_rate_of_rayleigh_fading(antennas, nmse):
    channel = {"model": "tdl-c300", "antennas": antennas}
    result = linklearn.run(TDL | {"channel": channel, "link": {}, "snr_db": [0, 5, 10, 20]})
    per_bit = 10 ** (np.array([0, 5, 10]) / 10) / 2
    single = (1 - np.sqrt(per_bit / (1 + per_bit))) / 2
    expected = single if antennas == 1 else single**2 * (3 - 2 * single)
    perfect, lmmse, ls = (nmse(result, name, "ber")[:3] for name in ("perfect-csi", "lmmse", "ls"))
    np.testing.assert_allclose(perfect, expected, rtol=0.1)
    assert np.all((perfect < lmmse) & (lmmse < ls))
    assert "SNR needed for a bit error rate of 0.01" in result.remarks[0]


@pytest.mark.parametrize(("hidden", "parameters"), [(64, 18_752), (8, 2568)])
def test_the_plan_counts_parameters_and_warns_of_too_little_data(hidden, parameters):
    network = {"methods": ["mlp"], "method": {"mlp": {"hidden": [hidden]}}}
    sizes = {"grid": {"subcarriers": 128}, "pilots": {"every": 8}, "samples": {"train": 300}}
    plan = plan_study(read_study(TDL | network | sizes))
    assert plan.plans["mlp"].parameters == parameters
    assert f"{300 / parameters:.2g} per parameter" in plan.advice[0]
    assert f"train on {5 * parameters:,} samples" in plan.advice[0]


def test_estimate_handles_unused_bins_and_empty_rows(tmp_path, capture, cli):
    channels = np.stack([capture, capture[::-1]], axis=-1)
    channels[:, [0, 1, 16]] *= 1e-3
    channels[-7:] = 0
    savemat(tmp_path / "csi.mat", {"csi": channels, "rssi": np.ones(600)})
    options = "--axes", "sample,subcarrier,antenna", "--methods", "ls,lmmse"
    status, output, _ = cli("estimate", tmp_path / "csi.mat", *options, "--out", tmp_path / "out")
    assert status == 0
    assert "Left out bins 0-1,16" in output
    assert "Dropped 7 all-zero rows of 600" in output
    model, grids = (
        linklearn.load(tmp_path / "out/models/lmmse"),
        channels[:9].swapaxes(1, 2)[:, :, None],
    )
    estimates = model(model.pilots_of(grids), 1.0)
    assert not estimates[..., [0, 1, 16]].any()
    assert np.linalg.norm(estimates - grids) < 0.1 * np.linalg.norm(grids)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"pilot": {}}, "pilot: unknown key; did you mean 'pilots'"),
        ({"methods": ["lmsse"]}, "unknown method 'lmsse'; did you mean 'lmmse'"),
        ({"channel": {"model": "tdl-a", "delay_spread_ns": 1e11}}, "delay_spread_ns: must be less"),
        ({"channel": {"model": "tdl-a30", "speed_m_s": -3}}, "speed_m_s: must be greater.*got -3"),
        ({"pilots": {"subcarriers": [3, 32]}}, "pilots.subcarriers: must lie on the grid.*got 32"),
        ({"pilots": {"symbols": [1]}}, "pilots.symbols: must lie on the grid"),
        ({"pilots": {"every": 4, "offset": 40}}, "pilots.offset: must put a pilot on the grid"),
        (
            {"test_channel": {"model": "tdl-a30", "antennas": 2}},
            "test_channel: must have the antennas",
        ),
    ],
)
def test_bad_studies_get_one_message_and_no_folder(change, cause, tmp_path):
    with pytest.raises(linklearn.InputError, match=cause):
        linklearn.run(TDL | change, tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (np.abs, "magnitudes, which lack the phase"),
        (lambda values: np.where(np.arange(32) == 5, np.nan, values), "must be finite"),
        (lambda values: values.reshape(600, 8, 4), "say what the axes"),
    ],
)
def test_bad_files_get_one_message_and_no_folder(spoil, cause, tmp_path, capture, cli):
    np.save(tmp_path / "h.npy", spoil(capture))
    status, _, error = cli("estimate", tmp_path / "h.npy", "--out", tmp_path / "out")
    assert (status, error.count("\n")) == (2, 1)
    assert cause in error
    assert not (tmp_path / "out").exists()


def test_the_training_file_cannot_be_the_test_channel(tmp_path, capture):
    np.save(tmp_path / "h.npy", capture)
    study = on_file(tmp_path / "h.npy")
    with pytest.raises(linklearn.InputError, match="must not be the training file"):
        linklearn.run(study | {"test_channel": study["channel"]})


def test_a_real_capture_needs_its_bulk_delay_removed(shared, nmse):
    keys = {"axes": ["sample", "subcarrier", "antenna"], "subcarriers": "subcarrier"}
    study = on_file(shared / "data/intel5300/intel5300.npz", ["ls", "ls-aligned"], **keys)
    result = linklearn.run(study | {"snr_db": 30})
    assert nmse(result, "ls") > -4
    assert nmse(result, "ls-aligned") < -18
