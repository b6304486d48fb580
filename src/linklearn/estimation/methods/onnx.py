"""An ONNX file as an estimator. It has the inputs and the output of an exported one."""

from functools import cached_property
from hashlib import sha256
from typing import Any, Self

import numpy as np

from linklearn.core.errors import InputError, blamed_on
from linklearn.core.method import Role
from linklearn.core.model import stored
from linklearn.core.options import StudyPath
from linklearn.core.task import Plan
from linklearn.estimation.method import AbstractEstimation, Training
from linklearn.estimation.outside import AbstractOutsideFilter
from linklearn.estimation.pilots import Layout
from linklearn.learning.runtime import read_graph, run_graph, session_of


@stored("onnx")
class OnnxFilter(AbstractOutsideFilter):
    """Converts to and from the user's units and bins, in which the graph works."""

    graph: bytes
    layout: Layout
    power: float
    parameters: int
    cost: int | None = None

    def estimate(self, observed: np.ndarray, variances: np.ndarray) -> np.ndarray:
        axes, rms = self.layout.axes, np.float32(self.power**0.5)
        estimates = np.empty((len(observed), *axes.shape, 2), np.float32)
        # One call takes one variance, and a graph may take only a fixed number of samples.
        for variance in np.unique(variances):
            alike = np.flatnonzero(variances == variance)
            size = self.batch_size or len(alike)
            for rows in np.split(alike, range(size, len(alike), size)):
                inputs = self.feed(observed[np.resize(rows, size)] * rms, variance * rms * rms)
                channels = run_graph(self.graph, inputs)[self.output]
                if channels.shape != (shape := (size, *axes.shape[:2], axes.num_bins, 2)):
                    raise InputError(f"must give the shape {shape}, got {channels.shape}")
                estimates[rows] = channels[: len(rows), :, :, list(axes.bins)] / rms
        return estimates

    def feed(self, observed: np.ndarray, noise_variance: Any) -> dict[str, np.ndarray]:
        """The graph's inputs. It may take no variance, a scalar, or one for each sample."""
        inputs = {"observed": observed}
        if (shape := self.inputs.get("noise_variance")) is not None:
            lengths = [n if isinstance(n, int) else len(observed) for n in shape]
            inputs["noise_variance"] = np.full(lengths, noise_variance, np.float32)
        return inputs

    def check(self) -> None:
        shapes = self.inputs
        if set(shapes) - {"noise_variance"} != {"observed"}:
            raise InputError(
                f"must have the input observed, and may have noise_variance, got {list(shapes)}"
            )
        wanted, taken = [*self.layout.shape, 2], shapes["observed"][1:]
        given = [n if isinstance(n, int) else m for n, m in zip(taken, wanted, strict=False)]
        if given != wanted or len(taken) != len(wanted):
            raise InputError(
                "is for another grid: these pilots are (antenna, pilot symbol, pilot subcarrier, "
                f"part) = {tuple(wanted)}, and it takes {tuple(taken)}"
            )
        self.estimate(np.ones((2, *wanted), np.float32), np.ones(2, np.float32))

    @property
    def inputs(self) -> dict[str, list[Any]]:
        return {each.name: each.shape for each in session_of(self.graph).get_inputs()}

    @property
    def batch_size(self) -> int | None:
        size = self.inputs["observed"][0]
        return size if isinstance(size, int) else None

    @property
    def output(self) -> str:
        return session_of(self.graph).get_outputs()[0].name

    @property
    def num_parameters(self) -> int:
        return self.parameters

    @property
    def flops(self) -> Any:
        return self.cost


class Onnx(AbstractEstimation):
    """A model that was trained elsewhere. It is scored as it is.

    Attributes:
        digest: Filled in, so that a change to weights in a separate file counts as a change.
    """

    role = Role.LEARNED
    knows = "whatever it was trained on, which must not include the test channels"

    path: StudyPath
    digest: str | None = None

    @cached_property
    def contents(self) -> tuple[bytes, int]:
        return read_graph(self.path)

    def completed(self, layout: Layout, num_samples: int) -> Self:
        return self.model_copy(update={"digest": sha256(self.contents[0]).hexdigest()[:16]})

    def plan(self, layout: Layout) -> Plan:
        graph, parameters = self.contents
        with blamed_on(self.path):
            OnnxFilter(graph, layout, 1.0, parameters).check()
        return Plan(counts={"stored parameters": parameters})

    def fit(self, training: Training) -> OnnxFilter:
        graph, parameters = self.contents
        return OnnxFilter(graph, training.layout, training.data.source.power, parameters)
