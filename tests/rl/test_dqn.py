import gymnasium
import numpy as np
import pytest

from linklearn import InputError, rl
from linklearn.learning.layers import Network
from linklearn.rl.dqn import targets
from linklearn.rl.environments import play
from linklearn.rl.replay import Replay, Transitions


class Signpost(gymnasium.Env):
    """One step an episode: the action that matches a far-off, tiny observation earns 1,000."""

    observation_space = gymnasium.spaces.Box(0, 200, (1,))
    action_space = gymnasium.spaces.Discrete(2, start=1)

    def __init__(self, terminates):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = self.np_random.integers(2)
        return np.float32([100 + self.side / 10]), {}

    def step(self, action):
        reward = 1000.0 * (action == 1 + self.side)
        return self.reset()[0], reward, self.terminates, not self.terminates, {}


@pytest.mark.parametrize(("terminates", "ahead"), [(True, 0), (False, 1000)])
@pytest.mark.parametrize("prioritised", [False, True])
def test_values_are_learned_in_the_problems_own_units(terminates, ahead, prioritised):
    options = {"steps": 3000, "prioritised": prioritised, "check_episodes": 0}
    policy = rl.learn_dqn(Signpost(terminates), discount=0.5, **options).policy
    observations = np.float32([[100], [100.1]])
    assert policy(observations).tolist() == [1, 2]
    np.testing.assert_allclose(policy.network(observations), ahead + 1000 * np.eye(2), atol=30)


def test_it_solves_cartpole():
    env = gymnasium.make("CartPole-v1")
    policy = rl.learn_dqn(env).policy
    _, totals = play(env, lambda seen: policy(seen[None])[0], range(20))
    assert totals.mean() >= 475


def test_double_targets_select_with_one_network_and_evaluate_with_the_other():
    online, target = (
        Network((np.zeros((1, 2)),), (np.array(q),)) for q in ([1.3, -1.1], [-0.4, 2])
    )
    batch = Transitions(None, None, np.array([0, 5]), np.zeros((2, 1)), np.array([1, 0]))
    np.testing.assert_allclose(targets(online, target, batch, 0.9, double=True), [-0.36, 5], 1e-6)
    np.testing.assert_allclose(targets(online, target, batch, 0.9, double=False), [1.8, 5], 1e-6)


def test_prioritised_draws_favour_errors_and_the_weights_undo_that():
    replay, zeros = Replay(2, 1, prioritised=True), np.zeros((3, 1))
    replay.add(Transitions(zeros, zeros[:, 0], np.array([9, 1, 0]), zeros, zeros[:, 0]))
    replay.reprioritise(np.arange(2), np.array([1, 32]))
    _, batch, weights = replay.draw((20_000,), np.random.default_rng(0))
    assert batch.rewards.mean() == pytest.approx(8 / 9, abs=0.01)
    assert np.mean(weights * batch.rewards) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("name", "message"), [("Taxi-v4", "vector observations"), ("Pendulum-v1", "must be discrete")]
)
def test_unsuitable_environments_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        rl.learn_dqn(gymnasium.make(name))
