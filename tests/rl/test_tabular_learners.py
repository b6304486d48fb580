import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from linklearn import InputError, rl
from linklearn.rl.kernels.updates import RULES
from linklearn.rl.learners import Run, World
from linklearn.rl.textbook import maximisation_bias
from linklearn.rl.tuning import Tuning

each_rule = pytest.mark.parametrize("rule", RULES)
TWO_STATES = rl.Mdp.from_arrays([[[0.8, 0.2]] * 2, [[0.2, 0.8]] * 2], [[5, 1], [2, 8]])


class Loop(gymnasium.Env):
    """One state, numbered 5. Action −1 earns 1, and action 0 would earn 100 but is masked."""

    observation_space, action_space = spaces.Discrete(1, start=5), spaces.Discrete(2, start=-1)

    def __init__(self, terminates):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        return 5, {"action_mask": np.array([1, 0], np.int8)}

    def step(self, action):
        assert action == -1
        return 5, 1.0, self.terminates, not self.terminates, self.reset()[1]


@each_rule
@pytest.mark.parametrize(("terminates", "value"), [(True, 1), (False, 2)])
def test_truncation_keeps_the_future_and_masks_hold_in_the_target(rule, terminates, value):
    run = rl.learn(Loop(terminates), rule, discount=0.5, steps=400, step_size=0.5, initial_value=50)
    assert run.q.tolist() == [[pytest.approx(value), -np.inf]]
    assert run.policy([5, 5]).tolist() == [-1, -1]


def test_the_compiled_loop_keeps_the_future_when_it_cuts_an_episode_short():
    mdp = rl.Mdp.from_arrays([[[1]]], [[1]], max_steps=1)
    run = rl.learn(mdp, discount=0.5, episodes=100, step_size=1)
    assert (run.q.item(), run.position.steps) == (pytest.approx(2), 100)


def test_a_table_with_shifted_numbers_runs_compiled():
    class Shifted(gymnasium.Env):
        observation_space, action_space = spaces.Discrete(2, start=3), spaces.Discrete(2, start=1)

        def __init__(self):
            self.P = {
                3: {1: [(1, 3, 0, True)], 2: [(1, 4, 0, False)]},
                4: {1: [(1, 3, 7, True)]},
            }

        def reset(self, *, seed=None, options=None):
            return 3, {}

    run = rl.learn(Shifted(), discount=1, steps=10_000)
    assert run.policy([3, 4]).tolist() == [2, 1]
    assert run.q[0, 1] == pytest.approx(7)


def test_a_table_is_not_trusted_under_a_wrapper_that_changes_rewards():
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    doubled = gymnasium.wrappers.TransformReward(env, lambda reward: 2 * reward)
    assert rl.exposed_mdp(doubled) is None
    run = rl.learn(doubled, discount=0.9, steps=8000, step_size=1)
    assert run.q[0].max() == pytest.approx(2 * 0.9**5)


def test_tuples_of_discrete_observations():
    policy = rl.learn(gymnasium.make("Blackjack-v1"), steps=6000).policy
    assert policy([(20, 10, 0), (19, 10, 0)]).tolist() == [0, 0]
    with pytest.raises(InputError, match="observations: must be integers from 0 to 31"):
        policy([(40, 10, 0)])


@each_rule
def test_every_rule_approaches_the_values_of_its_own_target_policy(rule):
    run = rl.learn(TWO_STATES, rule, discount=0.9, steps=2_000_000, epsilon=0.4)
    policy = [[0.8, 0.2], [0.2, 0.8]] if "sarsa" in rule else [0, 1]
    ahead = TWO_STATES.transitions @ np.r_[rl.evaluate(TWO_STATES, policy, 0.9), 0]
    np.testing.assert_allclose(run.q.ravel(), TWO_STATES.rewards + 0.9 * ahead, atol=0.2)


def test_without_exploring_a_learner_can_lock_on():
    runs = rl.learn_many(TWO_STATES, discount=0.9, seeds=range(20), steps=2000, epsilon=0)
    assert {run.policy.chosen[1] for run in runs} == {0, 1}
    hopeful = rl.learn_many(
        TWO_STATES, discount=0.9, seeds=range(20), steps=2000, epsilon=0, initial_value=100
    )
    assert {run.policy.chosen[1] for run in hopeful} == {1}


def test_visit_count_steps_give_the_mean_reward():
    coin = rl.Mdp.from_transitions(0, 0, 0, [0.3, 0.7], [10, 0], True)
    run = rl.learn(coin, episodes=20_000, step_size=1, slowing=1)
    assert run.q.item() == pytest.approx(run.returns.mean())
    assert run.q.item() == pytest.approx(3, abs=0.1)


def test_threads_and_stretches_do_not_change_a_run():
    together = rl.learn_many(TWO_STATES, seeds=[1, 2], steps=5000)
    run = Run(World.simulating(TWO_STATES), "q-learning", 0.99, Tuning(steps=5000), 2)
    assert np.array_equal(run.advance(1234).advance().q, together[1].q)
    assert not np.array_equal(together[0].q, together[1].q)


@pytest.mark.parametrize(("rule", "expected"), [("q-learning", -49.9), ("sarsa", -26.7)])
def test_cliff_walking(rule, expected):
    settings = {"episodes": 500, "epsilon": 0.1, "step_size": 0.5, "discount": 1}
    runs = rl.learn_many(gymnasium.make("CliffWalking-v1"), rule, seeds=range(500), **settings)
    assert np.mean([run.returns[400:] for run in runs]) == pytest.approx(expected, abs=1.3)


def test_maximisation_bias():
    def going_left(rule):
        settings = {"episodes": 300, "epsilon": 0.1, "step_size": 0.1, "discount": 1}
        runs = rl.learn_many(maximisation_bias(), rule, seeds=range(10_000), **settings)
        return np.mean([run.openings[1] for run in runs], axis=0)

    single = going_left("q-learning")
    assert (single.max(), single[-1]) == pytest.approx((0.94, 0.123), abs=0.012)
    assert going_left("double-q")[-1] == pytest.approx(0.070, abs=0.01)


@each_rule
@pytest.mark.parametrize(
    ("name", "options", "least"),
    [("Taxi-v4", {}, 6.3274), ("FrozenLake-v1", {"map_name": "8x8"}, 0.40)],
)
def test_the_defaults_need_no_tuning(rule, name, options, least):
    env = gymnasium.make(name, **options)
    mdp = rl.exposed_mdp(env)
    assert mdp.start @ rl.evaluate(mdp, rl.learn(env, rule).policy.chosen) >= least


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 1.5}, "epsilon: must be less than or equal to 1, got 1.5"),
        ({"step_size": 0}, "step_size: must start above 0"),
        ({"discount": -0.1}, "discount: must be from 0 to 1"),
        ({"discount": 1}, "no way to end"),
        ({"steps": 5, "episodes": 5}, "not both"),
        ({"stepsize": 1}, "did you mean 'step_size'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        rl.learn(TWO_STATES, **options)


def test_unsuitable_environments_are_refused():
    with pytest.raises(InputError, match="observations must be discrete, got a Box"):
        rl.learn(gymnasium.make("CartPole-v1"))
    huge = Loop(True)
    huge.observation_space = spaces.MultiDiscrete([1000] * 4)
    with pytest.raises(InputError, match="would take 128 TB"):
        rl.learn(huge)
