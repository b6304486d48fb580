import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from linklearn import InputError
from linklearn.control import baselines
from linklearn.control.problems import Harvesting, Power, Queues
from linklearn.core.options import parse
from linklearn.rl.learners import Run
from linklearn.rl.tuning import Tuning

QUEUES = Queues()
SHORT_QUEUES = Queues(buffer=3, drop_cost=10)


def value(problem, method):
    policy = method.fit(problem, problem.default_discount, 0).policy
    return problem.scores(policy, problem.default_discount, 0)[0].totals.item()


def test_one_user_learns_its_rates_in_one_visit_each():
    problem = Power(users=1, powers=(0.5, 1, 2))
    tuning = Tuning(steps=300, epsilon=1, step_size=1)
    run = Run(problem.world("q-learning", 0), "q-learning", 0, tuning, 0).advance()
    expected = [(0.2016, 0.3785, 0.6781), (0.5850, 1, 1.5850), (1.3219, 2, 2.8074)]
    np.testing.assert_allclose(run.q, expected, atol=5e-5)
    assert problem.best_actions.tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("problem", "method", "expected"),
    [
        (Power(), baselines.Optimal(), "2.8929"),
        (Power(), baselines.FullPower(), "2.5850"),
        (Power(users=8), baselines.Optimal(), "4.3691"),
        (Power(users=8), baselines.FullPower(), "3.2897"),
        (QUEUES, baselines.Optimal(), "11.944"),
        (QUEUES, baselines.MaxWeight(), "13.648"),
        (QUEUES, baselines.MaxRate(), "17.196"),
        (Harvesting(), baselines.Optimal(), "0.3466"),
        (Harvesting(), baselines.SpendAll(), "0.1730"),
    ],
)
def test_known_values(problem, method, expected):
    assert f"{value(problem, method):{problem.metric.spelling}}" == expected


def test_spending_a_tenth_in_fine_steps_is_the_unquantised_value():
    found = value(Harvesting(power_step=0.005), baselines.FixedFraction(fraction=0.1))
    assert found == pytest.approx(0.2902, abs=1e-4)


@given(
    st.integers(1, 3),
    st.lists(st.floats(0, 10), min_size=1, max_size=3, unique=True),
    st.lists(st.floats(0, 5), min_size=1, max_size=4, unique=True),
    st.floats(0, 2),
    st.floats(0, 1),
)
def test_the_power_shortcuts_agree_with_the_full_table(users, gains, powers, cross_gain, price):
    problem = Power(users=users, gains=gains, powers=powers, cross_gain=cross_gain, price=price)
    process, best = problem.process, problem.best_actions
    assert problem.mean_reward(best) == pytest.approx(process.rewards.max(axis=1).mean())
    assert problem.mean_reward(best) == pytest.approx(process.mean_reward(best))
    assert problem.mean_reward(None) == pytest.approx(process.rewards.mean())


@pytest.mark.parametrize("problem", [Power(), SHORT_QUEUES, QUEUES, Harvesting(power_step=1)])
def test_the_simulator_agrees_with_the_exact_mean(problem):
    world = problem.world("q-learning", 0.5)
    endless = type(world)(**vars(world) | {"max_steps": 10**9})
    run = Run(endless, "q-learning", 0.5, Tuning(steps=2_000_000, epsilon=1), 0).advance()
    assert run.position.reward / 2e6 == pytest.approx(problem.mean_reward(None), rel=0.01)


def test_gains_stay_as_often_as_asked():
    env = Power(stay=0.7).make_env()
    env.reset(seed=0)
    seen = np.array([env.step([0, 0, 0])[0] for _ in range(3000)])
    assert np.mean(seen[1:] == seen[:-1]) == pytest.approx(0.7, abs=0.02)


def test_proportional_fair_against_a_plain_simulation():
    generator, problem, slots = np.random.default_rng(0), SHORT_QUEUES, 40_000
    rates = np.transpose(
        [generator.choice(problem.rates, slots, p=p) for p in problem.rate_probabilities]
    )
    backlogs, throughputs, cost = np.zeros(2), np.ones(2), 0
    for rate, arrived in zip(rates, generator.poisson(problem.arrivals, (slots, 2)), strict=True):
        servable = np.minimum(backlogs, rate)
        served = servable * (np.arange(2) == np.argmax(servable / throughputs))
        throughputs += (served - throughputs) / 100
        wanting = backlogs - served + arrived
        cost += backlogs.sum() + 10 * np.maximum(wanting - 3, 0).sum()
        backlogs = np.minimum(wanting, 3)
    found = -baselines.ProportionalFair().simulate(problem, 0).mean()
    assert found == pytest.approx(cost / slots, rel=0.02)


@pytest.mark.parametrize("name", ["Power", "Queues", "Harvesting"])
def test_gymnasium_accepts_the_environment(name):
    env = gymnasium.make(f"linklearn/{name}-v0")
    with warnings.catch_warnings(action="error"):
        check_env(env.unwrapped)
    env.reset(seed=0)
    with pytest.raises(InputError, match="action: must be integers"):
        env.step(env.action_space.sample() + 1000)


def test_a_policy_earns_its_exact_mean_in_the_environment():
    problem = Harvesting(power_step=1)
    env, policy = problem.make_env().unwrapped, problem.optimal(0.99)
    observation, total = env.reset(seed=0)[0], 0
    for _ in range(10_000):
        observation, reward, *_ = env.step(policy([observation])[0])
        total += reward
    assert total / 10_000 == pytest.approx(problem.mean_reward(policy.chosen), rel=0.06)


@pytest.mark.parametrize(
    ("kind", "table", "message"),
    [
        (Power, {"gains": [1, -3]}, "gains: must be greater than or equal to 0, got -3"),
        (Power, {"powers": [-1]}, "powers: must be greater than or equal to 0, got -1"),
        (Power, {"users": 16}, "43,046,721 states"),
        (Queues, {"rate_probabilities": [[0.25] * 4, [0.2] * 4]}, "row 2 must sum to 1, got 0.8"),
        (Queues, {"arrivals": [1, 1, 1]}, "a row for each of the 3 arrivals"),
        (Queues, {"buffer": 1000}, "got 1,002,001 and"),
        (Harvesting, {"power_step": 0.3}, "whole number of steps"),
        (Harvesting, {"power_step": 1e-9}, "at most 2,000"),
    ],
)
def test_bad_problems_are_refused(kind, table, message):
    with pytest.raises(InputError, match=message):
        parse(kind, table)
