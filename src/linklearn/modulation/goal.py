"""What methods are tuned for, and the choices that all of them leave to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from linklearn.core.scores import Metric
from linklearn.core.units import from_db
from linklearn.modulation.codebooks import Codebook
from linklearn.modulation.criteria import informative_snr_db
from linklearn.modulation.link import Link
from linklearn.modulation.metrics import Meter
from linklearn.modulation.modem import Modem

_TUNING_TRIALS = 2**17
_MAX_BACKOFF_DB = 15.0


@dataclass(frozen=True)
class Goal:
    """The best `metric` on `link` at one SNR. Tuning has its own noise, apart from any test's."""

    link: Link
    metric: Metric
    snr_db: float

    @property
    def tuning_snr_db(self) -> float:
        return informative_snr_db(self.link, self.snr_db)

    def at(self, snr_db: float) -> "Goal":
        return replace(self, snr_db=snr_db)

    def best_of(self, modems: Sequence[Modem]) -> Modem:
        return min(modems, key=self._shortfall) if len(modems) > 1 else modems[0]

    def backed_off(self, codebook: Codebook, fitted: int = 0) -> Modem:
        """A modem that sends `codebook` at its best level within the power limit."""
        full = self.link.full_power(codebook)

        def at(backoff_db: float) -> Modem:
            return self.link.modem(full * np.sqrt(from_db(-backoff_db)), fitted)

        if self.link.channel.is_linear:
            return at(0)
        found = optimize.minimize_scalar(
            lambda backoff_db: self._shortfall(at(backoff_db)),
            bounds=(0, _MAX_BACKOFF_DB),
            options={"xatol": 0.1},
        )
        return self.best_of([at(0), at(found.x)])

    def _shortfall(self, modem: Modem) -> float:
        meter = Meter(self.link, 0, _TUNING_TRIALS, _TUNING_TRIALS)
        return float(meter.shortfall(meter.score(self.metric, modem, self.tuning_snr_db)).mean())
