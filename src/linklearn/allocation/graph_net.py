"""`graph-net`: a graph network trained on the sum rate itself, with no labels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pydantic
from jaxtyping import Array, Float, Int, PRNGKeyArray

from linklearn.allocation.graph import Edges, GraphNetwork, graph_parameters
from linklearn.allocation.method import AbstractAllocation, AbstractAllocator, Fitted, Networks
from linklearn.allocation.rates import SUM_RATE, Gains, PerLink, relative_weights
from linklearn.core.method import Role
from linklearn.core.model import stored
from linklearn.core.scores import Curve
from linklearn.core.task import Plan
from linklearn.core.units import from_db
from linklearn.learning.batches import in_batches
from linklearn.learning.layers import count_parameters
from linklearn.learning.training import BatchSize, LearningRate, Steps, train

_LINKS_PER_STEP = 1280
_LINKS_PER_CALL = 8192


@stored("graph-net")
@dataclass(frozen=True, kw_only=True)
class GraphAllocator(AbstractAllocator):
    """Gives the candidate with the highest sum rate."""

    network: GraphNetwork

    def allocate(self, gains: Gains, weights: PerLink) -> PerLink:
        best = partial(best_candidate, self.network)
        return in_batches(best, (gains, weights), _LINKS_PER_CALL // gains.shape[1])

    @property
    def num_parameters(self) -> int:
        return count_parameters(self.network)

    @property
    def flops(self) -> int:
        return self.network.flops(self.links)


@jax.jit
def best_candidate(
    network: GraphNetwork, gains: Edges, weights: Float[Array, "sample link"]
) -> Float[Array, "sample link"]:
    powers, rates = network(gains, weights)
    return jnp.take_along_axis(powers, rates.argmax(axis=1)[:, None, None], axis=2)[..., 0]


class GraphNet(AbstractAllocation):
    """Trained at all the study's sizes and SNRs at once.

    Attributes:
        layers: Rounds of messages.
        hidden: The width of the network at each link.
        candidates: Allocations that are refined side by side.
        batch_size: By default, as many networks as hold 1,280 links.
    """

    role: ClassVar[Role] = Role.LEARNED

    layers: int = pydantic.Field(6, ge=1, le=100)
    hidden: int = pydantic.Field(32, ge=1, le=1024)
    candidates: int = pydantic.Field(8, ge=1, le=128)
    steps: Steps = 2500
    batch_size: BatchSize | None = None
    learning_rate: LearningRate = 0.005

    def plan(self, links: int, samples: int) -> Plan:
        parameters = graph_parameters(self.layers, self.hidden, self.candidates)
        return Plan(parameters, samples, memory_bytes=4 * samples * links**2)

    def fit(self, networks: Callable[[str], Networks], seed: int) -> Fitted:
        training, validation = networks("train"), networks("validation")
        links = training.sizes[-1]
        objective = _NegativeRate(
            jnp.asarray(training.gains),
            jnp.asarray(from_db(training.snrs_db), jnp.float32),
            jnp.asarray(training.sizes),
            jnp.asarray(relative_weights(training.weights, 1, links)),
            self.batch_size or max(4, _LINKS_PER_STEP // links),
        )
        trained = train(
            GraphNetwork.create(self.layers, self.hidden, self.candidates, seed),
            objective,
            lambda network: -_mean_rate(GraphAllocator(network=network), validation),
            steps=self.steps,
            learning_rate=self.learning_rate,
            seed=seed,
        )
        progress = Curve(SUM_RATE.name, "step", trained.steps, -trained.losses)
        return Fitted(GraphAllocator(network=trained.parameters), [progress])


def _mean_rate(model: GraphAllocator, networks: Networks) -> float:
    return float(np.mean([rates.mean() for _, rates, _ in networks.outcomes(model)]))


class _NegativeRate(eqx.Module):
    """Only the best candidate of each sample counts, which leaves the others free to differ."""

    gains: Edges
    snrs: Float[Array, " snr"]
    sizes: Int[Array, " size"]
    weights: Float[Array, "1 link"]
    batch_size: int = eqx.field(static=True)

    def __call__(self, network: GraphNetwork, key: PRNGKeyArray) -> Float[Array, ""]:
        shape = (self.batch_size,)
        gains, snrs, sizes = (
            jax.random.choice(own, choices, shape)
            for own, choices in zip(
                jax.random.split(key, 3), (self.gains, self.snrs, self.sizes), strict=True
            )
        )
        # A link without gains takes no part, so smaller networks need no shape of their own.
        present = jnp.arange(gains.shape[1])[None] < sizes[:, None]
        gains *= snrs[:, None, None] * (present[:, :, None] & present[:, None, :])
        _, rates = network(gains, self.weights)
        return -jnp.log(rates.max(axis=1).mean() + 1e-30)
