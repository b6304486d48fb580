"""The one training loop: Adam in compiled stretches, keeping the best validated parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, isfinite
from typing import Annotated, Any, Generic, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pydantic
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from linklearn.core.errors import MethodFailed
from linklearn.core.progress import track
from linklearn.learning.compilation import cache_compilations

Steps = Annotated[int, pydantic.Field(ge=1, le=100_000_000)]
BatchSize = Annotated[int, pydantic.Field(ge=1, le=65_536)]
LearningRate = Annotated[float, pydantic.Field(gt=0)]

ParametersT = TypeVar("ParametersT")

Objective = Callable[[Any, PRNGKeyArray], Float[Array, ""]]
"""The loss of some parameters on a batch that it draws with the key.

Make it an Equinox module that holds its data as fields. The data is then an argument of the
compiled loop, which is reused for every seed and fold.
"""

_WARM_UP_SHARE = 0.03

SGD = optax.clip_by_global_norm(1.0)
ADAM = optax.chain(SGD, optax.scale_by_adam(b2=0.99))


@dataclass(frozen=True)
class Trained(Generic[ParametersT]):
    """The best parameters, and the validation losses after each number of `steps`."""

    parameters: ParametersT
    steps: np.ndarray
    losses: np.ndarray


def train(
    parameters: ParametersT,
    objective: Objective,
    validate: Callable[[ParametersT], float],
    *,
    steps: int,
    learning_rate: float,
    seed: int,
    checks: int = 20,
    keep_best: bool = True,
    stepwise: bool = False,
) -> Trained[ParametersT]:
    """Minimises `objective` over a tree of real arrays.

    The step size warms up to `learning_rate`, then falls to zero along a cosine. Gradients are
    clipped to norm 1.

    Args:
        validate: A loss on held-out data, taken at the start and `checks` times after it.
        keep_best: Whether to return the parameters with the least of those losses, or the last.
        stepwise: Whether to compile one step instead of a loop. On a CPU, a convolution inside a
            compiled loop is many times slower than outside it.

    Raises:
        MethodFailed: If the training diverges.
    """
    cache_compilations()
    stretch = ceil(steps / checks)
    state, key = _start(parameters, np.uint32(seed))
    best, done, losses = parameters, [0], [float(validate(parameters))]
    for first in track(range(0, steps, stretch), "training"):
        last = min(first + stretch, steps)
        for start in range(first, last) if stepwise else [first]:
            span, rate = np.array([start, last, steps], np.int32), np.float32(learning_rate)
            parameters, state = _advance(parameters, state, objective, key, span, rate, stepwise)
        loss = float(validate(parameters))
        if not isfinite(loss):
            raise MethodFailed(f"training diverged by step {last:,}; lower learning_rate")
        if loss <= min(losses) or not keep_best:
            best = parameters
        done.append(last)
        losses.append(loss)
    # Overfitting can end above the starting loss too, but not without ever coming near it.
    if min(losses[1:]) > losses[0] + max(abs(losses[0]), 1.0):
        raise MethodFailed(
            f"training diverged: the loss rose from {losses[0]:.3g} to {losses[-1]:.3g}; "
            "lower learning_rate"
        )
    return Trained(best, np.array(done), np.array(losses))


def pace(index: Array, steps: ArrayLike) -> Array:
    """The share of the peak step size at step `index` of `steps`."""
    share = (index + 0.5) / steps
    return jnp.minimum(share / _WARM_UP_SHARE, jnp.cos(share * jnp.pi / 2) ** 2)


def descend(
    optimiser: optax.GradientTransformation,
    parameters: Any,
    state: optax.OptState,
    gradients: Any,
    rate: ArrayLike,
) -> tuple[Any, optax.OptState]:
    """One step of `SGD` or `ADAM`."""
    directions, state = optimiser.update(gradients, state)
    return jax.tree.map(lambda old, step: old - rate * step, parameters, directions), state


@eqx.filter_jit
def _start(parameters: Any, seed: ArrayLike) -> tuple[optax.OptState, PRNGKeyArray]:
    return ADAM.init(parameters), jax.random.key(seed)


@eqx.filter_jit
def _advance(
    parameters: Any,
    state: optax.OptState,
    objective: Objective,
    key: PRNGKeyArray,
    span: Array | np.ndarray,
    learning_rate: ArrayLike,
    only_one: bool,
) -> tuple[Any, optax.OptState]:
    """Takes steps `span[0]` to `span[1]` of `span[2]`. None of the three causes a recompile."""

    def step(index: Array, carry: tuple[Any, optax.OptState]) -> tuple[Any, optax.OptState]:
        parameters, state = carry
        gradients = jax.grad(objective)(parameters, jax.random.fold_in(key, index))
        return descend(ADAM, parameters, state, gradients, learning_rate * pace(index, span[2]))

    if only_one:
        return step(jnp.asarray(span[0]), (parameters, state))
    return jax.lax.fori_loop(span[0], span[1], step, (parameters, state))
