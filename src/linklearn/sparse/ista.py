"""`ista` and `fista`: proximal gradient descent on ½‖y − Ax‖² + λ‖x‖₁, plain and with momentum."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np

from linklearn.sparse.method import AbstractBaseline, AbstractLayered
from linklearn.sparse.signals import Data
from linklearn.sparse.thresholding import Thresholding


class Ista(AbstractBaseline, AbstractLayered):
    setting: ClassVar[str] = "penalty λ, for columns and non-zero entries of unit mean energy"
    span: ClassVar[tuple[float, float]] = (1e-3, 100.0)

    def family(self, data: Data, snr_db: float) -> Callable[[float], Thresholding]:
        unit = Thresholding.ista(data.matrix, 1.0, self.depth)
        return lambda penalty: replace(unit, thresholds=np.float32(penalty) * unit.thresholds)


class Fista(Ista):
    """With the momenta of Beck and Teboulle (2009)."""

    def family(self, data: Data, snr_db: float) -> Callable[[float], Thresholding]:
        plain, times = super().family(data, snr_db), [1.0]
        while len(times) < self.depth:
            times.append((1 + (1 + 4 * times[-1] ** 2) ** 0.5) / 2)
        momenta = np.array([0, *np.subtract(times[:-1], 1) / times[1:]], np.float32)
        return lambda penalty: replace(plain(penalty), momenta=momenta)
