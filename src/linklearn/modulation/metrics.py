"""The task's metrics, and how a modem is measured in them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from linklearn.core.scores import BER, Metric, Score
from linklearn.core.seeds import derive_seed
from linklearn.core.units import to_db
from linklearn.modulation.codebooks import min_distance_sq, peak_to_average
from linklearn.modulation.information import information
from linklearn.modulation.link import Link
from linklearn.modulation.modem import Modem
from linklearn.modulation.simulation import simulate

MainMetric = Literal["gmi_bits", "mi_bits", "ser", "ber", "bler", "min_distance_sq"]

GMI = Metric("gmi_bits", "GMI", "bit/symbol", negligible=5e-4, spelling=".4f")
MI = Metric("mi_bits", "mutual information", "bit/symbol", negligible=5e-4, spelling=".4f")
SER = Metric("ser", "symbol error rate", lower_is_better=True, kind="rate", spelling=".3g")
BLER = Metric("bler", "block error rate", lower_is_better=True, kind="rate", spelling=".3g")
DISTANCE = Metric("min_distance_sq", "squared minimum distance", negligible=1e-6, spelling=".4g")
PAPR = Metric("papr_db", "peak-to-average power", "dB", lower_is_better=True, spelling=".2f")
SNR_GAIN = Metric("snr_gain_db", "SNR gained over the best baseline", "dB", spelling=".2f")

METRICS = {each.name: each for each in (GMI, MI, SER, BLER, BER, DISTANCE, PAPR, SNR_GAIN)}


def metrics_of(link: Link) -> list[Metric]:
    """Those that are defined on `link`."""
    if link.is_code:
        return [BLER, BER, DISTANCE, PAPR]
    return [GMI, MI, SER, BER, DISTANCE, PAPR] if link.bits else [MI, SER, DISTANCE, PAPR]


@dataclass(frozen=True)
class Meter:
    """Measures modems on one link. All that one meter measures see the same messages and noise."""

    link: Link
    seed: int
    min_errors: int
    max_trials: int

    def geometry(self, modem: Modem) -> list[Score]:
        """The distance is between the codewords as they arrive, in units of the power limit."""
        return [
            Score.exact(DISTANCE.name, min_distance_sq(self.link.arriving(modem))),
            Score.exact(PAPR.name, float(to_db(peak_to_average(modem.codebook)))),
        ]

    def information(self, modem: Modem, snr_db: float) -> list[Score]:
        if self.link.is_code:
            return []
        bits = information(self.link.channel, self.link.arriving(modem), snr_db)._asdict()
        point = {"snr_db": snr_db}
        return [
            Score.exact(name, value, point) for name, value in bits.items() if value is not None
        ]

    def errors(self, modem: Modem, snr_db: float, point_db: float | None = None) -> list[Score]:
        """Each point of a study has its own noise. `point_db` borrows that of another point."""
        link, point = self.link, {"snr_db": snr_db}
        seed = derive_seed(self.seed, f"{snr_db if point_db is None else point_db:g}")
        trials, messages, bits = simulate(
            link, modem, snr_db, seed, min_errors=self.min_errors, max_trials=self.max_trials
        )
        whole = Score((BLER if link.is_code else SER).name, messages, trials, point)
        return [whole, Score(BER.name, bits, trials * link.bits, point)] if link.bits else [whole]

    def score(
        self, metric: Metric, modem: Modem, snr_db: float, point_db: float | None = None
    ) -> Score:
        """One metric alone."""
        if metric.kind == "rate":
            scores = self.errors(modem, snr_db, point_db)
        else:
            scores = self.geometry(modem) if metric is DISTANCE else self.information(modem, snr_db)
        return next(score for score in scores if score.metric == metric.name)

    def shortfall(self, score: Score) -> np.ndarray:
        """For each unit, what more SNR would remove: its error rate, or the bits that it loses."""
        values = score.totals / score.weights
        return (
            values if METRICS[score.metric].lower_is_better else np.log2(self.link.count) - values
        )
