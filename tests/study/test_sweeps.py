import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import linklearn
from linklearn.study.file import read_study
from linklearn.study.fingerprints import fingerprint

pytestmark = pytest.mark.usefixtures("no_drawing")

SWEEP = {"data.shift": [0, 1, 3], "method.net.hidden": [[8], [64, 8]]}


def count(fits):
    return Counter(name for name, *_ in fits())


def test_each_key_is_a_column_and_each_setting_equals_its_own_study(fits):
    result = linklearn.run({"task": "toy", "seeds": 2, "sweep": SWEEP}, "out")
    assert count(fits) == {"Fixed": 3 * 2, "Net": 6 * 2}
    table = pd.read_csv("out/results.csv")
    assert list(table)[:5] == ["method", "role", *SWEEP, "snr_db"]
    assert list(pd.read_csv("out/curves.csv"))[:5] == ["method", "role", *SWEEP, "metric"]
    assert len(table) == 6 * 2 * 2
    alone = linklearn.run({"task": "toy", "seeds": 2, "data": {"shift": 3}}).table
    part = result.table[(table["data.shift"] == 3) & (table["method.net.hidden"] == "[64, 8]")]
    pd.testing.assert_frame_equal(part[list(alone)].reset_index(drop=True), alone)
    assert len(result.verdict.comparisons) == 6 * 2


def test_models_are_kept_for_each_setting_that_matters():
    result = linklearn.run({"task": "toy", "sweep": {"method.net.loss": [0.2, 0.7]}}, "out")
    folders = sorted(path.parent.as_posix() for path in Path("out/models").rglob("model.json"))
    assert folders == ["out/models/fixed", "out/models/net/1_loss=0.2", "out/models/net/2_loss=0.7"]
    assert linklearn.load(folders[2])() == pytest.approx(0.7, abs=0.05)
    assert result.models["net at method.net.loss = 0.7"]() == linklearn.load(folders[2])()
    assert result.models["fixed"]() == 1


def test_the_report_plots_along_each_key():
    result = linklearn.run({"task": "toy", "snr_db": 0, "sweep": SWEEP | {"data.shift": [9, 1, 3]}})
    by_shift, by_size, own = result.figures
    assert [panel.x_log for panel in by_shift.panels] == [True, True]
    line = by_shift.panels[0].series[0]
    assert list(line.x) == [1, 3, 9]
    assert np.diff(line.y) == pytest.approx([2, 6])
    assert by_size.ticks == [(0, "[8]"), (1, "[64, 8]")]
    assert own.caption.startswith("At data.shift = 3, method.net.hidden = [64, 8].")


def test_a_staged_task_fits_once_for_keys_that_only_scoring_reads(fits):
    sweep = {"data.shift": [0, 1, 2], "data.samples": [100, 200]}
    staged = linklearn.run({"task": "staged", "seeds": 2, "sweep": sweep})
    assert count(fits) == {"Fixed": 2, "Net": 2 * 2}
    plain = linklearn.run({"task": "toy", "seeds": 2, "sweep": sweep})
    pd.testing.assert_frame_equal(staged.table, plain.table)


def test_sweeping_whole_tables_arrays_and_the_snr():
    sweep = {"data": [{"shift": 1}, {"name": "b"}], "snr_db": np.arange(2)}
    result = linklearn.run({"task": "toy", "methods": "fixed", "sweep": sweep}, "out")
    assert result.table[["data", "snr_db"]].to_numpy().tolist() == [
        *(["{shift = 1}", 0], ["{shift = 1}", 1], ["{name = b}", 0], ["{name = b}", 1])
    ]
    assert result.notes == [
        "It is a toy.",
        "At data = {shift = 1}: The data is plain.",
        "At data = {name = b}: The data is b.",
    ]
    assert linklearn.run("out/study.toml", "out").num_reused == 4


def test_a_swept_option_joins_the_methods_own_table():
    method = {"Net.v2": {"use": "net", "loss": 0.3}}
    study = read_study({"task": "toy", "method": method, "sweep": {"method.net.v2.hidden": [1, 2]}})
    swept = [case.methods["Net.v2"] for case in study.cases]
    assert [(each.loss, each.hidden) for each in swept] == [(0.3, (1,)), (0.3, (2,))]
    assert "hidden" not in tomllib.loads(study.to_toml())["method"]["Net.v2"]
    assert method == {"Net.v2": {"use": "net", "loss": 0.3}}


def test_a_setting_that_fails_or_is_skipped_is_named():
    faults = ["", "diverge", "input", "skip"]
    result = linklearn.run({"task": "toy", "sweep": {"method.net.fault": faults}})
    assert list(result.verdict.failed) == [f"net at method.net.fault = {f}" for f in faults[1:3]]
    assert list(result.verdict.skipped) == ["net at method.net.fault = skip"]
    assert result.verdict.learning_pays


def test_seeds_in_threads_give_the_same_numbers():
    tables = [
        linklearn.run({"task": "toy", "seeds": 20, "methods": name}).table.drop(columns="method")
        for name in ("net", "threaded")
    ]
    pd.testing.assert_frame_equal(*tables)


def test_curves_are_averaged_over_the_seeds():
    result = linklearn.run({"task": "toy", "seeds": 4, "methods": "net"})
    ends = [outcome.curves[0].values[-1] for outcome in result.sheets["net"].outcomes]
    last = result.curves.iloc[-1]
    assert (last["step"], last["value"]) == (2, pytest.approx(np.mean(ends)))
    assert last["high"] - last["value"] == pytest.approx(3.182446 * np.std(ends, ddof=1) / 2)


def test_an_unknown_object_never_has_the_same_fingerprint():
    assert fingerprint({"a": 1, "b": (2.0,)}, {}) == fingerprint({"b": [2], "a": 1.0}, {})
    assert fingerprint({"a": print}, {}) != fingerprint({"a": print}, {})


@pytest.mark.parametrize(
    ("study", "key", "values"),
    [
        (
            {"task": "estimation", "methods": "ls", "channel": {"model": "spatial", "antennas": 4}}
            | {"samples": {"train": 64, "validation": 64, "test": 64}},
            "channel.paths",
            [1, 2],
        ),
        (
            {"task": "sparse", "methods": "oracle", "samples": {"test": 50}}
            | {"problem": {"measurements": 10, "unknowns": 20}},
            "problem.density",
            [0.1, 0.2],
        ),
        ({"task": "modulation", "methods": "capacity"}, "points", [4, 16]),
        (
            {"task": "control", "methods": "optimal", "problem": {"model": "corridor"}},
            "problem.length",
            [2, 3],
        ),
        (
            {"task": "allocation", "methods": "full-power", "samples": {"test": 50}}
            | {"problem": {"model": "rayleigh"}},
            "problem.links",
            [2, 3],
        ),
    ],
    ids=lambda value: value["task"] if isinstance(value, dict) else "",
)
def test_every_task_sweeps_and_resumes(study, key, values):
    study = study | {"seeds": 2, "sweep": {key: values}}
    first = linklearn.run(study, "out")
    assert not first.verdict.failed
    assert list(first.table[key].unique()) == values
    again = linklearn.run("out/study.toml", "out")
    assert again.num_reused == again.num_jobs == 4
    pd.testing.assert_frame_equal(first.table, again.table)
