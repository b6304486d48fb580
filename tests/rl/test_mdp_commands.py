import csv
import subprocess
import sys

import numpy as np
import pytest

from linklearn import rl
from linklearn.rl.kernels.updates import RULES

MDP = """state,action,next_state,probability,reward
s1,a1,s1,0.8,5
s1,a1,s2,0.2,5
s1,a2,s1,0.8,1
s1,a2,s2,0.2,1
s2,a1,s2,0.8,2
s2,a1,s1,0.2,2
s2,a2,s2,0.8,8
s2,a2,s1,0.2,8
"""
LOG = "state,action,reward,next_state\n"


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(text):
        (tmp_path / "in.csv").write_text(text, encoding="utf-8")
        return "in.csv"

    return save


def written(path):
    with path.open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return header, {(state, action): float(value) for state, action, value in rows}


@pytest.mark.parametrize("text", [MDP, "My MDP\n\n" + MDP.replace(",", ";").replace(".", ",")])
def test_solve_prints_and_writes_q_and_the_policy(cli, saved, tmp_path, text):
    status, out, _ = cli("solve", saved(text), "--discount", 0.9, "--out=q.csv", "--policy=p.csv")
    assert status == 0
    assert "s2 a2 68.2609 62.2609 68.2609" in " ".join(out.split())
    header, q = written(tmp_path / "q.csv")
    assert header == ["state", "action", "q"]
    assert list(q.values()) == pytest.approx([61.7391, 57.7391, 62.2609, 68.2609], abs=5e-5)
    assert list(written(tmp_path / "p.csv")[1]) == [("s1", "a1"), ("s2", "a2")]


def test_solve_by_the_average_reward(cli, saved):
    assert "s1 a1 6.5000" in " ".join(cli("solve", saved(MDP), "--average")[1].split())


def test_ends_and_numbered_states(cli, saved, tmp_path):
    rows = "10,0,2.0,1,-1,\n2,0,,1,5,True\n2,1,7,1,3,False\n"
    file = saved("State,Action,Next State,Probability,Reward,Done\n" + rows)
    _, out, _ = cli("solve", file, "--discount", 1, "--out", "q.csv")
    assert "count as ends, worth 0: 7." in out
    assert written(tmp_path / "q.csv")[1] == {("2", "0"): 5, ("2", "1"): 3, ("10", "0"): 4}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (MDP.replace("s1,0.2,8", "s1,0.1,8"), [], "in.csv: state 's2', action 'a2': the prob"),
        (MDP.replace("s1,0.2,8", "S1,0.2,8"), [], "line 9, column next_state: 'S1' differs"),
        (MDP.replace("s2,a2,s1", "s2,A2,s1"), [], "line 9, column action: 'A2' differs"),
        (MDP.replace("s1,0.2,8", ",0.2,8"), [], "may be empty only where terminal"),
        (MDP.replace("0.2,8", "0.2,lots"), [], "line 9, column reward: must be a number"),
        (LOG + "a,b,1,a", [], "lacks probability"),
        (MDP, ["--discount", 1], "state 's1' has no way to end"),
        (MDP, ["--discount", 2], "discount: must be from 0 to 1, got 2"),
        (MDP, ["--tolerance", 0], "tolerance: must be above 0"),
        (MDP, ["--out", "in.csv", "--overwrite"], "must be different files"),
    ],
)
def test_bad_input_names_its_cause(cli, saved, text, options, message):
    status, out, error = cli("solve", saved(text), *options)
    assert (status, out) == (2, "")
    assert message in error


def test_an_existing_file_is_kept(cli, saved, tmp_path):
    (tmp_path / "q.csv").write_text("mine")
    assert cli("solve", saved(MDP), "--out", "q.csv")[0] == 2
    assert (tmp_path / "q.csv").read_text() == "mine"


@pytest.mark.parametrize(("rows", "expected"), [(1, [2.5]), (2, [3.75]), (3, [3.75, 1.0])])
def test_replaying_a_log_once(cli, saved, tmp_path, rows, expected):
    lines = ["s1,a1,5,s1", "s1,a1,5,s2", "s2,a1,2,s2"][:rows]
    options = "--discount", 0.9, "--step-size", 0.5, "--passes", 1, "--out", "q.csv"
    assert cli("learn", saved(LOG + "\n".join(lines)), *options)[0] == 0
    assert list(written(tmp_path / "q.csv")[1].values()) == expected


def test_untried_pairs_are_named_and_never_chosen(cli, saved, tmp_path):
    file = saved(LOG + "a,stay,-1,a\nb,go,-2,a\n")
    _, out, _ = cli("learn", file, "--discount", 0.5, "--out", "q.csv")
    assert "(a, go), (b, stay)" in out
    assert written(tmp_path / "q.csv")[1] == pytest.approx({("a", "stay"): -2, ("b", "go"): -3})


@pytest.mark.parametrize("rule", RULES)
def test_endless_replay_settles_where_it_should(saved, rule):
    generator = np.random.default_rng(0)
    states, actions = generator.integers(3, size=2001), generator.integers(2, size=2000)
    rows = zip(states, actions, states[:-1] * actions, states[1:], strict=False)
    log = rl.read_log(saved(LOG + "\n".join(",".join(map(str, row)) for row in rows)))
    expected, mdp = log.learn(0.5).pair_values, log.mdp
    if "sarsa" in rule:  # it values the random policy that made the log
        values = rl.evaluate(mdp, np.full((3, 2), 0.5), 0.5)
        expected = mdp.rewards + 0.5 * mdp.transitions @ np.r_[values, 0]
    found = log.replay(rule, 0.5, passes=200, epsilon=1).pair_values
    np.testing.assert_allclose(found, expected, atol=0.03)


def test_explain_shows_the_steps_and_draws_them(cli, tmp_path):
    options = "--rule", "double-q", "--reward", 0, "--next", "1.3,-1.1", "--other", "-0.4,0"
    status, out, _ = cli("explain", *options, "--out", tmp_path / "update.png")
    assert status == 0
    assert "0 + 0.9 × (-0.4) = -0.36" in out
    assert (tmp_path / "update.png").read_bytes().startswith(b"\x89PNG")
    assert "terminal: nothing follows" in cli("explain", "--terminal")[1]


def test_the_quick_commands_do_without_heavy_imports(saved):
    script = (
        "import sys; from linklearn.cli.app import app\n"
        f"for args in [['explain'], ['solve', {saved(MDP)!r}]]: app(args, standalone_mode=False)\n"
        "sys.exit(' '.join({'jax', 'pandas', 'matplotlib', 'gymnasium'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
