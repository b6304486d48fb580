"""The `modulation` task: constellations and short block codes on a memoryless channel."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Annotated, Any, ClassVar

import numpy as np
import pydantic

from linklearn.core.errors import InputError, blamed_on
from linklearn.core.figures import Figure
from linklearn.core.findings import Cost, Findings
from linklearn.core.method import AbstractMethod
from linklearn.core.options import SnrList, middle, one_of
from linklearn.core.scores import BER, Metric, Score
from linklearn.core.seeds import derive_seed
from linklearn.core.splits import Samples
from linklearn.core.task import AbstractTask, Outcome, Plan
from linklearn.core.timing import timed
from linklearn.core.units import from_db, to_db
from linklearn.modulation import audit, figures
from linklearn.modulation.autoencoder import Autoencoder
from linklearn.modulation.baselines import (
    AbstractBaseline,
    Apsk,
    File,
    Hamming,
    Linear,
    Psk,
    Qam,
    Uncoded,
)
from linklearn.modulation.channels import CHANNELS, AbstractChannel, Awgn, PhaseNoise, Rayleigh
from linklearn.modulation.codebooks import MAX_MESSAGES
from linklearn.modulation.contest import Contest
from linklearn.modulation.criteria import METRIC_OF, objective_for
from linklearn.modulation.files import read_points
from linklearn.modulation.goal import Goal
from linklearn.modulation.link import Link, PowerLimit
from linklearn.modulation.method import Capacity
from linklearn.modulation.metrics import (
    DISTANCE,
    GMI,
    METRICS,
    MI,
    SNR_GAIN,
    MainMetric,
    Meter,
    metrics_of,
)
from linklearn.modulation.shaped import Shaped
from linklearn.modulation.simulation import NUM_UNITS, latency_s

_MAX_CODE_LENGTH = 32


class ModulationTask(AbstractTask):
    """The keys of a modulation study.

    Attributes:
        points: The size of the constellation. By default that of the user's file, or 16.
        code: (n, k): a block code of k bits in n real uses, in place of a constellation.
        metric: The main one, which tunes the baselines and decides the verdict.
        design_snr_db: The one SNR at which every method is fitted.
        min_errors: An error rate is simulated up to this many errors, or `samples.test` trials.
    """

    method_table: ClassVar[Mapping[str, type[AbstractMethod]]] = {
        "qam": Qam,
        "psk": Psk,
        "apsk": Apsk,
        "hamming": Hamming,
        "linear": Linear,
        "uncoded": Uncoded,
        "file": File,
        "autoencoder": Autoencoder,
        "shaped": Shaped,
        "capacity": Capacity,
    }

    points: Annotated[int, pydantic.Field(ge=2, le=MAX_MESSAGES)] | None = None
    code: tuple[int, int] | None = None
    metric: MainMetric | None = None
    design_snr_db: Annotated[float, pydantic.Field(ge=-40, le=60)] | None = None
    snr_db: SnrList | None = None
    power_limit: PowerLimit = "mean"
    min_errors: int = pydantic.Field(5000, ge=10, le=1_000_000_000)
    channel: Annotated[pydantic.SerializeAsAny[AbstractChannel], one_of(CHANNELS)] = Awgn()
    samples: Samples = Samples()

    _baselines: tuple[AbstractBaseline, ...] = ()
    _contest: Contest = pydantic.PrivateAttr()

    @property
    def default_methods(self) -> tuple[str, ...]:  # type: ignore[override]
        if self.code:
            return "uncoded", "hamming", "linear", "autoencoder"
        return "qam", "psk", "apsk", "autoencoder", "shaped", "capacity"

    @property
    def link(self) -> Link:
        shape = (2 ** self.code[1], self.code[0], 1) if self.code else (self.points or 16, 1, 2)
        return Link(shape, self.channel, self.power_limit)

    @property
    def title(self) -> str:
        sent = f"A {self.code} block code" if self.code else f"{self.link.count} points"
        limit = ", under a peak power limit" if self.power_limit == "peak" else ""
        return f"{sent} through {self.channel}{limit}"

    @property
    def metrics(self) -> Sequence[Metric]:
        main = self._contest.goal.metric
        return list(dict.fromkeys([main, SNR_GAIN, *metrics_of(self.link)]))

    @property
    def rivals(self) -> Sequence[AbstractBaseline]:
        return self._baselines

    def among(self, methods: Sequence[Any]) -> "ModulationTask":
        self._check_code()
        task = self
        if self.points is None and self.code is None:
            with blamed_on("method.file.path"):
                sizes = [len(read_points(each.path)) for each in methods if isinstance(each, File)]
            task = self.model_copy(update={"points": sizes[0] if sizes else self.link.count})
        task = task.model_copy(update={"metric": self.metric or task._default_metric(methods)})
        task._baselines = tuple(each for each in methods if isinstance(each, AbstractBaseline))
        return task

    def prepare(self) -> "ModulationTask":
        metric = self._main_metric()
        design_db = self.design_snr_db
        if design_db is None:
            design_db = middle(self.snr_db) if self.snr_db else self._usual_db(metric)
        offsets = np.arange(-2, 3) * (1.5 if self.code else 3.0)
        snr_db = self.snr_db or tuple(np.unique(np.clip(design_db + offsets, -40, 60)).tolist())
        limits = {"validation": 1_000_000, "test": 10_000_000}
        for split in limits:
            if (trials := self.samples.count(split) or limits[split]) < NUM_UNITS:
                raise InputError(f"samples.{split}: must be at least {NUM_UNITS}, got {trials}")
            limits[split] = trials
        samples = self.samples.model_copy(update=limits)
        filled = {"metric": metric.name, "design_snr_db": design_db, "snr_db": snr_db}
        task = self.model_copy(update=filled | {"samples": samples})
        task._contest = Contest(Goal(self.link, metric, design_db), snr_db, self.rivals)
        return task

    def complete(self, method: Any) -> AbstractMethod:
        if isinstance(method, Shaped) and method.objective is None:
            return method.model_copy(update={"objective": objective_for(self.metrics[0].name)})
        if isinstance(method, Autoencoder) and "steps" not in method.model_fields_set:
            steps = ceil((self.samples.train or 0) / method.batch_size) or method.steps
            return method.model_copy(update={"steps": steps})
        return method

    def plan(self, method: Any) -> Plan:
        return method.plan(self.link)

    def evaluate(self, method: Any, seed: int) -> Outcome:
        contest = self._contest
        if isinstance(method, Capacity):
            return Outcome(self._capacities())
        test, validation = (
            Meter(self.link, derive_seed(seed, split), self.min_errors, self.samples.count(split))
            for split in ("test", "validation")
        )
        (modem, curves, notes), fit_s = timed(contest.fit, method, seed)
        scores = contest.test(method, modem, test)
        latency = latency_s(self.link, modem, contest.goal.snr_db)
        return Outcome(
            test=scores,
            validation=contest.validate(method, scores, validation),
            model=modem,
            cost=Cost.of(method, modem, latency, fit_s),
            curves=curves,
            exhibits=figures.exhibits(contest.goal, modem),
            notes=[" ".join([*audit.describe_modem(modem), *notes])],
        )

    def figures(self, findings: Findings) -> Sequence[Figure]:
        return figures.describe(findings, self._contest.goal)

    def notes(self, findings: Findings) -> Sequence[str]:
        link, goal = self.link, self._contest.goal
        notes = [
            f"SNR is Es/N0, where Es is the {self.power_limit} power that each use may have. Eb/N0 "
            f"is that {-link.bits_per_use_db:+.2f} dB.",
            f"Every method is fitted once, for {goal.snr_db:g} dB. Error rates run to "
            f"{self.min_errors:,} errors or {self.samples.test:,} trials, on the same messages and "
            "noise for every method.",
        ]
        if goal.tuning_snr_db < goal.snr_db:
            notes.append(
                f"At {goal.snr_db:g} dB too little is lost to tell designs apart, so tuning and "
                f"training took place at {goal.tuning_snr_db:.3g} dB."
            )
        if not link.channel.is_linear:
            notes.append(
                "Baselines choose their back-off anew at each SNR, and learned methods keep theirs."
            )
        return notes

    def remarks(self, findings: Findings) -> Sequence[str]:
        main = self._contest.goal.metric
        aside = " Under GMI at a low SNR, merging points can be optimal." if main is GMI else ""
        return [
            f"{name}: {fault}{aside}"
            for name, shown in findings.exhibits.items()
            if shown
            for fault in audit.faults(shown["codebook"])
        ]

    def _check_code(self) -> None:
        if self.code is None:
            return
        (length, bits), most_bits = self.code, MAX_MESSAGES.bit_length() - 1
        if self.points is not None:
            raise InputError(f"points: must be left out when code is given, got {self.points}")
        if not (1 <= length <= _MAX_CODE_LENGTH and 1 <= bits <= most_bits):
            raise InputError(
                f"code: must be [n, k], with n from 1 to {_MAX_CODE_LENGTH} uses and k from 1 to "
                f"{most_bits} bits, got {list(self.code)}"
            )
        if isinstance(self.channel, PhaseNoise):
            raise InputError("channel.model: must not be 'phase-noise' for a code, which is real")

    def _default_metric(self, methods: Sequence[Any]) -> str:
        """What the learned methods optimise, so that the baselines are tuned for it too."""
        link = self.link
        shaped = [each.objective for each in methods if isinstance(each, Shaped)]
        if shaped and shaped[0] and METRICS[METRIC_OF[shaped[0]]] in metrics_of(link):
            return METRIC_OF[shaped[0]]
        if not shaped and not link.is_code and any(isinstance(m, Autoencoder) for m in methods):
            return "ser"
        return metrics_of(link)[0].name

    def _main_metric(self) -> Metric:
        usable = metrics_of(self.link)
        if (metric := METRICS[self.metric or usable[0].name]) in usable:
            return metric
        if metric in (GMI, BER) and not self.code:
            raise InputError(
                f"metric: {metric.name!r} is a bit metric, which needs a power of two of points, "
                f"got {self.link.count}; use 'mi_bits' or 'ser'"
            )
        kind = "a block code" if self.code else "a constellation"
        choices = ", ".join(each.name for each in usable[: usable.index(DISTANCE) + 1])
        raise InputError(f"metric: for {kind} it must be one of {choices}, got {metric.name!r}")

    def _usual_db(self, metric: Metric) -> float:
        """Where such a link is run: with an outer code for information, else without one."""
        fading_db = 6 if isinstance(self.channel, Rayleigh) else 0
        if self.code:
            return float(round(self.link.bits_per_use_db + 5 + fading_db))
        margin_db = -3 + fading_db / 2 if metric in (GMI, MI) else 4 + fading_db
        return float(np.round(to_db(self.link.count) + margin_db))

    def _capacities(self) -> list[Score]:
        return [
            Score.exact(metric.name, self.channel.capacity_bits(from_db(db).item()), {"snr_db": db})
            for db in self._contest.snr_db
            for metric in metrics_of(self.link)
            if metric in (GMI, MI)
        ]
