"""The sparse task: recover x from y = Ax + noise, where most entries of x are zero."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
import pydantic

from linklearn.core.errors import InputError, MethodSkipped
from linklearn.core.figures import Figure
from linklearn.core.findings import Cost, Findings
from linklearn.core.folds import cross_validate
from linklearn.core.method import AbstractMethod
from linklearn.core.options import SnrList
from linklearn.core.scores import NMSE, Curve, Metric, Score, joined
from linklearn.core.seeds import derive_seed
from linklearn.core.splits import Samples, Split, scored_splits, thinned
from linklearn.core.task import AbstractTask, Outcome, Plan
from linklearn.core.timing import seconds_per_sample
from linklearn.sparse import figures
from linklearn.sparse.alista import Alista
from linklearn.sparse.amp import Amp
from linklearn.sparse.convergence import contraction_rate
from linklearn.sparse.ista import Fista, Ista
from linklearn.sparse.lista import LearnedIsta
from linklearn.sparse.method import AbstractLayered, AbstractRecovery, Fitted, Layers
from linklearn.sparse.model import Recoverer, Solver
from linklearn.sparse.omp import Omp
from linklearn.sparse.oracle import Oracle
from linklearn.sparse.problems import Gaussian, Problem
from linklearn.sparse.signals import Data, Signals, Sizes, Vectors, energies
from linklearn.sparse.sources import open_data
from linklearn.sparse.vamp import LearnedVamp, Vamp

CONTRACTION = Metric(
    "contraction_rate", "contraction rate per layer", lower_is_better=True, spelling=".3f"
)

_MAX_SPLIT_BYTES = 2_000_000_000
_LEAST_SUPPORT = 20
"""The entries that a split must expect to be non-zero, so that none is likely to have no energy."""

_VALUES_PER_TRACE = 2**23
_TIMED_SIGNALS = 512


class SparseTask(AbstractTask):
    """Recover sparse signals from fewer measurements than unknowns.

    Attributes:
        layers: Of every unfolded method, and the iterations of every baseline but OMP.
        target_nmse_db: The report gives the layers that each method needs to reach it.
    """

    method_table: ClassVar[Mapping[str, type[AbstractMethod]]] = {
        "ista": Ista,
        "fista": Fista,
        "omp": Omp,
        "amp": Amp,
        "vamp": Vamp,
        "lista": LearnedIsta,
        "alista": Alista,
        "learned-vamp": LearnedVamp,
        "oracle": Oracle,
    }
    default_methods: ClassVar[tuple[str, ...]] = tuple(method_table)

    snr_db: SnrList = (40,)
    layers: Layers = 16
    target_nmse_db: float = pydantic.Field(-15, ge=-100, lt=0)
    problem: Problem = Gaussian()
    samples: Samples = Samples()

    @property
    def title(self) -> str:
        (measurements, unknowns), problem = self.problem.shape, self.problem
        return (
            f"Sparse recovery of {unknowns} {'complex' if problem.is_complex else 'real'} unknowns "
            f"from {measurements} measurements, {problem.description}"
        )

    @property
    def metrics(self) -> Sequence[Metric]:
        return NMSE, CONTRACTION

    def prepare(self) -> "SparseTask":
        problem = self.problem.completed()
        task = self.model_copy(update={"problem": problem})
        if problem.signals:
            task._check_energy()
            return task
        # Signals with larger supports vary less, so fewer of them give the same precision.
        unknowns, density = problem.shape[1], problem.density or 1.0
        test = int(np.clip(2_000_000 // unknowns, 500, 20_000))
        samples = self.samples.filled(train=10 * test, validation=test // 4, test=test)
        bytes_each = task._sizes(0).value_bytes * sum(problem.shape)
        samples.check_memory(bytes_each, _MAX_SPLIT_BYTES, "signals")
        for split, count in samples:
            if count * unknowns * density < _LEAST_SUPPORT:
                raise InputError(
                    f"samples.{split}: the signals must hold {_LEAST_SUPPORT} non-zero entries "
                    f"between them, got {count:,} signals at problem.density = {density:g}"
                )
        return task.model_copy(update={"samples": samples})

    def _check_energy(self) -> None:
        live = np.count_nonzero(self.problem.recorded, axis=1)
        for split in filter(None, self._splits()):
            for name in Samples.model_fields:
                if not live[rows := split.rows(name, self.samples)].any():
                    raise InputError(
                        f"{self.problem.signals}: the {name} signals must not all be zero, got "
                        f"zeros in its {len(rows):,} rows from {rows[0]} on (counting from 0)"
                    )

    def _splits(self) -> Sequence[Split | None]:
        problem = self.problem
        if problem.signals is None:
            return [None]
        return scored_splits(problem.groups, grouped=problem.group is not None)

    def _sizes(self, train: int) -> Sizes:
        return Sizes(*self.problem.shape, self.problem.is_complex, train, len(self.snr_db))

    def complete(self, method: AbstractMethod) -> AbstractMethod:
        if isinstance(method, AbstractLayered) and method.layers is None:
            return method.model_copy(update={"layers": self.layers})
        return method

    def plan(self, method: AbstractRecovery | Oracle) -> Plan:
        split = self._splits()[0]
        if isinstance(method, Oracle):
            if split and self.problem.recorded[thinned(split.train, 1000)].all():
                raise MethodSkipped("the signals hold no exact zeros, so they have no support")
            return Plan()
        train = len(split.rows("train", self.samples)) if split else self.samples.train
        return method.plan(self._sizes(train or 0))

    def data(self, seed: int, split: Split | None = None) -> Data:
        """The matrix and signals of one seed. A file of signals needs its `split`."""
        return open_data(self.problem, self.samples, self.snr_db, split, seed)

    def evaluate(self, method: AbstractRecovery | Oracle, seed: int) -> Outcome:
        if isinstance(method, Oracle):
            scores = [_score_oracle(method, self.data(seed, split)) for split in self._splits()]
            return Outcome(joined(scores))

        folds = cross_validate(
            self._splits(),
            lambda split: self.data(seed, split),
            lambda data: method.fit(data, derive_seed(seed, "fit")),
            _score_fold,
        )
        tests, validations, traces = zip(*folds.scored, strict=True)
        data, fitted = folds.data, folds.fitted
        model = _model(fitted, data)
        test, marks = joined(tests), model.solver().marks
        curves = [
            Curve(NMSE.name, "layer", marks, NMSE.of(errors, score.weights.sum()), score.point)
            for score, errors in zip(test, np.sum(traces, axis=0), strict=True)
        ]
        rates = [
            Score.exact(CONTRACTION.name, contraction_rate(marks, curve.values), curve.point)
            for curve in curves
        ]
        measured = data.split("validation").measured(self.snr_db[-1])[:_TIMED_SIGNALS]
        measured = measured * np.float64(model.measurement_scale)
        latency_s = seconds_per_sample(lambda: model(measured), len(measured))
        return Outcome(
            test=test + rates,
            validation=joined(validations),
            model=model,
            cost=Cost.of(method, model, latency_s, folds.seconds),
            curves=[*curves, *fitted.curves],
            exhibits=fitted.exhibits,
            notes=fitted.notes,
        )

    def figures(self, findings: Findings) -> Sequence[Figure]:
        return figures.describe(findings, self.snr_db, self.target_nmse_db)

    def notes(self, findings: Findings) -> Sequence[str]:
        notes = [
            "Every signal has the SNR itself: its noise is scaled to the power of its own "
            "measurements. NMSE is the total error over the total energy.",
            "The contraction rate is the factor by which a layer shrinks the squared error, fitted "
            "over the first nine tenths of the fall in dB.",
        ]
        if self.problem.signals:
            notes.append(
                "The measurements are simulated from the file's signals. The oracle is a bound "
                "only if their non-zero entries are independent and Gaussian: a method that "
                "learns other structure, such as a few fixed amplitudes, can rightly beat it."
            )
        return notes

    def remarks(self, findings: Findings) -> Sequence[str]:
        return figures.layers_needed(findings, self.snr_db[-1], self.target_nmse_db)


def _model(fitted: Fitted, data: Data) -> Recoverer:
    return Recoverer(
        data.matrix * data.matrix_scale,
        fitted.solvers,
        data.snrs_db,
        data.matrix_scale * data.signal_scale,
        data.signal_scale,
        fitted.parameters,
    )


def _summed(signals: Signals, estimates: Vectors, data: Data, snr_db: float) -> Score:
    """In the user's units, in which the folds of a cross-validation add up."""
    sums = data.signal_scale**2 * np.array([signals.errors(estimates), energies(signals.values)])
    return Score.summed(NMSE.name, sums[0], sums[1], signals.units, {"snr_db": snr_db})


def _score_fold(fitted: Fitted, data: Data) -> tuple[list[Score], list[Score], list[np.ndarray]]:
    """The test scores, the validation scores, and the test errors by layer at each SNR."""
    model = _model(fitted, data)
    traces = [_trace(model.solver(snr_db), data, snr_db) for snr_db in data.snrs_db]
    return _score(model, data, "test"), _score(model, data, "validation"), traces


def _score(model: Recoverer, data: Data, split: str) -> list[Score]:
    signals = data.split(split)
    return [
        _summed(signals, model.solver(snr_db).solve(signals.measured(snr_db)), data, snr_db)
        for snr_db in data.snrs_db
    ]


def _score_oracle(oracle: Oracle, data: Data) -> list[Score]:
    signals = data.split("test")
    return [
        _summed(signals, oracle.estimate(signals, data.prior, snr_db), data, snr_db)
        for snr_db in data.snrs_db
    ]


def _trace(solver: Solver, data: Data, snr_db: float) -> np.ndarray:
    """The total squared error of the test signals at each of the solver's marks."""
    signals = data.split("test")
    measured, values = signals.measured(snr_db), signals.values[:, None]
    size = 1 << (_VALUES_PER_TRACE // (len(solver.marks) * values.shape[2])).bit_length()
    parts = (slice(start, start + size) for start in range(0, len(values), size))
    errors = [energies(solver.trace(measured[rows]) - values[rows]).sum(axis=0) for rows in parts]
    return data.signal_scale**2 * np.sum(errors, axis=0)
