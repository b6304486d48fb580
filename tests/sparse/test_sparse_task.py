"""Sparse studies as a user runs them."""

import numpy as np
import pytest

import linklearn
from linklearn.core.errors import InputError
from linklearn.learning.files import save_model
from linklearn.study.file import read_study
from linklearn.study.plan import plan_study

SMALL = {"measurements": 25, "unknowns": 50, "density": 0.1}


def nmse(result):
    return result.table.query("metric == 'nmse_db'").set_index("method")["value"]


@pytest.fixture(scope="module")
def scarce(tmp_path_factory):
    """The result of a study with 300 training signals, and its folder."""
    out = tmp_path_factory.mktemp("sparse") / "result"
    study = {
        "task": "sparse",
        "layers": 10,
        "methods": ["ista", "ista-30", "omp", "lista", "alista", "oracle"],
        "problem": SMALL,
        "samples": {"train": 300, "validation": 128, "test": 1024},
        "method": {
            "ista-30": {"use": "ista", "layers": 30},
            "lista": {"learn": "thresholds", "steps": 200},
            "alista": {"steps": 200},
        },
    }
    return linklearn.run(study, out), out


def test_a_few_learned_parameters_beat_tuned_ista(scarce):
    result, _ = scarce
    found = nmse(result)
    assert found["lista"] < found["ista"] - 0.2
    assert found["oracle"] < found["alista"] < found["ista-30"] - 3
    assert [result.models[name].num_parameters for name in ("lista", "alista")] == [10, 20]


def test_lista_starts_as_the_tuned_ista(scarce):
    result, _ = scarce
    start = result.curves.query("method == 'lista' and axis == 'step'")["value"].iloc[0]
    [score] = result.sheets["ista"].outcomes[0].validation
    assert start == pytest.approx(10 * np.log10(score.totals.sum() / score.weights.sum()), abs=1e-3)


def test_the_curves_by_layer_end_at_the_table(scarce):
    result, out = scarce
    ends = result.curves.query("axis == 'layer'").groupby("method")["value"].last()
    np.testing.assert_allclose(ends, nmse(result)[ends.index], atol=1e-3)
    assert len(ends) == 5
    drawn = {path.stem for path in (out / "figures").glob("*.png")}
    assert drawn >= {"nmse-by-layer", "thresholds", "layers-needed", "cost"}


@pytest.mark.parametrize("name", ["omp", "lista", "alista"])
def test_a_saved_model_is_the_one_that_was_scored(scarce, name):
    result, out = scarce
    model = linklearn.load(out / "models" / name)
    measured = np.eye(50)[:3] @ model.matrix.T * [[1], [-2], [0]]
    np.testing.assert_allclose(model(measured), result.models[name](measured), atol=1e-6)
    assert model(measured)[:2].argmax(axis=1)[0] == 0
    assert not model(measured)[2].any()
    assert model(measured[:0]).shape == (0, 50)


@pytest.mark.parametrize(
    ("measured", "message"),
    [
        (np.ones((2, 24)), r"shape \(samples, 25\).*got \(2, 24\)"),
        (np.ones((2, 25), complex), "must be real numbers"),
        (np.where(np.arange(50).reshape(2, 25) == 28, np.nan, 1), r"nan at index \[1, 3\]"),
    ],
)
def test_a_model_refuses_bad_measurements(scarce, measured, message):
    with pytest.raises(InputError, match=message):
        scarce[0].models["omp"](measured)


def own_study(folder, matrix, signals, methods=("omp",), **keys):
    path = folder / "own.npz"
    np.savez(path, A=matrix, x=signals, run=np.arange(len(signals)) % 4)
    files = {"path": path, "variable": "A", "signals": path, "signals_variable": "x"}
    return {"task": "sparse", "layers": 6, "methods": list(methods), "problem": files | keys}


@pytest.fixture
def own():
    """A matrix with uneven columns, and signals whose entries are 0 or ±1."""
    generator = np.random.default_rng(0)
    matrix = generator.normal(size=(20, 40)) * generator.uniform(0.7, 1.3, 40)
    return matrix, generator.choice([0, 1, -1], (640, 40), p=[0.8, 0.1, 0.1])


def test_results_do_not_depend_on_the_units(tmp_path, own):
    (matrix, signals), methods = own, ("fista", "omp", "vamp", "oracle")
    plain = linklearn.run(own_study(tmp_path, matrix, signals, methods))
    scaled = linklearn.run(own_study(tmp_path, 1e5 * matrix, 1e-12 * signals, methods))
    np.testing.assert_allclose(nmse(scaled), nmse(plain), atol=0.05)
    measured = signals[:4] @ matrix.T
    found = scaled.models["fista"](1e-7 * measured)
    np.testing.assert_allclose(1e12 * found, plain.models["fista"](measured), atol=1e-3)


def test_learned_vamp_learns_a_prior_that_vamp_is_not_told(tmp_path, own):
    study = own_study(tmp_path, *own, ("vamp", "learned-vamp"))
    result = linklearn.run(study | {"method": {"learned-vamp": {"steps": 200}}})
    save_model(result.models["learned-vamp"], tmp_path / "model", "sparse")
    assert nmse(result)["learned-vamp"] < nmse(result)["vamp"] - 1
    measured = own[1][:4] @ own[0].T
    found = linklearn.load(tmp_path / "model")(measured)
    np.testing.assert_allclose(found, result.models["learned-vamp"](measured), atol=1e-6)


def test_few_groups_are_each_tested_once(tmp_path, own):
    [score] = (
        linklearn.run(own_study(tmp_path, *own, group="run")).sheets["omp"].outcomes[0].test[:1]
    )
    assert len(score.weights) == 4
    assert score.weights.sum() == pytest.approx(np.sum(own[1] ** 2), 1e-5)


def test_a_baseline_is_tuned_for_each_snr():
    study = {
        "task": "sparse",
        "snr_db": [10, 40],
        "methods": "omp",
        "problem": {"model": "fourier"},
    }
    study["problem"] |= SMALL
    model = linklearn.run(study | {"samples": {"validation": 128, "test": 128}}).models["omp"]
    assert model.solver(12).floor > 10 * model.solver().floor
    assert np.iscomplexobj(model(np.ones((1, 25))))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a, x: (a * (np.arange(40) != 7), x), "no zero column.*first is column 7"),
        (lambda a, x: (a, x[:, :39]), r"40 columns, got the shape \(640, 39\)"),
        (lambda a, x: (a, x.T), "transpose it"),
        (lambda a, x: (a[0], x), "A must be a matrix"),
        (lambda a, x: (np.where(a > 2, np.nan, a), x), "A must be finite"),
        (lambda a, x: (a, np.where(x > 0, np.nan, x)), "x must be finite"),
        (lambda a, x: (a, 0 * x), "must not all be zero"),
    ],
)
def test_bad_files_are_refused_by_name(tmp_path, own, spoil, message):
    with pytest.raises(InputError, match=f"own.npz.*{message}"):
        read_study(own_study(tmp_path, *spoil(*own)))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"problem": {"density": 0}}, "problem.density: must be greater than 0"),
        ({"problem": {"density": 1e-7}}, "must hold 20 non-zero entries"),
        ({"problem": {"unknowns": 10**6}}, "problem.unknowns"),
        ({"problem": {"model": "fourier", "measurements": 501}}, "at most the 500 unknowns"),
        ({"problem": {"group": "run"}}, "problem.group: needs a file"),
        ({"samples": {"train": 10**8}}, "samples.train: the signals may take 2 GB"),
        ({"problem": {"unknowns": 8000}, "method": {"lista": {"learn": "all"}}}, "may take 8 GB"),
    ],
)
def test_bad_options_are_refused_before_any_work(keys, message):
    with pytest.raises(InputError, match=message):
        plan_study(read_study({"task": "sparse", **keys}))


def test_the_plan_counts_parameters():
    study = {
        "task": "sparse",
        "layers": 10,
        "problem": SMALL,
        "method": {"lista": {"learn": "all"}},
    }
    plans = plan_study(read_study(study)).plans
    assert [plans[name].parameters for name in ("lista", "alista", "learned-vamp")] == [
        37510,
        20,
        56,
    ]


def test_the_reference_study_reads_as_it_stands(shared):
    study = read_study(shared / "studies/sparse.toml")
    assert plan_study(study).plans["lista"].parameters == 250 * 500 + 500 * 500 + 16
