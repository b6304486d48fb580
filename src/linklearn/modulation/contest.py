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
    """A baseline's fit and scores are kept, since each learned method's gain needs them again."""

    goal: Goal
    snr_db: Sequence[float]
    baselines: Sequence[AbstractDesigner]
    _fits: dict[AbstractDesigner, Fit] = field(default_factory=dict)
    _modems: dict[tuple[AbstractDesigner, int], Modem] = field(default_factory=dict)
    _scores: dict[tuple[AbstractDesigner, Meter, float, float], Score] = field(default_factory=dict)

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
            for score in (each for each in own if each.metric == self.goal.metric.name):
                if is_learned:
                    rivals = [partial(self._shortfall, one, meter, snr_db) for one in self._rivals]
                    scores += filter(None, [snr_gain(score, meter.shortfall(score), rivals)])
                else:
                    self._scores[method, meter, snr_db, 0.0] = score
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
        if (key := (method, meter, point_db, extra_db)) not in self._scores:
            snr_db = point_db + extra_db
            modem = self._baseline_at(method, snr_db)
            self._scores[key] = meter.score(self.goal.metric, modem, snr_db, point_db)
        return meter.shortfall(self._scores[key])

    @cached_property
    def _rivals(self) -> list[AbstractDesigner]:
        """The baselines that apply to the link."""
        rivals = []
        for method in self.baselines:
            with suppress(MethodSkipped):
                method.plan(self.goal.link)
                rivals.append(method)
        return rivals
