from itertools import product

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse

from linklearn import InputError, rl
from linklearn.rl.solvers import METHODS

each_method = pytest.mark.parametrize("method", METHODS)
seeds = st.integers(0, 10**6)


def listed(*outcomes):
    """From (state, action, next state, probability, reward, terminal)."""
    return rl.Mdp.from_transitions(*zip(*outcomes, strict=True))


def random_arrays(seed, states=5, actions=3):
    """Sparse rows and whole rewards, which make for ties, cycles and several closed classes."""
    generator = np.random.default_rng(seed)
    weights = generator.random((states, actions, states)) < 0.12
    weights = weights + np.eye(states)[generator.integers(states, size=(states, actions))]
    rewards = generator.integers(-2, 3, (states, actions)).astype(float)
    return weights / weights.sum(axis=-1, keepdims=True), rewards


def programmed_q(transitions, rewards, discount):
    """Q* by linear programming."""
    count = len(rewards)
    rows = (discount * transitions - np.eye(count)[:, None]).reshape(-1, count)
    values = optimize.linprog(np.ones(count), rows, -rewards.ravel(), bounds=(None, None)).x
    return rewards + discount * transitions @ values


@each_method
def test_two_state_mdp(method):
    mdp = rl.Mdp.from_arrays([[[0.8, 0.2]] * 2, [[0.2, 0.8]] * 2], [[5, 1], [2, 8]])
    solution = rl.solve(mdp, 0.9, method=method)
    np.testing.assert_allclose(solution.q, [[61.7391, 57.7391], [62.2609, 68.2609]], atol=5e-5)
    assert solution.policy.tolist() == [0, 1]


@each_method
@pytest.mark.parametrize(
    ("name", "options", "value"),
    [("Taxi-v4", {}, 6.3275), ("FrozenLake-v1", {"map_name": "8x8"}, 0.4146)],
)
def test_gymnasium_start_values(method, name, options, value):
    mdp = rl.exposed_mdp(gymnasium.make(name, **options))
    assert mdp.start @ rl.solve(mdp, method=method).values == pytest.approx(value, abs=5e-5)


@each_method
@given(seeds, st.sampled_from([0, 0.5, 0.95, 0.9999]), st.sampled_from([1e-1, 1e-5]))
def test_values_meet_the_tolerance(method, seed, discount, tolerance):
    arrays = random_arrays(seed)
    solution = rl.solve(rl.Mdp.from_arrays(*arrays), discount, method=method, tolerance=tolerance)
    assert np.abs(solution.q - programmed_q(*arrays, discount)).max() <= tolerance


@each_method
@given(seeds, st.sampled_from([0.9, 1]))
def test_episodes_that_end(method, seed, discount):
    transitions, rewards = random_arrays(seed)
    outcomes = [(*at, 0.8 * p, rewards[at[:2]], False) for at, p in np.ndenumerate(transitions)]
    outcomes += [(*pair, 0, 0.2, reward, True) for pair, reward in np.ndenumerate(rewards)]
    solution = rl.solve(listed(*outcomes), discount, method=method)
    expected = programmed_q(transitions, rewards, 0.8 * discount)
    np.testing.assert_allclose(solution.q, expected, atol=1e-6, rtol=0)


@each_method
@given(seeds)
def test_the_gain_is_the_best_of_all_policies(method, seed):
    transitions, rewards = random_arrays(seed, 4, 2)

    def gains(policy):
        chain = (np.eye(4) + transitions[range(4), policy]) / 2
        return np.linalg.matrix_power(chain, 2**16) @ rewards[range(4), policy]

    mdp = rl.Mdp.from_arrays(transitions, rewards)
    solution = rl.solve_average(mdp, method=method)
    best = np.max([gains(policy) for policy in product(range(2), repeat=4)], axis=0)
    for found in (
        solution.gains,
        gains(solution.policy),
        rl.evaluate_average(mdp, solution.policy),
    ):
        np.testing.assert_allclose(found, best, atol=1e-8)


@given(seeds)
def test_evaluating_a_random_policy(seed):
    transitions, rewards = random_arrays(seed)
    policy = np.random.default_rng(seed).dirichlet(np.ones(3), 5)
    chain = np.einsum("sa,sat->st", policy, transitions)
    expected = np.linalg.solve(np.eye(5) - 0.9 * chain, (policy * rewards).sum(axis=1))
    found = rl.evaluate(rl.Mdp.from_arrays(transitions, rewards), policy, 0.9)
    np.testing.assert_allclose(found, expected, atol=1e-10)


def test_a_large_mdp_is_split_over_threads_and_stays_sparse():
    generator, count = np.random.default_rng(0), 40_000
    rows = np.repeat(np.arange(4 * count), 8)
    columns = generator.integers(count, size=len(rows))
    matrix = sparse.csr_array((np.full(len(rows), 1 / 8), (rows, columns)))
    rewards = generator.random((count, 4))
    solution = rl.solve(rl.Mdp.from_arrays(matrix, rewards), 0.9, tolerance=1e-8)
    backed_up = rewards + 0.9 * (matrix @ solution.values).reshape(count, 4)
    np.testing.assert_allclose(solution.q, backed_up, atol=2e-8, rtol=0)


@each_method
def test_without_a_discount_ties_never_leave_a_policy_that_idles(method):
    mdp = rl.exposed_mdp(gymnasium.make("FrozenLake-v1", map_name="8x8"))
    solution = rl.solve(mdp, 1, method=method)
    np.testing.assert_allclose(rl.evaluate(mdp, solution.policy, 1), solution.values, atol=1e-9)
    assert solution.values[0] == pytest.approx(1)


@each_method
def test_a_goal_that_leads_only_to_itself_is_an_end(method):
    mdp = listed((0, 0, 0, 1, -1, False), (0, 1, 1, 1, -5, False), (1, 0, 1, 1, 0, False))
    assert rl.solve(mdp, 1, method=method).values.tolist() == [-5, 0]
    assert rl.evaluate(mdp, [0, 0], 1).tolist() == [-np.inf, 0]


@each_method
def test_undiscounted_values_that_do_not_exist_are_refused(method):
    with pytest.raises(InputError, match="state 1 has no way to end"):
        rl.solve(listed((0, 0, 0, 1, 1, True), (1, 0, 1, 1, -1, False)), 1, method=method)
    with pytest.raises(InputError, match="earned for ever"):
        rl.solve(listed((0, 0, 0, 1, 1, True), (0, 1, 0, 1, 1, False)), 1, method=method)


@pytest.mark.parametrize("third", [np.float32(1 / 3), 0.333])
def test_rounded_probabilities_are_rescaled(third):
    mdp = listed(*[(0, 0, 0, third, reward, False) for reward in (1, 2, 3)])
    assert rl.solve(mdp, 0.99).values == pytest.approx([200])


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        ([(0, 0, 0, 1, 0, False), (0, 1, 0, 0.9, 0, False)], "state 0, action 1: .* got 0.9"),
        ([(0, 0, 0, 1.5, 0, False), (0, 0, 0, -0.5, 0, False)], "must not be negative"),
        ([(0, 0, 0, 1, np.nan, False)], "a reward must be within"),
        ([(0, 0, 10**12, 1, 0, False)], "40 TB"),
    ],
)
def test_bad_transitions_are_refused(outcomes, message):
    with pytest.raises(InputError, match=message):
        listed(*outcomes)


def test_forbidden_actions():
    mdp = rl.Mdp.from_arrays(np.ones((1, 2, 1)), [[-np.inf, -1]])
    assert rl.solve(mdp, 0.5).q.tolist() == [[-np.inf, -2]]
    with pytest.raises(InputError, match="that state 0 allows"):
        rl.evaluate(mdp, [0])
