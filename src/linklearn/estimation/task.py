"""The estimation task: the keys of its study files, and its table of methods."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import pydantic

from linklearn.channels import Channel, ChannelFile, Grid, Noise, PathFile
from linklearn.channels.base import Source
from linklearn.channels.variables import chosen_variable
from linklearn.core.errors import InputError, MethodSkipped, blamed_on
from linklearn.core.figures import Figure
from linklearn.core.findings import Findings
from linklearn.core.method import AbstractMethod
from linklearn.core.options import SnrList
from linklearn.core.scores import BER, NMSE, Metric
from linklearn.core.splits import Samples
from linklearn.core.task import AbstractTask, Outcome, Plan
from linklearn.estimation import figures, notes
from linklearn.estimation.bounds import AbstractBound, Genie, PerfectCsi
from linklearn.estimation.evaluation import Evaluation, Fit
from linklearn.estimation.link import Link
from linklearn.estimation.methods.gmm import Gmm
from linklearn.estimation.methods.learned_lmmse import LearnedLmmse
from linklearn.estimation.methods.lista import Lista
from linklearn.estimation.methods.lmmse import Lmmse
from linklearn.estimation.methods.ls import Ls
from linklearn.estimation.methods.ls_aligned import LsAligned
from linklearn.estimation.methods.mlp import Mlp
from linklearn.estimation.methods.onnx import Onnx
from linklearn.estimation.methods.own import own_method
from linklearn.estimation.pilots import Pilots
from linklearn.estimation.problem import Problem


class EstimationTask(AbstractTask):
    """Estimate a channel on its whole grid from noisy pilots.

    Attributes:
        test_channel: Scores on these channels, and trains on `channel`.
        noise_variance: Whether methods are told it, or estimate it from each sample's pilots.
        noise_error_db: Makes the variance that methods use wrong by this much.
        link: Adds the bit error rate of a link that equalises with the estimates.
    """

    method_table: ClassVar[Mapping[str, type[AbstractMethod]]] = {
        "ls": Ls,
        "ls-aligned": LsAligned,
        "lmmse": Lmmse,
        "gmm": Gmm,
        "mlp": Mlp,
        "lista": Lista,
        "learned-lmmse": LearnedLmmse,
        "onnx": Onnx,
        "genie": Genie,
        "perfect-csi": PerfectCsi,
    }
    default_methods = ("ls", "ls-aligned", "lmmse", "gmm", "mlp", "learned-lmmse")

    snr_db: SnrList = (0.0, 10.0, 20.0)
    noise_variance: Literal["known", "estimated"] = "known"
    noise_error_db: float = pydantic.Field(0, ge=-30, le=30)
    channel: Channel
    test_channel: Channel | None = None
    grid: Grid | None = None
    pilots: Pilots = Pilots()
    noise: Noise = Noise()
    samples: Samples = Samples()
    link: Link | None = None

    @classmethod
    def own_method(cls, table: Mapping[str, Any], key: str, folder: Path) -> AbstractMethod:
        return own_method(table, key, folder)

    @cached_property
    def problem(self) -> Problem:
        with blamed_on("channel"):
            source = self.channel.open(self.grid)
        with blamed_on("test_channel"):
            test_source = self._open_test_channel(source)
        with blamed_on("pilots", "."):
            layout = self.pilots.on(source.axes)
        return Problem(source, test_source, layout, self.noise, self.samples)

    @property
    def evaluation(self) -> Evaluation:
        return Evaluation(
            self.problem, self.snr_db, self.link, self.noise_variance, self.noise_error_db
        )

    @property
    def title(self) -> str:
        return (
            f"Channel estimation on {self.problem.source.description}: {self.problem.layout.axes}"
        )

    @property
    def metrics(self) -> Sequence[Metric]:
        return (NMSE, BER) if self.link else (NMSE,)

    @property
    def implied_methods(self) -> Sequence[str]:
        return ("perfect-csi",) if self.link else ()

    def prepare(self) -> "EstimationTask":
        self.problem.folds(0)  # checks [samples] against the file
        filled = {"channel": self.channel.completed(), "samples": self.problem.counts()}
        return self.model_copy(update=filled)

    def complete(self, method: Any) -> AbstractMethod:
        if isinstance(method, AbstractBound):
            return method
        return method.completed(self.problem.layout, self._num_training_samples)

    def plan(self, method: Any) -> Plan:
        if isinstance(method, PerfectCsi) and not self.link:
            raise MethodSkipped("it bounds only the error rate, which needs a [link] table")
        if isinstance(method, AbstractBound):
            method.check(self.problem.tested, self.problem.layout, self.noise)
            return Plan()
        return replace(method.plan(self.problem.layout), samples=self._num_training_samples)

    def evaluate(self, method: Any, seed: int) -> Outcome:
        return self.score(method, self.fit(method, seed), seed)

    def fit(self, method: Any, seed: int) -> Fit | None:
        return None if isinstance(method, AbstractBound) else self.evaluation.fit(method, seed)

    def score(self, method: Any, fitted: Fit | None, seed: int) -> Outcome:
        if fitted is None:
            return self.evaluation.of_bound(method, seed)
        return self.evaluation.of_fit(fitted, seed)

    def idle_keys(self, method: Any) -> Sequence[str]:
        return ("samples.train", "samples.validation") if isinstance(method, AbstractBound) else ()

    def scoring_keys(self, method: Any) -> Sequence[str]:
        """Without a test channel a file splits anew."""
        keys = ("samples.test", "link", "noise_variance", "noise_error_db")
        return (*keys, "test_channel") if self.test_channel else keys

    def figures(self, findings: Findings) -> Sequence[Figure]:
        return figures.describe(findings, self.problem.layout, self.snr_db)

    def notes(self, findings: Findings) -> Sequence[str]:
        return notes.set_up(self.evaluation)

    def remarks(self, findings: Findings) -> Sequence[str]:
        sources = filter(None, (self.problem.source, self.problem.test_source))
        remarks = [f"{each.description}: {remark}" for each in sources for remark in each.remarks]
        return remarks + (notes.link_gains(self.link, findings) if self.link else [])

    @property
    def _num_training_samples(self) -> int:
        return len(self.problem.folds(0)[0].train)

    def _open_test_channel(self, source: Source) -> Source | None:
        trained, tested = self.channel, self.test_channel
        if tested is None:
            return None
        if _origins(tested) & _origins(trained):
            raise InputError(
                "must not be the training file, whose rows would be on both sides; leave "
                "[test_channel] out to test on held-out rows"
            )
        both_files = isinstance(trained, ChannelFile) and isinstance(tested, ChannelFile)
        if both_files and getattr(tested, "unused", None) is None:
            tested = tested.model_copy(update={"unused": getattr(trained, "unused_bins", None)})
        opened = tested.open(self.grid)
        if opened.axes != source.axes:
            raise InputError(
                f"must have the antennas and bins of [channel], {source.axes}, got {opened.axes}"
            )
        return opened


def _origins(channel: Any) -> set[tuple[Path, str]]:
    """Each file that a channel reads, with the variable."""
    if isinstance(channel, ChannelFile):
        return {(file.path, chosen_variable(file, channel.variable)) for file in channel.files}
    return {(channel.path, channel.gains)} if isinstance(channel, PathFile) else set()
