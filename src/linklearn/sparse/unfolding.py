"""Training an unfolded network end to end, on fresh noise at every step."""

from abc import abstractmethod
from collections.abc import Callable
from math import ceil
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from linklearn.core.errors import InputError
from linklearn.core.method import Role
from linklearn.core.scores import NMSE, Curve
from linklearn.core.task import Plan
from linklearn.core.units import format_bytes, from_db
from linklearn.learning.training import BatchSize, LearningRate, Steps, train
from linklearn.sparse.iteration import AbstractIteration
from linklearn.sparse.method import AbstractLayered, Fitted, validation_db
from linklearn.sparse.planes import Planes, energy, to_planes
from linklearn.sparse.signals import Data, Sizes

Builder = Callable[[Any], AbstractIteration]
"""Makes a network of the parameters. As a pytree, its arrays are not compiled in."""

_MAX_BYTES = 8_000_000_000
_COPIES_IN_TRAINING = 7
"""Of each parameter: itself, the network, the best so far, two gradients and Adam's moments."""


class AbstractUnfolded(AbstractLayered):
    """An iteration whose layers are trained.

    Attributes:
        guidance: The weight in the loss of the mean over all layers, beside that of the last.
    """

    role: ClassVar[Role] = Role.LEARNED
    knows: ClassVar[str] = "the matrix and training signals"
    guidance: ClassVar[float] = 0.0

    steps: Steps
    batch_size: BatchSize
    learning_rate: LearningRate

    @abstractmethod
    def start(self, data: Data) -> tuple[Any, Builder]:
        """The untrained parameters, and what makes a network of them."""

    @abstractmethod
    def count(self, sizes: Sizes) -> int:
        """The real numbers that training sets."""

    @abstractmethod
    def thresholds(self, network: Any, data: Data) -> Float[np.ndarray, " layer"]:
        """For the report: the magnitude below which each layer takes an entry for zero."""

    def plan(self, sizes: Sizes) -> Plan:
        parameters = self.count(sizes)
        signals = 2 * sizes.train * (sizes.unknowns + sizes.measurements)
        activations = 10 * self.batch_size * self.depth * sizes.unknowns
        memory = 4 * _COPIES_IN_TRAINING * parameters + sizes.value_bytes * (signals + activations)
        if memory > _MAX_BYTES:
            raise InputError(
                f"training may take {format_bytes(_MAX_BYTES)}, got {format_bytes(memory)} for "
                f"{parameters:,} parameters; learn fewer, or lower batch_size or samples.train"
            )
        return Plan(parameters, sizes.train, memory)

    def fit(self, data: Data, seed: int) -> Fitted:
        parameters, build = self.start(data)
        validation = data.split("validation")
        trained = train(
            parameters,
            self.objective(build, data),
            lambda each: validation_db(_built(build, each), validation, data.snrs_db),
            steps=self.steps,
            learning_rate=self.learning_rate,
            seed=seed,
        )
        network = _built(build, trained.parameters)
        measurements, unknowns = data.matrix.shape
        return Fitted(
            (network,),
            self.count(Sizes(measurements, unknowns, np.iscomplexobj(data.matrix))),
            [Curve(NMSE.name, "step", trained.steps, trained.losses)],
            {"thresholds": data.signal_scale * np.asarray(self.thresholds(network, data), float)},
        )

    def objective(self, build: Builder, data: Data) -> "_LogError":
        signals = data.split("train")
        return _LogError(
            build,
            to_planes(signals.values),
            to_planes(signals.clean),
            jnp.asarray(from_db(data.snrs_db), jnp.float32),
            ceil(self.batch_size / len(data.snrs_db)),
            self.guidance,
        )


@jax.jit
def _built(build: Builder, parameters: Any) -> AbstractIteration:
    return build(parameters)


class _LogError(eqx.Module):
    """The logarithm of the error at each SNR, so that each counts alike."""

    build: Builder
    signals: Planes
    clean: Planes
    snrs: Float[Array, " snr"]
    signals_per_snr: int = eqx.field(static=True)
    guidance: float = eqx.field(static=True)

    def __call__(self, parameters: Any, key: PRNGKeyArray) -> Float[Array, ""]:
        snrs = jnp.repeat(self.snrs, self.signals_per_snr)
        row_key, noise_key = jax.random.split(key)
        rows = jax.random.randint(row_key, snrs.shape, 0, self.signals.shape[1])
        signals, clean = self.signals[:, rows], self.clean[:, rows]
        deviations = jnp.sqrt(jnp.mean(clean**2, axis=(0, 2)) / snrs)[None, :, None]
        measured = clean + deviations * jax.random.normal(noise_key, clean.shape)

        def loss(estimates: Planes) -> Float[Array, ""]:
            errors = energy(estimates - signals).reshape(len(self.snrs), -1).sum(axis=1)
            return jnp.log(errors + 1e-12).mean()

        last, every = self.build(parameters).unroll(measured)
        return loss(last) + (self.guidance and self.guidance * jax.vmap(loss)(every).mean())
