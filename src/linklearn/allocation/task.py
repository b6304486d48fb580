"""The allocation task: choose the powers of interfering links for the highest sum rate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Annotated, ClassVar

import numpy as np
import pydantic

from linklearn.allocation import figures
from linklearn.allocation.exhaustive import Exhaustive
from linklearn.allocation.full_power import FullPower
from linklearn.allocation.graph_net import GraphNet
from linklearn.allocation.greedy import Greedy
from linklearn.allocation.method import AbstractAllocation, AbstractAllocator, Fitted, Networks
from linklearn.allocation.problems import (
    AbstractSimulation,
    GainFile,
    Problem,
    Rayleigh,
)
from linklearn.allocation.rates import MAX_GAIN, MEAN_POWER, SUM_RATE
from linklearn.allocation.wmmse import Wmmse
from linklearn.core.errors import InputError
from linklearn.core.figures import Figure
from linklearn.core.findings import Cost, Findings
from linklearn.core.folds import cross_validate
from linklearn.core.method import AbstractMethod
from linklearn.core.options import Distinct, Several
from linklearn.core.scores import Metric, Score, joined
from linklearn.core.seeds import derive_seed
from linklearn.core.splits import (
    MAX_UNITS,
    Samples,
    Split,
    contiguous_blocks,
    scored_splits,
    units_of,
)
from linklearn.core.task import AbstractTask, Outcome, Plan
from linklearn.core.timing import seconds_per_sample
from linklearn.core.units import from_db, to_db

_MAX_SPLIT_BYTES = 4_000_000_000
_LEAST_PEAK_SNR_DB = -40


class AllocationTask(AbstractTask):
    """Choose the powers of interfering links.

    Attributes:
        snr_db: The maximum power over the noise power, at unit gain. Gains in physical units need
            100 dB and more.
    """

    method_table: ClassVar[Mapping[str, type[AbstractMethod]]] = {
        "full-power": FullPower,
        "wmmse": Wmmse,
        "greedy": Greedy,
        "exhaustive": Exhaustive,
        "graph-net": GraphNet,
    }
    default_methods: ClassVar[tuple[str, ...]] = ("full-power", "wmmse", "greedy", "graph-net")

    snr_db: Annotated[Several[Annotated[float, pydantic.Field(ge=-200, le=200)]], Distinct] = (0,)
    problem: Problem = Rayleigh()
    samples: Samples = Samples()

    @property
    def title(self) -> str:
        sizes = ", ".join(map(str, self.problem.sizes))
        return f"Power allocation on {sizes} links, {self.problem.description}"

    @property
    def metrics(self) -> Sequence[Metric]:
        label = "weighted sum rate" if self.problem.weights else SUM_RATE.label
        return replace(SUM_RATE, label=label), MEAN_POWER

    def prepare(self) -> "AllocationTask":
        self.problem.check_weights()
        if isinstance(self.problem, GainFile):
            self._check_snrs(float(self.problem.gains.max()))
            self._splits()  # checks the groups
            return self
        assert isinstance(self.problem, AbstractSimulation)
        self._check_snrs(1.0)
        # Large networks average over more links, so fewer of them give the same precision.
        entries = self.problem.sizes[-1] ** 2
        test = int(np.clip(20_000_000 // entries, 50, 10_000))
        samples = self.samples.filled(train=4 * test, validation=test // 5, test=test)
        samples.check_memory(4 * entries, _MAX_SPLIT_BYTES, "gains")
        return self.model_copy(update={"samples": samples})

    def _check_snrs(self, gain: float) -> None:
        for snr_db in self.snr_db:
            if not from_db(_LEAST_PEAK_SNR_DB) <= (snr := gain * from_db(snr_db)) <= MAX_GAIN:
                raise InputError(
                    f"snr_db: must put a gain of {gain:.3g} between {_LEAST_PEAK_SNR_DB} and "
                    f"{to_db(MAX_GAIN):g} dB over the noise, got {snr_db:g}, which puts it at "
                    f"{to_db(snr):.0f} dB; it is the maximum power in dBm less the noise in dBm"
                )

    def plan(self, method: AbstractAllocation) -> Plan:
        split = self._splits()[0]
        count = len(split.rows("train", self.samples)) if split else self.samples.train
        return method.plan(self.problem.sizes[-1], count or 0)

    def evaluate(self, method: AbstractAllocation, seed: int) -> Outcome:
        folds = cross_validate(
            self._splits(),
            lambda split: self._networks(split, seed),
            lambda networks: method.fit(networks, derive_seed(seed, "fit")),
            _score_fold,
        )
        tests, validations = zip(*folds.scored, strict=True)
        links = self.problem.sizes[-1]
        model = replace(folds.fitted.model, links=links, weights=self.problem.weights)
        gains = folds.data("validation").at(self.snr_db[-1], links)
        latency_s = seconds_per_sample(lambda: model(gains), len(gains))
        return Outcome(
            test=joined(tests),
            validation=joined(validations),
            model=model,
            cost=Cost.of(method, model, latency_s, folds.seconds),
            curves=folds.fitted.curves,
            exhibits=figures.policy_exhibits(gains, model(gains)),
        )

    def _splits(self) -> Sequence[Split | None]:
        if not isinstance(self.problem, GainFile):
            return [None]
        return scored_splits(self.problem.groups, grouped=self.problem.group is not None)

    def _networks(self, split: Split | None, seed: int) -> Callable[[str], Networks]:
        """Gives each part of the data when it is first asked for."""
        problem = self.problem

        @cache
        def part(name: str) -> Networks:
            if split and isinstance(problem, GainFile):
                rows = split.rows(name, self.samples)
                gains = np.asarray(problem.gains[rows], np.float32)
                units = units_of(problem.groups[rows], grouped=problem.group is not None)
            else:
                assert isinstance(problem, AbstractSimulation)
                gains = problem.sample(self.samples.count(name), derive_seed(seed, name))
                units = contiguous_blocks(len(gains), MAX_UNITS)
            return Networks(gains, units, self.snr_db, problem.sizes, problem.weights)

        return part

    def figures(self, findings: Findings) -> Sequence[Figure]:
        return figures.describe(findings, self.metrics[0], self.snr_db, self.problem.sizes)

    def notes(self, findings: Findings) -> Sequence[str]:
        return [
            "SNR is the maximum power over the noise power at unit gain. Interference is treated "
            "as noise, and every method but full-power sees all the gains, without error or delay.",
            "The optimum is not known. WMMSE stops at a local one, and the on/off searches try "
            "no partial powers, so exhaustive is a baseline and not a bound.",
            "The FLOPs of wmmse, greedy and exhaustive are worst cases, since their work depends "
            "on the gains. Compare the latencies.",
        ]

    def remarks(self, findings: Findings) -> Sequence[str]:
        return figures.shares_of_wmmse(findings)


def _score_fold(
    fitted: Fitted, networks: Callable[[str], Networks]
) -> tuple[list[Score], list[Score]]:
    return _score(fitted.model, networks("test")), _score(fitted.model, networks("validation"))


def _score(model: AbstractAllocator, networks: Networks) -> list[Score]:
    return [
        Score.summed(metric.name, values, np.ones(len(values)), networks.units, point)
        for point, rates, powers in networks.outcomes(model)
        for metric, values in ((SUM_RATE, rates), (MEAN_POWER, powers.mean(axis=1)))
    ]
