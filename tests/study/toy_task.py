"""A task whose answers are known and whose jobs misbehave on request.

Run as a script, this is the `linklearn` command with the task "toy" added.
"""

import os
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from linklearn.core.errors import InputError, MethodFailed, MethodSkipped
from linklearn.core.figures import Figure, Panel, Series
from linklearn.core.findings import Cost
from linklearn.core.method import AbstractMethod, Role
from linklearn.core.model import AbstractModel, stored
from linklearn.core.options import Options, Several, StudyPath
from linklearn.core.scores import Curve, Metric, Score
from linklearn.core.seeds import derive_seed
from linklearn.core.task import AbstractTask, Outcome, Plan

LOSS = Metric("loss", "loss", lower_is_better=True, spelling=".3f")
ENTRIES = {"toy": "toy_task:ToyTask", "staged": "toy_task:StagedTask"}


@stored("toy")
@dataclass(frozen=True)
class Level(AbstractModel):
    level: np.ndarray
    num_parameters = 1
    flops = 2

    def __call__(self):
        return float(self.level[0])


class Fixed(AbstractMethod):
    role: ClassVar = Role.BASELINE
    knows: ClassVar = "nothing"

    loss: float = 1.0
    sleep_s: float = 0.0
    fault: Literal["", "diverge", "nan", "bug", "skip", "input", "exit", "unlucky"] = ""

    def fit(self, seed):
        time.sleep(self.sleep_s)
        match self.fault:
            case "diverge":
                raise MethodFailed("training diverged")
            case "unlucky" if seed == derive_seed(0, 1):
                raise MethodFailed("bad luck")
            case "bug":
                raise KeyError("oops")
            case "input":
                raise InputError("loss: cannot be used")
            case "exit":
                os._exit(1)
            case "nan":
                return np.nan
        return self.loss


class Net(Fixed):
    role: ClassVar = Role.LEARNED

    loss: float = 0.5
    hidden: Several[int] = (4,)

    def fit(self, seed):
        return super().fit(seed) + np.random.default_rng(seed).normal(0, 0.01)


class ThreadedNet(Net):
    threaded: ClassVar = True


class Floor(Fixed):
    role: ClassVar = Role.BOUND

    loss: float = 0.1


class Data(Options):
    path: StudyPath | None = None
    name: str = "plain"
    shift: float = 0.0
    samples: int | None = None


class ToyTask(AbstractTask):
    """The loss is the method's, plus `shift`, plus the number in the file, plus shared noise."""

    method_table: ClassVar = {"fixed": Fixed, "net": Net, "threaded": ThreadedNet, "floor": Floor}
    default_methods: ClassVar = ("fixed", "net")

    snr_db: Several[float] = (0.0, 10.0)
    data: Data = Data()
    rivalry: bool = False

    _rivals: tuple = ()

    @property
    def title(self):
        return f"Toy {self.data.name}"

    @property
    def metrics(self):
        return (LOSS,)

    @property
    def rivals(self):
        return self._rivals

    def among(self, methods):
        task = self.model_copy()
        task._rivals = tuple(m for m in methods if self.rivalry and m.role is Role.BASELINE)
        return task

    def prepare(self):
        data = self.data.model_copy(update={"samples": self.data.samples or 1000})
        return self.model_copy(update={"data": data})

    def plan(self, method):
        if method.fault == "skip":
            raise MethodSkipped("it does not apply")
        return Plan(sum(getattr(method, "hidden", ())), self.data.samples)

    def evaluate(self, method, seed):
        return self._outcome(self._fit(method, seed), seed)

    def _fit(self, method, seed):
        if log := os.environ.get("TOY_LOG"):
            with Path(log).open("a") as file:
                print(type(method).__name__, seed, os.getpid(), file=file)
        return method.fit(seed)

    def _outcome(self, loss, seed):
        loss += self.data.shift + (float(self.data.path.read_text()) if self.data.path else 0)

        def scores(split):
            noise = np.random.default_rng(derive_seed(seed, split)).normal(0, 0.1, 50)
            return [Score("loss", loss + noise, np.ones(50), {"snr_db": db}) for db in self.snr_db]

        curve = Curve("loss", "step", np.arange(3), loss + np.array([2.0, 1, 0]))
        model, exhibits = Level(np.array([loss])), {"taps": np.array([1j, 2])}
        return Outcome(scores("test"), scores("validation"), model, Cost(1, 2), [curve], exhibits)

    def figures(self, findings):
        extra = Series(label=self.data.name, x=[0], y=[np.nan], style="points")
        series = [*findings.along("loss", "snr_db"), extra]
        panel = Panel(x_label="SNR (dB)", y_label="loss", series=series)
        return [Figure(name="loss", title="Loss", caption=self.data.name, panels=[panel] * 2)]

    def notes(self, findings):
        return ["It is a toy.", f"The data is {self.data.name}."]


class StagedTask(ToyTask):
    def idle_keys(self, method):
        return () if method.role is Role.LEARNED else ("data.samples",)

    def scoring_keys(self, method):
        return ("data.shift",)

    def fit(self, method, seed):
        return self._fit(method, seed)

    def score(self, method, fitted, seed):
        return self._outcome(fitted, seed)


def dask_setup(worker=None):
    from linklearn.study.tasks import TASKS

    TASKS.update(ENTRIES)


def _forbid_other_hosts(event, arguments):
    """Ends the process before it binds to, or looks up a route to, anything but loopback."""
    is_internet = event in ("socket.connect", "socket.bind") and isinstance(arguments[1], tuple)
    # urllib3 binds to ::1 on import, to see whether there is IPv6.
    if is_internet and arguments[1][0] not in ("127.0.0.1", "::1"):
        print("not loopback:", event, arguments[1], file=sys.stderr, flush=True)
        os._exit(99)


if __name__ in ("__main__", "__mp_main__"):  # the second is a worker of this script
    sys.addaudithook(_forbid_other_hosts)
    dask_setup()
if __name__ == "__main__":
    from linklearn.cli import main

    # A shell that starts the tests in the background has Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if limit := int(os.environ.get("TOY_FILE_BYTES", 0)):
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    try:
        main()
    finally:
        print("imported dask:", "dask" in sys.modules)
