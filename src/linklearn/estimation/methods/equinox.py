"""The user's own Equinox module, trained on the built-in loop."""

from typing import Any, ClassVar

import equinox as eqx
import jax
import numpy as np

from linklearn.core.errors import InputError
from linklearn.core.task import Plan
from linklearn.estimation.filters import Estimates, Observed, Variances
from linklearn.estimation.method import Training
from linklearn.estimation.methods.onnx import OnnxFilter
from linklearn.estimation.pilots import Layout
from linklearn.estimation.portable import portable_filter
from linklearn.estimation.trained import AbstractTrained, AbstractTrainedFilter
from linklearn.io.code import OwnCode
from linklearn.learning.files import NotStorable
from linklearn.learning.training import LearningRate


def is_module(target: Any) -> bool:
    return issubclass(target if isinstance(target, type) else type(target), eqx.Module)


class ModuleFilter(AbstractTrainedFilter):
    """The module, split into its real arrays and the rest."""

    weights: Any
    rest: Any
    layout: Layout = eqx.field(static=True)
    power: float

    @property
    def module(self) -> Any:
        return eqx.combine(self.weights, self.rest)

    def __call__(self, observed: Observed, variances: Variances) -> Estimates:
        return jax.vmap(self.module)(observed, variances)

    def for_storage(self) -> OnnxFilter:
        """As ONNX, the model opens without the user's code."""
        try:
            graph, _ = portable_filter(self, self.layout, self.power, snr_db=10).exported()
        except InputError as reason:
            raise NotStorable(reason) from None
        return OnnxFilter(graph, self.layout, self.power, self.num_parameters, self.flops)

    @property
    def flops(self) -> Any:
        """As the compiler counts them."""
        costs = jax.jit(lambda *inputs: self(*inputs)).lower(*self.one_sample).cost_analysis()
        return int(costs["flops"]) if costs and costs.get("flops", -1) >= 0 else None

    @property
    def one_sample(self) -> tuple[np.ndarray, np.ndarray]:
        return np.ones((1, *self.layout.shape, 2), np.float32), np.ones(1, np.float32)


class OwnModule(OwnCode, AbstractTrained):
    """`module(observed, noise_variance)` maps one sample's pilots to its grid, both as pairs.

    A class also gets `layout` and `key` if its constructor names them.
    """

    knows = "the training channels, and the noise variance"
    stepwise: ClassVar[bool] = True

    learning_rate: LearningRate = 0.003

    def schedule(self, layout: Layout, num_samples: int) -> tuple[int, int]:
        return 2000, int(np.clip(2**16 // layout.axes.size, 4, 32))

    def plan(self, layout: Layout) -> Plan:
        try:
            filter = self._filter(layout, 1.0, seed=0)
            shape = jax.eval_shape(lambda *inputs: filter(*inputs), *filter.one_sample).shape[1:]
        except Exception as error:  # it is the user's code
            cause = f"{type(error).__name__}: {error}".partition("\n")[0]
            raise InputError(
                f"{self.use.name} must take one sample of the shape {(*layout.shape, 2)} and its "
                f"noise variance, and raised {cause}"
            ) from error
        if shape != (wanted := (*layout.axes.shape, 2)):
            raise InputError(f"{self.use.name} must give the shape {wanted}, got {shape}")
        return Plan(filter.num_parameters, memory_bytes=20 * filter.num_parameters)

    def untrained(self, training: Training) -> ModuleFilter:
        return self._filter(training.layout, training.data.source.power, training.seed)

    def _filter(self, layout: Layout, power: float, seed: int) -> ModuleFilter:
        module = self.built(layout=layout, key=jax.random.key(seed))
        return ModuleFilter(*eqx.partition(module, eqx.is_inexact_array), layout, power)
