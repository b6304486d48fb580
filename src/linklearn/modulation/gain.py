"""The SNR gained: how much more of it the best baseline needs to do as well."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from scipy import optimize

from linklearn.core.scores import Score
from linklearn.modulation.metrics import METRICS, SNR_GAIN

Shortfall = Callable[[float], np.ndarray]
"""From extra SNR in dB to a baseline's error rate or lost bits, for each unit of the test."""

_STEPS_DB = (0.5, 1.0, 2.0, 3.0, 5.0, 8.0, 16.0)
_MIN_ERRORS = 100
_MIN_BITS_LOST = 1e-3


def snr_gain(score: Score, own: np.ndarray, baselines: Sequence[Shortfall]) -> Score | None:
    """The gain at the point of `score`, whose shortfall is `own`.

    None where too little is lost to measure it, or where no baseline comes within 16 dB.
    """
    is_rate = METRICS[score.metric].kind == "rate"
    if score.totals.sum() < _MIN_ERRORS if is_rate else own.mean() < _MIN_BITS_LOST:
        return None
    least = None
    for baseline in sorted(map(cache, baselines), key=lambda each: each(0.0).mean()):
        if least is None or baseline(least.mean()).mean() < own.mean():
            gains = _gains(own, baseline)
            least = least if gains is None else gains
    return None if least is None else Score(SNR_GAIN.name, least, np.ones(len(least)), score.point)


def _gains(own: np.ndarray, baseline: Shortfall) -> np.ndarray | None:
    """The gain, plus each unit's first-order effect on it, from which its interval follows."""

    def excess(extra_db: float) -> float:
        return float(np.log(max(baseline(extra_db).mean() / own.mean(), 1e-6)))

    sign, near = np.copysign(1, excess(0.0)), 0.0
    for far in sign * np.array(_STEPS_DB):
        if sign * excess(far) < 0:
            # Simulation is dear and noisy, so it stops early and leaves the rest to the last line.
            gain = optimize.brentq(excess, near, far, xtol=0.1 if len(own) > 1 else 0.002)
            slope = (excess(near) - excess(far)) / (far - near)
            return gain + (baseline(gain) - own) / own.mean() / slope
        near = far
    return None
