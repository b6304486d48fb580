"""The federated task from a study's tables to its report."""

import jax
import numpy as np
import pytest

import linklearn
from linklearn import InputError
from linklearn.channels import Grid, Tdl
from linklearn.core.seeds import derive_seed
from linklearn.estimation import LearnedLmmse, Lista, Lmmse
from linklearn.estimation.statistics import Statistics
from linklearn.estimation.trained import Objective
from linklearn.federated.client import client_seed
from linklearn.federated.evaluation import federation_of
from linklearn.federated.references import PooledLmmse
from linklearn.federated.trainer import packed
from linklearn.learning.training import train
from linklearn.study.file import read_study
from linklearn.study.packaged import packaged_path
from linklearn.study.plan import plan_study

TABLES = {
    "task": "federated",
    "snr_db": [0, 10],
    "rounds": 20,
    "local_steps": 10,
    "estimator": {"use": "mlp", "hidden": [16], "batch_size": 16, "learning_rate": 0.02},
    "clients": {
        "count": 4,
        "per_round": 2,
        "samples": [100, 400],
        "vary": {"delay_spread_ns": [30, 3000]},
    },
    "channel": {"model": "tdl-c"},
    "grid": {"subcarriers": 16},
    "pilots": {"every": 2},
    "samples": {"validation": 256, "test": 2000},
}


def federation(tables):
    task = read_study(tables).task
    return federation_of(task.setup, task.population(0), 0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("federated") / "result"


@pytest.fixture(scope="module")
def result(folder):
    methods = ["local", "local-lmmse", "pooled-lmmse", "fedavg", "scaffold", "light", "central"]
    light = {"light": {"use": "fedprox", "upload_bits": 8}}
    return linklearn.run(TABLES | {"methods": methods, "method": light}, folder)


def values(result, metric):
    return result.table[result.table["metric"] == metric].groupby("method")["value"].mean()


def test_a_cells_own_lmmse_wins_on_fixed_gaussian_channels(result):
    assert result.verdict.learning_pays is False
    assert "no learned method beats local-lmmse" in result.verdict.sentence
    assert values(result, "nmse_db").max() < -6  # untrained, it is 0 dB
    assert (values(result, "worst_nmse_db") > values(result, "nmse_db")).all()


def test_local_lmmse_reaches_the_error_of_theory(result):
    task, rows = result.study.task, result.curves
    population = task.population(derive_seed(0, 0))
    own = rows.query("method == 'local-lmmse' and axis == 'client' and snr_db == 10")["value"]
    for spread_ns, measured in zip(population.traits["delay_spread_ns"], own, strict=True):
        source = Tdl(model="tdl-c", delay_spread_ns=spread_ns).open(task.grid)
        lags = np.subtract.outer(range(16), range(16))
        by_lag = source.moments(np.arange(1), 0).subcarrier[0][np.abs(lags)]
        covariance = np.where(lags < 0, by_lag.conj(), by_lag)
        gain = covariance[:, ::2] @ np.linalg.inv(covariance[::2, ::2] + 0.1 * np.eye(8))
        theory = 10 * np.log10(1 - np.trace(gain @ covariance[::2]).real / 16)
        assert measured == pytest.approx(theory, abs=0.6)


def test_the_plan_gives_the_bytes_that_are_then_sent(result):
    for name, plan in plan_study(result.study).plans.items():
        for way in ("uplink", "downlink"):
            assert plan.counts[f"{way} bytes"] == values(result, f"{way}_bytes")[name]
    uplink = values(result, "uplink_bytes")
    assert uplink["fedavg"] == 20 * 2 * 4 * result.models["fedavg"].num_parameters
    assert uplink["local"] == uplink["local-lmmse"] == 0
    assert 3.9 < uplink["fedavg"] / uplink["light"] < 4


def test_the_folder_holds_figures_models_and_a_study_that_reads_back(result, folder):
    drawn = {path.stem for path in (folder / "figures").iterdir()}
    assert drawn == {"nmse", "rounds", "bytes", "clients", "drift"}
    assert read_study(folder / "study.toml").to_toml() == result.study.to_toml()
    model = linklearn.load(folder / "models" / "fedavg")
    channels = Tdl(model="tdl-c", delay_spread_ns=100).sample(100, Grid(subcarriers=16))
    assert np.mean(np.abs(model(model.pilots_of(channels), 0.01) - channels) ** 2) < 0.05


def test_one_client_with_full_participation_equals_plain_training():
    tables = TABLES | {"clients": {"count": 1}, "rounds": 4, "methods": ["fedavg"]}
    tables["channel"] = {"model": "tdl-c", "delay_spread_ns": 300}
    alone = federation(tables)
    federated = read_study(tables).methods["fedavg"].fit(alone).filters

    setup, filter = alone.setup, alone.setup.untrained({}, 0)
    objective = Objective.create(filter, setup.data(alone.train.channels), setup.snr_db, 16)
    options = {"steps": 40, "learning_rate": 0.02, "seed": client_seed(0, 0), "keep_best": False}
    plain = train(filter.weights, objective, lambda _: 0, **options).parameters
    assert np.abs(packed(plain) - packed(filter.weights)).max() > 0.1
    np.testing.assert_allclose(packed(federated.weights), packed(plain), atol=1e-4)


@pytest.mark.parametrize("antennas", [1, 130])
def test_pooled_covariances_give_the_lmmse_of_the_pooled_channels(antennas):
    channel = {"model": "tdl-c", "antennas": antennas}
    few = {
        "clients": TABLES["clients"] | {"samples": [30, 90]},
        "samples": {"validation": 8, "test": 8},
    }
    clients = federation(TABLES | few | {"channel": channel})
    fitted, direct = (
        PooledLmmse().fit(clients),
        Lmmse().fit(clients.training(clients.train.channels)),
    )
    errors = [clients.validation.errors(filter) for filter in (fitted.filters, direct)]
    np.testing.assert_allclose(*errors, rtol=5e-3)
    assert fitted.traffic.uplink_bytes == PooledLmmse().plan(clients.setup).counts["uplink bytes"]


@pytest.mark.parametrize("estimator", [Lista(layers=2), LearnedLmmse(stages=1)])
def test_summaries_hold_all_that_an_untrained_filter_needs(estimator):
    channel = {"model": "cdl-c", "array": [2, 3], "delay_spread_ns": 300}
    tables = {"estimator": estimator, "channel": channel, "clients": {"count": 1, "samples": 60}}
    clients = federation(TABLES | tables | {"samples": {"validation": 2, "test": 2}})
    setup = clients.setup
    training = setup.training({}, 0)
    training.statistics = Statistics.of(setup.data(clients.train.channels))
    filters = setup.untrained(clients.summaries[0], 0), estimator.untrained(training)
    for pair in zip(*map(jax.tree.leaves, filters), strict=True):
        np.testing.assert_allclose(*pair, atol=1e-3)


def test_clients_that_drop_out_are_counted_in_the_report():
    result = linklearn.run(
        TABLES | {"clients": TABLES["clients"] | {"dropout": 0.5}, "methods": ["fedavg"]}
    )
    lost = 40 * (1 - values(result, "uplink_bytes") / values(result, "downlink_bytes")).item()
    assert f"fedavg: {lost:.0f} of 40 updates were left out" in result.remarks[0]


def test_a_diverging_method_fails_and_the_study_goes_on():
    wild = {"methods": ["fedavg", "local-lmmse"], "method": {"fedavg": {"learning_rate": 1e30}}}
    result = linklearn.run(TABLES | wild)
    assert "NaN" in result.verdict.failed["fedavg"]
    assert list(result.sheets) == ["local-lmmse"]


@pytest.fixture
def recording(tmp_path):
    """Two cells' rows interleaved in one file, each marked by its amplitude."""
    cells = np.tile(["b", "a", "a"], 40)
    channels = np.exp(1j * np.arange(120 * 16).reshape(120, 16)) * (1 + (cells == "a"))[:, None]
    np.savez(tmp_path / "cells.npz", h=channels, cell=cells)
    np.savez(tmp_path / "silent.npz", h=channels * (cells == "a")[:, None], cell=cells)
    np.savez(tmp_path / "narrow.npz", h=channels[:, :8])
    return tmp_path


def test_groups_of_a_file_become_clients_that_split_their_own_rows(recording):
    channel = {"model": "file", "path": recording / "cells.npz", "group": "cell"}
    task = read_study({"task": "federated", "channel": channel}).task
    assert task.roster.names == ["b", "a"]
    assert task.roster.sizes.sum(axis=1).tolist() == [40, 80]
    assert len(np.unique(np.concatenate([each.rows for each in task.roster.members]))) == 120
    powers = [2 * np.mean(own**2) for own in task.population(0).test]
    np.testing.assert_allclose(powers, [1 / 3, 4 / 3], rtol=1e-5)


def test_bad_files_are_refused_by_name(recording):
    def refused(message, **tables):
        with pytest.raises(InputError, match=message):
            read_study({"task": "federated", **tables})

    silent = {"model": "file", "path": recording / "silent.npz"}
    refused("client b: is empty", channel=silent | {"group": "cell"})
    refused("say how the file divides", channel=silent)
    files = [recording / "cells.npz", recording / "narrow.npz"]
    refused(r"8 subcarriers .* in narrow\.npz", clients={"files": files})
    refused("no file twice", clients={"files": files[:1] * 2})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"per_round": 5}, "clients.per_round: must be at most the number of clients, 4, got 5"),
        ({"samples": [9, 0, 9, 9]}, "clients.samples: a client may not be empty"),
        ({"samples": [9, 9, 9]}, "each of the 4 clients, got 3 numbers"),
        ({"samples": 10**9}, "held in memory"),
        ({"count": 0}, "clients.count"),
        ({"vary": {"delay_spread_ns": 30, "sped_m_s": [0, 3]}}, "did you mean 'speed_m_s'"),
        ({"vary": {"delay_spread_ns": 30, "antennas": [1, 3]}}, "share one grid"),
        ({"vary": {"delay_spread_ns": 30, "speed_m_s": [-1, 3]}}, "clients.vary: speed_m_s"),
    ],
)
def test_bad_clients_get_a_clear_message(changes, message):
    with pytest.raises(InputError, match=message):
        read_study(TABLES | {"clients": TABLES["clients"] | changes})


@pytest.mark.parametrize("name", ["federated", "federated-cells"])
def test_packaged_studies_can_be_planned(cli, name):
    status, output, _ = cli("plan", packaged_path(name))
    assert status == 0
    assert "uplink bytes" in output
