"""The user's own estimator: any object with `fit` and `predict` on NumPy arrays."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
from jaxtyping import Float

from linklearn.core.errors import InputError, MethodFailed
from linklearn.core.method import Role
from linklearn.core.options import parse
from linklearn.core.seeds import derive_seed
from linklearn.core.task import Plan
from linklearn.core.units import from_db
from linklearn.estimation.data import Data
from linklearn.estimation.method import AbstractEstimation, Training
from linklearn.estimation.methods.equinox import OwnModule, is_module
from linklearn.estimation.outside import AbstractOutsideFilter
from linklearn.estimation.pilots import Layout
from linklearn.estimation.trained import snr_range_db
from linklearn.io.code import OwnCode, named_by
from linklearn.learning.files import NotStorable
from linklearn.learning.pairs import from_pairs, to_pairs

_MAX_BYTES = 1_000_000_000


class Examples(NamedTuple):
    observed: np.ndarray
    channels: np.ndarray
    noise_variance: Float[np.ndarray, " sample"]


class Predictions(AbstractOutsideFilter):
    """What a user's own `predict` gives.

    Attributes:
        fitted: The user's object. If it has `num_parameters` or `flops`, the report shows them.
    """

    fitted: Any
    flat: bool
    shape: tuple[int, int, int]

    def estimate(self, observed: np.ndarray, variances: np.ndarray) -> np.ndarray:
        predict, count = self.fitted.predict, len(observed)
        offered = named_by(predict, {"noise_variance": variances.copy()})
        given = np.asarray(predict(_spelt(observed, self.flat), **offered))
        pairs = given if self.flat else to_pairs(given)
        shape = (count, 2 * int(np.prod(self.shape))) if self.flat else (count, *self.shape)
        lengths = [[n for n in each if n > 1] for each in (given.shape, shape)]
        if lengths[0] != lengths[1] or np.iscomplexobj(given) == self.flat:
            raise MethodFailed(
                f"predict must give {'real' if self.flat else 'complex'} values with the shape "
                f"{shape}, got {given.dtype} with the shape {given.shape}"
            )
        return pairs.reshape(count, *self.shape, 2)

    def for_storage(self) -> NoReturn:
        raise NotStorable("it is your own Python object, and linklearn never pickles")

    @property
    def num_parameters(self) -> Any:
        return getattr(self.fitted, "num_parameters", None)

    @property
    def flops(self) -> Any:
        return getattr(self.fitted, "flops", None)


class Own(OwnCode, AbstractEstimation):
    """Calls `fit(observed, channels)` and `predict(observed)` on a fresh copy of the object.

    The channels have unit mean power, and each sample has its own SNR. Either method also gets
    what it asks for by name: `noise_variance`, and for `fit`, `validation`, `layout` and `seed`.

    Attributes:
        flat: Whether arrays are real matrices with one row a sample, as scikit-learn takes them.
    """

    role = Role.LEARNED
    knows = "the training channels, and the noise variance if it asks for it"

    flat: bool = False

    def plan(self, layout: Layout) -> Plan:
        return Plan()

    def fit(self, training: Training) -> Predictions:
        offered: dict[str, Any] = {"layout": training.layout, "seed": training.seed}
        own = self.built(**offered) if self.use.is_maker else deepcopy(self.use.target)
        observed, channels, variances = self._examples(training.data, training.snr_db)
        offered |= {"noise_variance": variances, "validation": None}
        offered = named_by(own.fit, offered)
        if "validation" in offered and training.validation:
            offered["validation"] = self._examples(training.validation, training.snr_db)
        if len(observed) < len(training.data):
            training.notes.append(f"It was given {len(observed):,} samples, to fit in memory.")
        own.fit(observed, channels, **offered)
        return Predictions(own, self.flat, training.layout.axes.shape)

    def _examples(self, data: Data, snr_db: tuple[float, ...]) -> Examples:
        data = data.at_most(max(2, _MAX_BYTES // (8 * (data.layout.axes.size + data.layout.size))))
        generator = np.random.default_rng(derive_seed(data.seed, "snr"))
        parts = []
        for batch in data.batches():
            variances = from_db(-generator.uniform(*snr_range_db(snr_db), batch.count)).astype("f4")
            clean, noise, truth = (
                np.asarray(each)[: batch.count] for each in (batch.clean, batch.noise, batch.truth)
            )
            observed = clean + np.sqrt(variances).reshape(-1, 1, 1, 1, 1) * noise
            parts.append((_spelt(observed, self.flat), _spelt(truth, self.flat), variances))
        return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _spelt(pairs: np.ndarray, flat: bool) -> np.ndarray:
    """A copy, which the user's code may write to."""
    return np.array(pairs.reshape(len(pairs), -1) if flat else from_pairs(pairs))


def own_method(table: Mapping[str, Any], key: str, folder: Path) -> AbstractEstimation:
    """The method for a table whose `use` is code, by what that code is."""
    if isinstance(table["use"], AbstractEstimation) and len(table) == 1:
        return table["use"]
    code = parse(OwnCode, {"use": table["use"]}, key=key, folder=folder).use
    if all(callable(getattr(code.target, name, None)) for name in ("fit", "predict")):
        return parse(Own, {**table, "use": code}, key=key)
    if is_module(code.target):
        return parse(OwnModule, {**table, "use": code}, key=key)
    raise InputError(
        f"{key}.use: must have the methods fit and predict, or be an Equinox module, "
        f"got {code.name}"
    )
