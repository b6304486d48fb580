"""Fits one estimator, without a study."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from linklearn.channels import Grid, Noise
from linklearn.channels.base import AbstractChannel
from linklearn.channels.file import source_of_array
from linklearn.core.errors import InputError, MethodSkipped, blamed_on
from linklearn.core.options import Options, SnrList, parse
from linklearn.core.seeds import derive_seed
from linklearn.core.splits import Samples
from linklearn.estimation.estimator import Estimator
from linklearn.estimation.evaluation import finish
from linklearn.estimation.method import Training
from linklearn.estimation.methods.own import own_method
from linklearn.estimation.pilots import Pilots
from linklearn.estimation.problem import Problem
from linklearn.learning.compilation import cache_compilations, on_device


class _Arguments(Options):
    snr_db: SnrList
    samples: Samples


def fit(
    method: Any,
    channel: AbstractChannel | np.ndarray,
    grid: Grid | None = None,
    pilots: Pilots | None = None,
    *,
    snr_db: float | Sequence[float] = (0, 10, 20),
    noise: Noise | None = None,
    samples: int | None = None,
    seed: int = 0,
) -> Estimator:
    """Trains an estimator. An eighth of a file or array validates it, and the rest trains it.

    Args:
        method: A method, an object with `fit` and `predict`, or an Equinox module.
        channel: A channel, or complex grids (sample, antenna, symbol, subcarrier) in time order.
        snr_db: The SNRs that the one model is to serve.
        samples: How many to train on.
    """
    cache_compilations()
    checked = parse(_Arguments, {"snr_db": snr_db, "samples": {"train": samples}})
    with blamed_on("channel"):
        source = source_of_array(channel) if isinstance(channel, np.ndarray) else channel.open(grid)
    with blamed_on("pilots", "."):
        layout = (pilots or Pilots()).on(source.axes)
    # With a test channel named, no rows are held out for the test.
    problem = Problem(source, source, layout, noise or Noise(), checked.samples)
    train, validation, _ = problem.folds(seed)[0]
    method = own_method({"use": method}, "method", Path.cwd()).completed(layout, len(train))
    try:
        method.plan(layout)
    except MethodSkipped as reason:
        raise InputError(f"method: {type(method).__name__} cannot run here: {reason}") from None
    training = Training(train, validation, checked.snr_db, derive_seed(seed, "fit"))
    return finish(on_device(method.fit(training)), training, validation)
