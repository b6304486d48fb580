"""Deep Q-learning on vector observations.

Acting and learning take turns in rounds: some steps in the environment, then as many updates in one
compiled call. All of a round's targets are found at its start, in one large product.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Annotated, Any

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pydantic
from jaxtyping import Array, Float

from linklearn.core.errors import InputError, MethodFailed
from linklearn.core.options import Options, Several, parse
from linklearn.core.progress import track
from linklearn.core.seeds import derive_seed
from linklearn.learning.compilation import cache_compilations
from linklearn.learning.layers import Network, network_parameters
from linklearn.learning.training import BatchSize, LearningRate, Steps
from linklearn.rl.environments import member_list, numbering_of, play, require_numbering, step_limit
from linklearn.rl.kernels.loop import fade
from linklearn.rl.limits import DEFAULT_DISCOUNT, require_room, require_share
from linklearn.rl.network_policy import NetworkPolicy, chooser
from linklearn.rl.replay import Replay, Transitions
from linklearn.rl.tuning import Schedule

_ROUND = 128
_WARM_UP = 1024
_MAX_ACTIONS = 65_536
_CHECKS = 20
_ADAM = optax.scale_by_adam()


class DqnTuning(Options):
    """How long and how the network is learned.

    Attributes:
        steps: In the environment, each with one update, after 1,024 random ones.
        learning_rate: Adam's first step size. It falls to 0 over the run.
        memory: The transitions kept for replay.
        target_period: The steps between copies to the target network, rounded up to 128.
        double: Whether the learning network picks the action that the target network values.
        prioritised: Whether transitions with large TD errors are replayed more often.
        check_episodes: Played greedily at 20 points of the run, to keep the best network. With 0
            the last one is kept.
    """

    steps: Steps = 100_000
    hidden: Several[Annotated[int, pydantic.Field(ge=1, le=4096)]] = (64, 64)
    batch_size: BatchSize = 64
    learning_rate: LearningRate = 1e-3
    epsilon: Schedule = (1.0, 0.02)
    memory: int = pydantic.Field(200_000, ge=_WARM_UP)
    target_period: Steps = 256
    double: bool = True
    prioritised: bool = False
    check_episodes: int = pydantic.Field(10, ge=0, le=10_000)

    def widths(self, env: gymnasium.Env) -> list[int]:
        """Of the network's layers.

        Raises:
            InputError: If the environment does not suit DQN.
        """
        space, actions = env.observation_space, require_numbering(env.action_space, "actions")
        if isinstance(space, gymnasium.spaces.Box):
            features = prod(space.shape)
        elif (numbering := numbering_of(space)) and not numbering.scalar:
            features = len(numbering.sizes)
        else:
            raise InputError(f"it needs vector observations, got a {type(space).__name__} space")
        if actions.count > _MAX_ACTIONS:
            raise InputError(f"it takes up to {_MAX_ACTIONS:,} actions, got {actions.count:,}")
        return [features, *self.hidden, actions.count]

    def memory_bytes(self, widths: list[int]) -> int:
        replay = min(self.memory, self.steps + _WARM_UP) * (8 * widths[0] + 20)
        size = replay + 4 * _ROUND * self.batch_size * (sum(widths) + max(widths))
        size += 20 * network_parameters(widths)
        require_room("dqn", size, "lower memory, batch_size or hidden")
        return size


@dataclass(frozen=True)
class DqnRun:
    """The best policy, and the policy after each number of `steps`."""

    policy: NetworkPolicy
    steps: list[int]
    checkpoints: list[NetworkPolicy]


def learn_dqn(
    env: gymnasium.Env, *, discount: float = DEFAULT_DISCOUNT, seed: int = 0, **tuning: Any
) -> DqnRun:
    """Learns a network of action values.

    Args:
        tuning: The fields of `DqnTuning`.

    Raises:
        MethodFailed: If the training diverges.
    """
    options = parse(DqnTuning, tuning)
    agent = _Agent(env, options, require_share("discount", discount), seed)
    check_seeds = [derive_seed(seed, "check", index) for index in range(options.check_episodes)]
    marks = np.unique(np.linspace(0, -(-options.steps // _ROUND), _CHECKS + 1).round().astype(int))
    checkpoints, scores = [], []
    for mark in track(marks[1:].tolist(), "training"):
        while agent.rounds < mark:
            agent.take_round(agent.rounds / marks[-1])
        checkpoints.append(agent.policy())
        scores.append(agent.mean_total_reward(check_seeds) if check_seeds else 0.0)
    best = max(range(len(scores)), key=lambda index: (scores[index], index))
    return DqnRun(checkpoints[best], (marks[1:] * _ROUND).tolist(), checkpoints)


class _Agent:
    """Observations and rewards are standardised by a random warm-up, so units do not matter."""

    def __init__(self, env: gymnasium.Env, options: DqnTuning, discount: float, seed: int) -> None:
        widths = options.widths(env)
        options.memory_bytes(widths)
        cache_compilations()
        self.rounds = 0
        self._env, self._options, self._discount = env, options, np.float32(discount)
        self._actions, self._generator = member_list(env.action_space), np.random.default_rng(seed)
        self._network = self._target = Network.create(widths, seed, output_gain=0.1)
        self._adam = _ADAM.init(self._network)
        capacity = min(options.memory, options.steps + _WARM_UP)
        self._replay = Replay(capacity, widths[0], prioritised=options.prioritised)
        self._restart()
        seen = self._act(_WARM_UP, 1.0, chooser(self._network))
        self._centre, spread = seen.observations.mean(axis=0), seen.observations.std(axis=0)
        self._spread = np.where(spread > 0, spread, 1)
        self._reward_scale = np.sqrt(np.mean(seen.rewards**2)) or np.float32(1)
        self._remember(seen)

    def take_round(self, progress: float) -> None:
        options, choose = self._options, chooser(self._raw_network())
        if self.rounds % -(-options.target_period // _ROUND) == 0:
            self._target = self._network
        rows, batch, weights = self._replay.draw((_ROUND, options.batch_size), self._generator)
        rate = np.float32(options.learning_rate * (1 - progress))
        self._network, self._adam, errors = _update(
            self._network, self._target, self._adam, batch, weights, self._discount, rate,
            double=options.double,
        )  # fmt: skip
        # JAX works on in the background while the environment is stepped.
        seen = self._act(_ROUND, fade.py_func(*options.epsilon, progress), choose)
        if not np.isfinite(errors := np.asarray(errors)).all():
            raise MethodFailed("training diverged; lower learning_rate or the discount")
        self._replay.reprioritise(rows, errors)
        self._remember(seen)
        self.rounds += 1

    def policy(self) -> NetworkPolicy:
        network = self._raw_network()
        weights = (*network.weights[:-1], network.weights[-1] * self._reward_scale)
        biases = (*network.biases[:-1], network.biases[-1] * self._reward_scale)
        actions = require_numbering(self._env.action_space, "actions")
        return NetworkPolicy(Network(weights, biases), actions)

    def mean_total_reward(self, seeds: list[int]) -> float:
        choose = chooser(self._raw_network())
        _, totals = play(self._env, lambda seen: self._actions[choose(np.ravel(seen))], seeds)
        self._restart()
        return float(totals.mean())

    def _raw_network(self) -> Network:
        """With the standardising of observations folded into the first layer."""
        (weight, *weights), (bias, *biases) = jax.device_get(
            (self._network.weights, self._network.biases)
        )
        weight = weight / self._spread[:, None]
        return Network((weight, *weights), (bias - self._centre @ weight, *biases))

    def _restart(self) -> None:
        self._observation = _vector(self._env.reset(seed=int(self._generator.integers(2**31)))[0])
        self._episode_steps = 0

    def _act(self, steps: int, epsilon: float, choose: Callable[[np.ndarray], Any]) -> Transitions:
        columns = zip(*self._steps(steps, epsilon, choose), strict=True)
        seen = Transitions(*(np.array(column, np.float32) for column in columns))
        if not all(np.isfinite(column).all() for column in seen):
            raise InputError("the environment's observations and rewards must be finite")
        return seen

    def _steps(
        self, steps: int, epsilon: float, choose: Callable[[np.ndarray], Any]
    ) -> Iterator[tuple[Any, ...]]:
        env, limit = self._env, step_limit(self._env)
        coins = self._generator.random(steps).tolist()
        picks = self._generator.integers(len(self._actions), size=steps).tolist()
        for coin, pick in zip(coins, picks, strict=True):
            action = pick if coin < epsilon else choose(self._observation)
            observation, reward, terminated, truncated, _ = env.step(self._actions[action])
            before, self._observation = self._observation, _vector(observation)
            yield before, action, reward, self._observation, not terminated
            self._episode_steps += 1
            if terminated or truncated or self._episode_steps == limit:
                self._observation, self._episode_steps = _vector(env.reset()[0]), 0

    def _remember(self, seen: Transitions) -> None:
        self._replay.add(
            seen._replace(
                observations=(seen.observations - self._centre) / self._spread,
                rewards=seen.rewards / self._reward_scale,
                next_observations=(seen.next_observations - self._centre) / self._spread,
            )
        )


def _vector(observation: Any) -> np.ndarray:
    """A copy, since an environment may reuse its array."""
    return np.array(observation, np.float32).ravel()


def targets(
    network: Network, target: Network, batch: Transitions, discount: Any, *, double: bool
) -> Float[Array, "*batch"]:
    values = target(jnp.asarray(batch.next_observations))
    ranking = network(jnp.asarray(batch.next_observations)) if double else values
    ahead = jnp.take_along_axis(values, ranking.argmax(-1, keepdims=True), -1)[..., 0]
    return batch.rewards + discount * batch.onward * ahead


@partial(jax.jit, static_argnames="double")
def _update(
    network: Network,
    target: Network,
    adam: optax.OptState,
    batch: Transitions,
    weights: Float[Array, "round batch"],
    discount: Any,
    rate: Any,
    *,
    double: bool,
) -> tuple[Network, optax.OptState, Float[Array, "round batch"]]:
    """One Adam step on the squared TD error for each of the round's batches."""

    def loss(network: Network, inputs: tuple[Array, ...]) -> tuple[Array, Array]:
        observations, actions, wanted, weights = inputs
        values = network(observations)
        errors = wanted - (values * jax.nn.one_hot(actions, values.shape[-1])).sum(-1)
        return jnp.mean(weights * errors**2), errors

    def step(carry: tuple[Network, optax.OptState], inputs: Any) -> tuple[Any, Array]:
        network, adam = carry
        gradients, errors = jax.grad(loss, has_aux=True)(network, inputs)
        directions, adam = _ADAM.update(gradients, adam)
        return (jax.tree.map(lambda old, by: old - rate * by, network, directions), adam), errors

    wanted = targets(network, target, batch, discount, double=double)
    inputs = batch.observations, batch.actions, wanted, weights
    (network, adam), errors = jax.lax.scan(step, (network, adam), inputs)
    return network, adam, errors
