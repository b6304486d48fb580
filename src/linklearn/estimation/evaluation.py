"""Fits a method on each fold, scores it, and builds the model to hand over."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from linklearn.core.findings import Cost
from linklearn.core.scores import BER, Score, joined
from linklearn.core.seeds import derive_seed
from linklearn.core.task import Outcome
from linklearn.core.timing import seconds_per_sample, timed
from linklearn.core.units import from_db
from linklearn.estimation.bounds import AbstractBound, PerfectCsi
from linklearn.estimation.calibration import Calibration
from linklearn.estimation.data import Batch, Data
from linklearn.estimation.estimator import Estimator
from linklearn.estimation.figures import exhibit
from linklearn.estimation.filters import AbstractFilter, Estimates
from linklearn.estimation.link import Link
from linklearn.estimation.method import AbstractEstimation, Training
from linklearn.estimation.noise_meter import NoiseMeter
from linklearn.estimation.problem import Problem
from linklearn.estimation.scoring import Estimate, score
from linklearn.learning.compilation import cache_compilations, on_device


@dataclass(frozen=True)
class Fit:
    """What a method gave on each fold, the model to hand over, and the first fold's training."""

    by_fold: list[tuple[AbstractFilter, NoiseMeter]]
    model: Estimator
    seconds: float
    first: Training


@dataclass(frozen=True)
class Evaluation:
    """How a study scores its methods. `EstimationTask` describes the fields."""

    problem: Problem
    snr_db: tuple[float, ...]
    link: Link | None
    noise_variance: Literal["known", "estimated"]
    noise_error_db: float

    def of_bound(self, bound: AbstractBound, seed: int) -> Outcome:
        cache_compilations()
        tests = [fold.test for fold in self.problem.folds(seed)]
        scores = joined([score(bound.on(test), test, self.snr_db, self.link) for test in tests])
        if isinstance(bound, PerfectCsi):
            return Outcome([each for each in scores if each.metric == BER.name])
        return Outcome(scores, exhibits=exhibit(bound.on(tests[0]), tests[0], self.snr_db))

    def fit(self, method: AbstractEstimation, seed: int) -> Fit:
        cache_compilations()
        trainings, by_fold, seconds = [], [], []
        for fold in self.problem.folds(seed):
            training = Training(fold.train, fold.validation, self.snr_db, derive_seed(seed, "fit"))
            filter, spent = timed(method.fit, training)
            filter = on_device(filter)
            seconds.append(spent)
            by_fold.append((filter, NoiseMeter.fit(training)))
            trainings.append(training)
        model = finish(filter, training, fold.validation, by_fold[-1][1])
        if len(by_fold) > 1:
            model = self._refitted(method, trainings, model, seed)
        return Fit(by_fold, model, float(np.median(seconds)), trainings[0])

    def of_fit(self, fit: Fit, seed: int) -> Outcome:
        folds, model = self.problem.folds(seed), fit.model
        tests: list[list[Score]] = []
        validations: list[list[Score]] = []
        for fold, (filter, meter) in zip(folds, fit.by_fold, strict=True):
            estimate = self._estimate(filter, on_device(meter))
            tests.append(score(estimate, fold.test, self.snr_db, self.link))
            validations.append(score(estimate, fold.validation, self.snr_db))
        exhibits = exhibit(estimate, folds[-1].test, self.snr_db)
        latency_s = latency(model.filter, folds[0].test)
        cost = Cost(model.num_parameters, model.flops, latency_s, fit.seconds)
        curves, notes = fit.first.curves, fit.first.notes
        return Outcome(joined(tests), joined(validations), model, cost, curves, exhibits, notes)

    def _refitted(
        self, method: AbstractEstimation, folds: list[Training], last: Estimator, seed: int
    ) -> Estimator:
        """No data is left to calibrate it on, so it keeps the last fold's error variance."""
        settled = {
            name: np.median([fold.chosen[name] for fold in folds], axis=0)
            for name in folds[0].chosen
        }
        training = Training(
            self.problem.everything(seed), None, self.snr_db, folds[0].seed, settled
        )
        return replace(last, filter=on_device(method.fit(training)), meter=NoiseMeter.fit(training))

    def _estimate(self, filter: AbstractFilter, meter: NoiseMeter) -> Estimate:
        error = np.float32(from_db(self.noise_error_db))

        def estimate(batch: Batch, variance: float) -> Estimates:
            observed = batch.observed(variance)
            told = np.full(len(batch.rows), variance, np.float32)
            variances = meter(observed) if self.noise_variance == "estimated" else told
            return filter.apply(observed, variances * error)

        return estimate


def finish(
    filter: AbstractFilter, training: Training, unseen: Data, meter: NoiseMeter | None = None
) -> Estimator:
    """Adds what a filter needs for use on its own: a noise meter and an error variance."""
    calibration = Calibration.measure(filter, unseen, training.snr_db)
    power = training.data.source.power
    return Estimator(training.layout, power, filter, meter or NoiseMeter.fit(training), calibration)


def latency(filter: AbstractFilter, data: Data) -> float:
    """Seconds per sample, in a batch."""
    observed = next(data.batches()).observed(0.1)
    variances = np.full(len(observed), 0.1, np.float32)
    return seconds_per_sample(lambda: np.asarray(filter.apply(observed, variances)), len(observed))
