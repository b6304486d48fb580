import numpy as np
import pandas as pd
import pytest

import linklearn
from linklearn import InputError
from linklearn.study.file import read_study
from linklearn.study.packaged import packaged_path
from linklearn.study.plan import plan_study

PER_USER = {"use": "q-learning", "tables": "per-user"}


def study(problem, *methods, **keys):
    return {"task": "control", "problem": problem, "methods": methods or None, **keys}


def values(result, metric):
    return result.table.query("metric == @metric").set_index("method")["value"]


def test_power_control_from_study_to_saved_models(tmp_path):
    result = linklearn.run(packaged_path("power"), tmp_path / "out")
    rates = values(result, "mean_reward")
    assert min(rates["joint"], rates["per-user"]) >= 0.995 * 2.8929
    assert rates["selfish"] == pytest.approx(2.5850, abs=1e-4)
    assert "all settle at full power" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert not result.verdict.faults

    for name, columns, rows in [("joint", [], 1728), ("per-user", ["table"], 324)]:
        model = linklearn.load(tmp_path / "out/models" / name)
        assert model([[2, 0, 0], [0, 2, 2]]).tolist() == [[3, 0, 0], [0, 3, 3]]
        model.write_csv(tmp_path / f"{name}.csv")
        table = pd.read_csv(tmp_path / f"{name}.csv")
        assert (list(table), len(table)) == ([*columns, "state", "action", "q"], rows)
    joint = pd.read_csv(tmp_path / "joint.csv", index_col=["state", "action"])
    assert joint.loc["2 0 0", "3 0 0"].item() == pytest.approx(np.log2(7))
    again = read_study(tmp_path / "out/study.toml")
    assert again.methods == result.study.methods


def test_eight_users_learn_apart():
    tuned = {"apart": PER_USER | {"steps": 10_000_000}}
    result = linklearn.run(study({"model": "power", "users": 8}, "apart", method=tuned))
    assert values(result, "mean_reward")["apart"] >= 0.95 * 4.3691


@pytest.mark.parametrize(("model", "most"), [("queues", 2), ("harvesting", 1)])
def test_q_learning_comes_near_the_optimum(model, most):
    result = linklearn.run(study({"model": model}))
    assert 0 <= values(result, "gap_percent")["q-learning"] <= most
    assert result.verdict.learning_pays
    assert {figure.name for figure in result.figures} == {"learning", "policy", "cost"}


@pytest.mark.parametrize(
    ("problem", "joint", "apart"),
    [({"users": 3}, 1728, 324), ({"users": 8, "gains": [1]}, 1_769_472 // 27, 864 // 27)],
)
def test_the_plan_gives_both_table_sizes(problem, joint, apart):
    plan = plan_study(read_study(study({"model": "power", **problem}, "q-learning")))
    assert plan.plans["q-learning"].counts == {"joint table": joint, "per-user tables": apart}


def test_an_episodic_study_has_curves_and_a_map(tmp_path):
    result = linklearn.run(packaged_path("corridor"), tmp_path / "out")
    returns = values(result, "return")
    assert returns["q-learning"] == pytest.approx(returns["optimal"])
    assert returns["optimal"] == pytest.approx(10 * 0.9**5 - sum(0.9 ** np.arange(5)))
    distance = result.curves.query("method == 'q-learning' and metric == 'distance_to_q_star'")
    assert distance["value"].iloc[-1] < distance["value"].iloc[0] / 3
    drawn = {path.stem for path in (tmp_path / "out/figures").glob("*.png")}
    assert drawn == {"learning", "while-learning", "values", "policy"}


def test_a_policy_that_never_ends_is_cut_off():
    tuned = {"sarsa": {"episodes": 1}}
    cliff = {"model": "gymnasium", "id": "CliffWalking-v1"}
    result = linklearn.run(study(cliff, "sarsa", "optimal", discount=1, method=tuned))
    assert values(result, "return").to_dict() == pytest.approx({"sarsa": -1000, "optimal": -13})


def test_a_users_mdp_keeps_its_names(tmp_path):
    rows = "state,action,next_state,probability,reward\nlow,wait,high,1,0\nlow,send,low,1,1\n"
    (tmp_path / "mdp.csv").write_text(rows + "high,send,low,1,5")
    tuned = {"q-learning": {"steps": 10_000}}
    problem = {"model": "file", "path": tmp_path / "mdp.csv"}
    result = linklearn.run(study(problem, "q-learning", "dqn", discount=0.9, method=tuned))
    assert result.models["q-learning"](["low", "high"]).tolist() == ["wait", "send"]
    assert "vector observations" in result.verdict.skipped["dqn"]


def test_an_environment_without_a_table_is_sampled(tmp_path):
    problem = {"model": "gymnasium", "id": "CartPole-v1", "test_episodes": 20}
    tuned = {"dqn": {"steps": 3000, "check_episodes": 1}}
    methods = "random", "sarsa", "dqn", "max-rate", "optimal"
    result = linklearn.run(study(problem, *methods, method=tuned), tmp_path / "out")
    assert set(result.verdict.skipped) == {"sarsa", "max-rate", "optimal"}
    assert 15 < values(result, "total_reward")["random"] < 35
    observations = np.random.default_rng(0).normal(size=(50, 4))
    loaded = linklearn.load(tmp_path / "out/models/dqn")
    assert np.array_equal(
        loaded(observations), result.models["dqn"].network(observations).argmax(1)
    )


@pytest.mark.parametrize("name", ["cliff", "bias", "taxi", "queues", "harvesting"])
def test_packaged_studies_skip_nothing(name):
    assert not plan_study(read_study(packaged_path(name))).skipped


@pytest.mark.parametrize("name", ["taxi", "power", "queues", "harvesting"])
def test_reference_studies_skip_nothing(shared, name):
    assert not plan_study(read_study(shared / "studies" / f"{name}.toml")).skipped


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (study({"model": "power", "users": 8}), r"429,981,696 entries.* GB.*per-user.*209,952"),
        (study({"model": "queues"}, discount=1), "must be below 1, since queues never ends"),
        (study({"model": "queues"}, "a", method={"a": PER_USER}), "for the power problem"),
        (study({"model": "power"}, method={"sarsa": {"reward": "own"}}), "needs tables"),
        (study({"model": "gymnasium", "id": "Taxy-v4"}), "Did you mean"),
        (study({"model": "gymnasium", "id": "os:Taxi-v4"}), "runs no code"),
        (study({"model": "gymnasium", "id": "Pendulum-v1"}), "actions must be discrete"),
        (study({"model": "gymnasium", "id": "Taxi-v4", "options": {"a": 1}}), "problem.options"),
    ],
)
def test_bad_studies_are_refused_before_any_work(tables, message):
    with pytest.raises(InputError, match=message):
        plan_study(read_study(tables))
