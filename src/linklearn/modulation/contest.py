"""Scores modems over a study's SNRs, with the baselines at their best at each."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from linklearn.core.errors import MethodSkipped
from linklearn.core.method import Role
from linklearn.core.scores import Score
from linklearn.modulation.gain import snr_gain
from linklearn.modulation.goal import Goal
from linklearn.modulation.method import AbstractDesigner, Fit
from linklearn.modulation.metrics import DISTANCE, Meter
from linklearn.modulation.modem import Modem


@dataclass(frozen=True)
class Contest:
    """Each baseline is fitted once, since the learned methods' gains need it again."""

    goal: Goal
    snr_db: Sequence[float]
    baselines: Sequence[AbstractDesigner]
    _fits: dict[AbstractDesigner, Fit] = field(default_factory=dict)
    _modems: dict[tuple[AbstractDesigner, int], Modem] = field(default_factory=dict)

    def fit(self, method: AbstractDesigner, seed: int) -> Fit:
        if method.role is Role.LEARNED:
            return method.fit(self.goal, seed)
        if method not in self._fits:
            self._fits[method] = method.fit(self.goal, seed)
        return self._fits[method]

    def test(self, method: AbstractDesigner, modem: Modem, meter: Meter) -> list[Score]:
        """Every metric at every SNR."""
        scores, is_learned = [], method.role is Role.LEARNED
        for snr_db in self.snr_db:
            used = modem if is_learned else self._baseline_at(method, snr_db)
            own = [*meter.information(used, snr_db), *meter.errors(used, snr_db)]
            scores += own
            for score in own:
                if is_learned and score.metric == self.goal.metric.name:
                    rivals = [
                        partial(self._shortfall, each, meter, snr_db) for each in self._rivals
                    ]
                    scores += filter(None, [snr_gain(score, meter.shortfall(score), rivals)])
        return [*scores, *meter.geometry(modem)]

    def validate(self, method: AbstractDesigner, test: list[Score], meter: Meter) -> list[Score]:
        """A baseline's main metric on other noise, unless it is exact."""
        metric = self.goal.metric
        if method.role is Role.LEARNED or metric.kind != "rate":
            return [score for score in test if score.metric == metric.name]
        return [meter.score(metric, self._baseline_at(method, db), db) for db in self.snr_db]

    def _baseline_at(self, method: AbstractDesigner, snr_db: float) -> Modem:
        """With the best back-off for the nearest whole dB."""
        modem, key = self.fit(method, 0).modem, (method, round(snr_db))
        if self.goal.link.channel.is_linear or self.goal.metric is DISTANCE:
            return modem
        if key not in self._modems:
            self._modems[key] = self.goal.at(key[1]).backed_off(modem.codebook)
        return self._modems[key]

    def _shortfall(
        self, method: AbstractDesigner, meter: Meter, point_db: float, extra_db: float
    ) -> np.ndarray:
        snr_db = point_db + extra_db
        modem = self._baseline_at(method, snr_db)
        return meter.shortfall(meter.score(self.goal.metric, modem, snr_db, point_db))

    @cached_property
    def _rivals(self) -> list[AbstractDesigner]:
        """The baselines that apply to the link."""
        rivals = []
        for method in self.baselines:
            with suppress(MethodSkipped):
                method.plan(self.goal.link)
                rivals.append(method)
        return rivals
