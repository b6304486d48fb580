"""Where gain matrices come from: the `[problem]` table."""

from abc import abstractmethod
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
import pydantic

from linklearn.allocation.rates import MAX_LINKS, Gains, check_gains, relative_weights
from linklearn.channels.recordings import arrange, groups_of, read_groups
from linklearn.core.errors import InputError, blamed_on
from linklearn.core.options import Distinct, Options, Range, Several, StudyPath, one_of
from linklearn.core.splits import Rows
from linklearn.core.units import from_db
from linklearn.io.arrays import ArrayFile, open_arrays

_AXES = ("sample", "receiver", "transmitter")
_Length = Annotated[float, pydantic.Field(ge=1, le=1e6)]


class AbstractProblem(Options):
    """What every source of gains has.

    Attributes:
        weights: Of each link's rate in the sum.
    """

    model: str
    weights: tuple[float, ...] | None = None

    @property
    @abstractmethod
    def sizes(self) -> tuple[int, ...]:
        """The numbers of links to score, ascending."""

    @property
    @abstractmethod
    def description(self) -> str:
        """A few words for the report's title."""

    def check_weights(self) -> None:
        for links in self.sizes:
            with blamed_on("problem", separator="."):
                relative_weights(self.weights, 1, links)


class AbstractSimulation(AbstractProblem):
    """Gains that are drawn from a model.

    Attributes:
        links: With several, one model is trained for all and scored on each.
    """

    links: Annotated[Several[Annotated[int, pydantic.Field(ge=1, le=MAX_LINKS)]], Distinct] = (10,)

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.links

    def sample(self, count: int, seed: int = 0) -> Gains:
        """`count` networks with the most links, at an SNR of 0 dB."""
        generator, links = np.random.default_rng(seed), self.links[-1]
        gains = np.empty((count, links, links), np.float32)
        step = 1 + 2**20 // links**2
        for start in range(0, count, step):
            self._draw(generator, gains[start : start + step])
        return gains

    @abstractmethod
    def _draw(self, generator: np.random.Generator, out: Gains) -> None:
        """Fills `out` with new networks."""


class Rayleigh(AbstractSimulation):
    """Every gain is |h|² for an independent h ~ CN(0, 1)."""

    model: Literal["rayleigh"] = "rayleigh"

    @property
    def description(self) -> str:
        return "Rayleigh gains"

    def _draw(self, generator: np.random.Generator, out: Gains) -> None:
        generator.standard_exponential(dtype=np.float32, out=out)


class Layout(AbstractSimulation):
    """Transmitters uniform in a square, each with its receiver nearby in a random direction.

    A gain is (distance / middle of `distance_m`)^(−exponent), times log-normal shadowing and
    Rayleigh fading. Distances below 1 m count as 1 m.

    Attributes:
        side_m: Of the square.
        distance_m: From a transmitter to its own receiver.
        shadowing_db: The standard deviation, independent for each pair.
    """

    model: Literal["layout"] = "layout"
    side_m: _Length = 250
    distance_m: Range[_Length] = (10, 50)
    path_loss_exponent: float = pydantic.Field(3.5, ge=0, le=8)
    shadowing_db: float = pydantic.Field(8, ge=0, le=20)
    fading: bool = True

    @property
    def description(self) -> str:
        return f"random layouts in a {self.side_m:g} m square"

    def _draw(self, generator: np.random.Generator, out: Gains) -> None:
        east, north, turns = generator.random((3, *out.shape[:2]))
        transmitters = self.side_m * (east + 1j * north)
        spans = generator.uniform(self.distance_m[0], self.distance_m[1], turns.shape)
        receivers = transmitters + spans * np.exp(2j * np.pi * turns)
        distances = np.maximum(np.abs(receivers[:, :, None] - transmitters[:, None, :]), 1)
        loss_db = 10 * self.path_loss_exponent * np.log10(distances / np.mean(self.distance_m))
        out[:] = from_db(self.shadowing_db * generator.standard_normal(out.shape) - loss_db)
        if self.fading:
            out *= generator.standard_exponential(out.shape, np.float32)


class GainFile(AbstractProblem):
    """The user's linear power gains.

    Attributes:
        axes: The array's axes in order.
        group: The variable that labels each sample's layout, drop or run.
    """

    model: Literal["file"] = "file"
    path: StudyPath
    variable: str | None = None
    axes: Several[str] = _AXES
    group: str | None = None

    @cached_property
    def _file(self) -> ArrayFile:
        return open_arrays(self.path)

    @cached_property
    def gains(self) -> Gains:
        name = self._file.choose(self.variable, lambda each: len(each.shape) == 3)
        gains = self._file.numbers(name)
        with blamed_on(self.path):
            if gains.ndim == 3:
                gains = arrange(gains, self.axes, _AXES)
            if gains.ndim == 3 and gains.shape[0] == gains.shape[1] != gains.shape[2]:
                raise InputError(
                    f"{name} must be square matrices, got the shape {gains.shape}; if samples "
                    'come last, set axes = ["receiver", "transmitter", "sample"]'
                )
            check_gains(gains, name, limit=np.inf)
            if len(gains) < 3 or not np.diagonal(gains, axis1=1, axis2=2).any():
                raise InputError(
                    f"{name} must hold 3 networks or more, with direct gains on the diagonal, "
                    f"got {len(gains)} with a largest of {np.diagonal(gains, 0, 1, 2).max():g}"
                )
        return gains

    @cached_property
    def groups(self) -> Rows:
        count = len(self.gains)
        with blamed_on("problem", separator="."):
            labels = read_groups(self._file, self.group, count) if self.group else None
            return groups_of(np.arange(count), labels)

    @property
    def sizes(self) -> tuple[int, ...]:
        return (self.gains.shape[1],)

    @property
    def description(self) -> str:
        return f"gains from {self.path.name}"


Problem = Annotated[
    pydantic.SerializeAsAny[AbstractProblem],
    one_of({"rayleigh": Rayleigh, "layout": Layout, "file": GainFile}, default="rayleigh"),
]
