"""The contracts of sparse methods, and how a baseline is tuned."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, ClassVar

import numpy as np
import pydantic

from linklearn.core.errors import MethodFailed
from linklearn.core.method import AbstractMethod, Role
from linklearn.core.scores import Curve
from linklearn.core.task import Plan
from linklearn.core.units import to_db
from linklearn.sparse.model import Solver
from linklearn.sparse.signals import Data, Signals, Sizes

Layers = Annotated[int, pydantic.Field(ge=1, le=1000)]

_GRID_STEPS = 64
_COARSE_STRIDE = 8


@dataclass(frozen=True)
class Fitted:
    """What fitting a sparse method gives.

    Attributes:
        solvers: One for all SNRs, or one for each.
        parameters: The real numbers that were fitted.
    """

    solvers: tuple[Solver, ...]
    parameters: int
    curves: Sequence[Curve] = ()
    exhibits: Mapping[str, np.ndarray] = field(default_factory=dict)
    notes: Sequence[str] = ()


class AbstractRecovery(AbstractMethod):
    """A method that recovers signals from their measurements alone."""

    @abstractmethod
    def plan(self, sizes: Sizes) -> Plan: ...

    @abstractmethod
    def fit(self, data: Data, seed: int) -> Fitted: ...


class AbstractLayered(AbstractRecovery):
    """A method with a depth.

    Attributes:
        layers: Or iterations. By default, the study's.
    """

    layers: Layers | None = None

    @property
    def depth(self) -> int:
        assert self.layers is not None, "the task fills it in"
        return self.layers


class AbstractBaseline(AbstractRecovery):
    """A classical method with one setting, which is tuned on validation data for each SNR.

    Attributes:
        setting: Its name for the report.
        span: The least and the greatest value to try.
    """

    role: ClassVar[Role] = Role.BASELINE
    knows: ClassVar[str] = "the matrix and the SNR"
    setting: ClassVar[str]
    span: ClassVar[tuple[float, float]]

    @abstractmethod
    def family(self, data: Data, snr_db: float) -> Callable[[float], Solver]:
        """The solver as a function of the setting."""

    def plan(self, sizes: Sizes) -> Plan:
        return Plan(parameters=sizes.snrs)

    def fit(self, data: Data, seed: int) -> Fitted:
        validation, solvers, found = data.split("validation"), [], []
        for snr_db in data.snrs_db:
            family = self.family(data, snr_db)
            value = tune(family, self.span, validation, [snr_db])
            solvers.append(family(value))
            found.append(f"{value:.3g} at {snr_db:g} dB")
            _refuse_divergence(solvers[-1], validation, snr_db)
        note = f"Tuned {self.setting}: {', '.join(found)}."
        return Fitted(tuple(solvers), len(solvers), notes=[note])


def validation_db(solver: Solver, signals: Signals, snrs_db: Sequence[float]) -> float:
    """The mean of the NMSE in dB, in which each SNR counts alike."""
    errors = [signals.nmse(solver.solve(signals.measured(snr_db))) for snr_db in snrs_db]
    return float(to_db(errors).mean())


def tune(
    family: Callable[[float], Solver],
    span: tuple[float, float],
    signals: Signals,
    snrs_db: Sequence[float],
) -> float:
    """The best setting on a logarithmic grid, searched coarsely and then ever more finely."""
    values = np.geomspace(*span, _GRID_STEPS + 1)

    @cache
    def loss(index: int) -> float:
        return np.nan_to_num(validation_db(family(values[index]), signals, snrs_db), nan=np.inf)

    best, stride = min(range(0, len(values), _COARSE_STRIDE), key=loss), _COARSE_STRIDE
    while stride := stride // 2:
        best = min(best, max(best - stride, 0), min(best + stride, _GRID_STEPS), key=loss)
    return float(values[best])


def _refuse_divergence(solver: Solver, signals: Signals, snr_db: float) -> None:
    """Guessing zero scores 0 dB, so twice that error is no mere want of accuracy."""
    if not (nmse_db := validation_db(solver, signals, [snr_db])) < 3:
        error = f"{nmse_db:+.0f} dB" if np.isfinite(nmse_db) else "not finite"
        raise MethodFailed(
            f"it diverged at {snr_db:g} dB SNR: even at its best setting, the NMSE is {error}"
        )
