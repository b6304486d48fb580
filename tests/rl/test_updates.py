import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linklearn import InputError, rl
from linklearn.rl.kernels.random import new_stream
from linklearn.rl.kernels.table import QTable, choose, write
from linklearn.rl.walkthrough import corridor_episodes


@pytest.mark.parametrize(
    ("case", "old", "reward", "discount", "ahead", "step_size", "expected"),
    [
        ("terminal", 0.5, 10, 0.3, [], 0.1, (10, 9.5, 1.45)),
        ("zero reward", 2, 0, 0.9, [6], 0.1, (5.4, 3.4, 2.34)),
        ("negative reward", 0, -5, 0.9, [0], 0.5, (-5, -5, -2.5)),
        ("myopic", 1, 3, 0, [8], 0.1, (3, 2, 1.2)),
        ("undiscounted", 1, 3, 1, [8], 0.1, (11, 10, 2)),
        ("tie", 4, 2, 0.5, [6, 6, 3, 1], 1, (5, 1, 5)),
        ("full replacement", 4, 2, 0.5, [6, 6, 3, 1], 1, (5, 1, 5)),
        ("off-policy", 2, -1, 0.9, [1, 6], 0.1, (4.4, 2.4, 2.24)),
        ("off-policy", 3.5, 4, 0.95, [7], 0.2, (10.65, 7.15, 4.93)),
    ],
)
def test_known_updates(case, old, reward, discount, ahead, step_size, expected):
    update = rl.explain(old, reward, ahead, discount=discount, step_size=step_size)
    assert (update.target, update.error, update.new) == pytest.approx(expected)
    assert case in update.cases


def test_double_q_evaluates_with_the_other_table():
    assert rl.explain(0, 0, [1.3, -1.1]).target == pytest.approx(1.17)
    update = rl.explain(0, 0, [1.3, -1.1], rule="double-q", other_values=[-0.4, 5])
    assert (update.selected, update.target) == (0, pytest.approx(-0.36))


def test_on_policy_targets():
    sarsa = rl.explain(0, 1, [6, 2], discount=0.5, rule="sarsa", next_action=1)
    assert sarsa.target == 2
    assert "exploring" in sarsa.cases
    expected = rl.explain(0, 1, [6, 2], discount=0.5, rule="expected-sarsa", epsilon=0.5)
    assert expected.target == 1 + 0.5 * (0.75 * 6 + 0.25 * 2)


def test_values_spread_back_along_the_corridor():
    expected = [(0, 0, 0), (-1, -1, 10), (-1.9, 8, 10), (6.2, 8, 10), (6.2, 8, 10)]
    np.testing.assert_allclose(corridor_episodes(0.9, 1.0)[:5], expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step_size": 0}, "step_size: must be above 0"),
        ({"discount": 1.5}, "discount: must be from 0 to 1, got 1.5"),
        ({"epsilon": float("nan")}, "epsilon"),
        ({"rule": "sarsa"}, "needs the one that is taken"),
        ({"rule": "sarsa", "next_action": 2}, "from 0 to 1, got 2"),
        ({"rule": "double-q"}, "one for each of the 2"),
        ({"rule": "sarsaa"}, "did you mean 'sarsa'"),
    ],
)
def test_bad_numbers_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        rl.explain(0, 0, [1, 2], **options)


@given(st.lists(st.tuples(st.sampled_from([0, 1, 3, 4]), st.integers(-2, 2)), max_size=40))
def test_the_table_always_knows_its_best_actions(writes):
    table = QTable.create(np.array([[True, True, False, True, True]]), 1, 0.0)
    for action, value in writes:
        write(table, 0, 0, action, float(value))
        row = table.q()[0]
        assert table.best[0, 0] == row.max()
        leaders = table.leaders[0, 0, : table.num_leaders[0, 0]]
        assert leaders.tolist() == np.flatnonzero(row == row.max()).tolist()


def test_ties_are_broken_at_random_and_exploring_keeps_to_the_mask():
    table = QTable.create(np.array([[True, True, True, False]]), 1, np.array([1.0, 1, 0, 9]))
    stream = new_stream(0)
    shares = np.bincount([choose(table, 0, 0.3, stream) for _ in range(10_000)], minlength=4) / 1e4
    np.testing.assert_allclose(shares, [0.45, 0.45, 0.1, 0], atol=0.015)
    assert shares[3] == 0
