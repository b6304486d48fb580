"""Q-learning, exact solving and DQN against their peers. Name parts to run only those."""

import sys

import gymnasium
import numpy as np
from harness import compare, fastest, measure
from scipy import sparse

from linklearn import rl

DISCOUNT = 0.99
TOLERANCE = 1e-6


def numpy_q_learning(env, steps):
    """The usual loop, with its random numbers drawn ahead."""
    generator = np.random.default_rng(0)
    q = np.zeros((env.observation_space.n, env.action_space.n))
    explores = (generator.random(steps) < 0.1).tolist()
    picks = generator.integers(env.action_space.n, size=steps).tolist()
    state, _ = env.reset(seed=0)
    for explore, pick in zip(explores, picks, strict=True):
        action = pick if explore else int(q[state].argmax())
        next_state, reward, terminated, truncated, _ = env.step(action)
        target = reward if terminated else reward + DISCOUNT * q[next_state].max()
        q[state, action] += 0.1 * (target - q[state, action])
        state = env.reset()[0] if terminated or truncated else next_state


def q_learning():
    steps, settings = 20_000_000, {"epsilon": 0.1, "step_size": 0.1}
    for name, options in [("Taxi-v4", {}), ("FrozenLake-v1", {"map_name": "8x8"})]:
        env = gymnasium.make(name, **options)
        ours = measure(lambda env=env: rl.learn(env, steps=steps, **settings), steps, 3)
        theirs = measure(lambda env=env: numpy_q_learning(env, 50_000), 50_000, 2)
        compare(f"Q-learning steps on {name}, one core", ours, "NumPy and Gymnasium", theirs)


def random_mdp(states, actions=8, outcomes=8):
    generator = np.random.default_rng(0)
    rows = np.repeat(np.arange(states * actions), outcomes)
    chances = generator.dirichlet(np.ones(outcomes), states * actions).ravel()
    matrix = sparse.csr_array((chances, (rows, generator.integers(states, size=len(rows)))))
    return matrix, generator.random((states, actions))


def slippery_grid(side, intended, goal):
    """A move slips to either side. Each costs 1, until the goal, which is never left."""
    moves, cells = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)]), np.arange(side**2)
    state, action, turn = (axis.ravel() for axis in np.meshgrid(cells, range(4), (-1, 0, 1)))
    place = np.column_stack(np.divmod(state, side)) + moves[(action + turn) % 4]
    target = np.where(state == goal, goal, place.clip(0, side - 1) @ (side, 1))
    chances = np.where(turn == 0, intended, (1 - intended) / 2)
    matrix = sparse.csr_array((chances, (4 * state + action, target)))
    return matrix, np.repeat(-1.0 * (cells != goal)[:, None], 4, axis=1)


def race_solvers(name, matrix, rewards):
    from quantecon.markov import DiscreteDP

    # QuantEcon's value and policy iteration take many times as long as its best setting here.
    matrix = sparse.csr_matrix(
        (matrix.data, *(np.int32(a) for a in (matrix.indices, matrix.indptr)))
    )
    peer = DiscreteDP(rewards.ravel(), matrix, DISCOUNT, *np.indices(rewards.shape).reshape(2, -1))
    mdp = rl.Mdp.from_arrays(matrix, rewards)

    def peer_values(sweeps):
        return peer.solve("mpi", epsilon=2 * TOLERANCE, max_iter=10_000, k=sweeps).v

    ours = measure(lambda: rl.solve(mdp, DISCOUNT, tolerance=TOLERANCE), repeats=4)
    theirs = fastest(*(measure(lambda k=k: peer_values(k), repeats=2) for k in (5, 10, 20, 50)))
    exact = rl.solve(mdp, DISCOUNT, tolerance=1e-10).values
    errors = [np.abs(v - exact).max() for v in (rl.solve(mdp, DISCOUNT).values, peer_values(20))]
    compare(
        f"Solving {name}", ours, "QuantEcon", theirs, "errors {:.0e} and {:.0e}".format(*errors)
    )


def solvers():
    race_solvers("a random 100,000 x 8 x 8 MDP", *random_mdp(100_000))
    race_solvers("a 300x300 grid, slip 0.2", *slippery_grid(300, 0.8, 300**2 - 1))
    race_solvers("a 300x300 grid, slip 2/3, goal inside", *slippery_grid(300, 1 / 3, 30_200))
    race_solvers("a random 2,000 x 20 x 3 MDP", *random_mdp(2000, 20, 3))


def dqn():
    """CartPole, two layers of 64, batches of 64 and one update a step."""
    import jax
    import rejax
    import stable_baselines3
    import torch

    steps = 20_480
    env = gymnasium.make("CartPole-v1")
    ours = measure(lambda: rl.learn_dqn(env, steps=steps, check_episodes=0), steps, 2)

    def with_rejax(envs):
        algorithm = rejax.DQN.create(
            **{"env": "CartPole-v1", "agent_kwargs": {"activation": "relu"}, "batch_size": 64},
            **{"num_envs": envs, "num_epochs": envs, "fill_buffer": 0, "buffer_size": 8192},
            **{"total_timesteps": 8192, "eval_freq": 8192, "skip_initial_evaluation": True},
        ).replace(eval_callback=lambda *_: 0)
        train = jax.jit(algorithm.train)
        return measure(lambda: jax.block_until_ready(train(jax.random.key(0))), 8192, 1)

    def with_stable_baselines(period):
        model = stable_baselines3.DQN(
            *("MlpPolicy", env),
            **{"batch_size": 64, "learning_starts": 0, "policy_kwargs": {"net_arch": [64, 64]}},
            **{"train_freq": period, "gradient_steps": period, "device": "cpu"},
        )
        return measure(lambda: model.learn(2048), 2048, 1)

    torch.set_num_threads(1)  # a second thread slows so small a network down
    work = "DQN steps on CartPole"
    compare(work, ours, "rejax", fastest(*map(with_rejax, (1, 128))))
    compare(work, ours, "Stable-Baselines3", fastest(*map(with_stable_baselines, (1, 128))))


if __name__ == "__main__":
    for part in (q_learning, solvers, dqn):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
