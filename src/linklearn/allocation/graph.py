"""The graph network: links are nodes, and interference gains are the edges.

Each link holds the logit of its power in several candidate allocations. A layer sends two
messages along the edges, for every candidate:

- forward, the interference at each receiver, Iⱼ = 1 + Σₖ gⱼₖ·pₖ;
- backward, the rate that a transmitter's power costs the others, Σⱼ gⱼₖ·wⱼ·Sⱼ / (Iⱼ·(Iⱼ + Sⱼ)).

One small network, shared by all links and layers, turns them into a step of the logits. Messages
are sums, so renumbering the links renumbers the powers, and any number of links will do.
"""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from linklearn.core.model import stored
from linklearn.learning.layers import Network, network_parameters
from linklearn.learning.pairs import exact_matmul

Edges = Float[Array, "sample receiver transmitter"]
Candidates = Float[Array, "sample link candidate"]

_LOGIT_SCALE = 4.0
"""Makes parameters of order 1 move a logit from off to on."""

_FIRST_MIXTURE = (0.7, 0.5, 0.5, 1.0)
"""Of a logit's old value, the link's rate, its harm to others, and the network's output."""


@stored("interference-graph")
class GraphNetwork(eqx.Module):
    """From gains to several candidate allocations.

    Attributes:
        mixtures: For each layer, the weights of the four terms of a logit.
        starts: The first logit of the link that a candidate favours, and of the others.
    """

    node: Network
    mixtures: Float[Array, "layer 4"]
    starts: Float[Array, " 2"]

    @classmethod
    def create(cls, layers: int, hidden: int, candidates: int, seed: int) -> Self:
        node = Network.create(_widths(hidden, candidates), seed, output_gain=0.1)
        return cls(node, jnp.array([_FIRST_MIXTURE] * layers), jnp.array([1.0, -1.0]))

    def __call__(
        self, gains: Edges, weights: Float[Array, "sample link"]
    ) -> tuple[Candidates, Float[Array, "sample candidate"]]:
        """The candidates' powers, and their weighted sum rates in nats."""
        direct = jnp.diagonal(gains, axis1=1, axis2=2)[..., None]
        cross = jnp.where(jnp.eye(gains.shape[1], dtype=bool)[None], 0, gains)
        backward = cross.swapaxes(1, 2)
        weight = weights[..., None]
        alone = weight * jnp.log1p(direct)

        def layer(logits: Candidates, mixture: Array) -> tuple[Candidates, None]:
            powers = jax.nn.sigmoid(logits)
            signal, disturbance = direct * powers, 1 + exact_matmul(cross, powers)
            rate = weight * jnp.log1p(direct / disturbance)
            price = weight * signal / disturbance / (disturbance + signal)
            harm = jnp.log1p(exact_matmul(backward, price))
            advice = self.node(jnp.concatenate([powers, rate, harm, alone], axis=-1))
            push = mixture[1] * rate - mixture[2] * harm + mixture[3] * advice
            return mixture[0] * logits + _LOGIT_SCALE * push, None

        logits, _ = jax.lax.scan(layer, self._first_logits(alone, cross), self.mixtures)
        powers = jax.nn.sigmoid(2 * logits)
        sinr = direct * powers / (1 + exact_matmul(cross, powers))
        return powers, jnp.sum(weight * jnp.log1p(sinr), axis=1)

    def _first_logits(self, alone: Float[Array, "sample link 1"], cross: Edges) -> Candidates:
        """Candidate c favours the c-th strongest link, which sends each to another optimum."""
        # Of links that are equally strong, the one that leaks less comes first.
        strength = alone * (1 - 1e-3 * jnp.log1p(cross.sum(axis=1))[..., None])
        rank = jnp.sum(strength.swapaxes(1, 2) > strength, axis=-1, keepdims=True)
        favoured = rank == jnp.arange(self.candidates)[None, None]
        return _LOGIT_SCALE * jnp.where(favoured, self.starts[0], self.starts[1])

    @property
    def candidates(self) -> int:
        return len(self.node.biases[-1])

    def flops(self, links: int) -> int:
        messages = 2 * links**2 * self.candidates
        at_nodes = links * (self.node.flops + 20 * self.candidates)
        return len(self.mixtures) * (2 * messages + at_nodes) + messages


def graph_parameters(layers: int, hidden: int, candidates: int) -> int:
    """Those of a `GraphNetwork`, without building it."""
    return network_parameters(_widths(hidden, candidates)) + len(_FIRST_MIXTURE) * layers + 2


def _widths(hidden: int, candidates: int) -> list[int]:
    return [3 * candidates + 1, hidden, candidates]
