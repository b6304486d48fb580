"""A mixture of zero-mean complex Gaussians, and the conditional mean under it."""

from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
import pydantic
from jaxtyping import Array, Complex, Float
from scipy.special import softmax

from linklearn.core.errors import MethodSkipped
from linklearn.core.method import Role
from linklearn.core.model import stored
from linklearn.core.progress import track
from linklearn.core.task import Plan
from linklearn.core.units import from_db
from linklearn.estimation.data import Data
from linklearn.estimation.filters import AbstractFilter, Estimates, Matrix, Observed, Variances
from linklearn.estimation.method import AbstractEstimation, Training
from linklearn.estimation.pilots import Layout
from linklearn.estimation.scoring import mean_nmse_db
from linklearn.estimation.statistics import Modes
from linklearn.learning import pairs
from linklearn.learning.compilation import on_device

_MAX_PILOTS = 512
_MAX_ENTRIES = 2**24
_SAMPLES_PER_COMPONENT = 300  # enough to find the components; all samples then refine them
_SHRINKAGES = (0.0, 0.01, 0.1, 0.3, 0.7)

Sums = tuple[Float[np.ndarray, " component"], Complex[np.ndarray, "component pilot element"]]
"""Each component's share of the samples, and the sum of their outer products."""


@stored("mixture")
class Mixture(AbstractFilter):
    """Every component's LMMSE estimate, weighted by its posterior probability."""

    log_weights: Float[Array | np.ndarray, " component"]
    bases: Matrix
    powers: Float[Array | np.ndarray, "component mode"]
    extensions: Matrix
    shape: tuple[int, int, int]

    @classmethod
    def of(cls, sums: Sums, shrinkage: float, layout: Layout) -> Self:
        """Each covariance moves the share `shrinkage` of the way to that of all samples."""
        counts, products = sums
        overall, pilots = products.sum(axis=0) / counts.sum(), layout.flat_index
        modes = [
            Modes.of((1 - shrinkage) * product / count + shrinkage * overall, pilots)
            for count, product in zip(counts, products, strict=True)
        ]
        return cls(
            np.log(counts / counts.sum()).astype(np.float32),
            pairs.to_pairs(np.hstack([each.basis for each in modes])),
            np.array([each.powers for each in modes], np.float32),
            pairs.to_pairs(np.vstack([each.extension for each in modes])),
            layout.axes.shape,
        )

    def __call__(self, observed: Observed, variances: Variances) -> Estimates:
        coefficients = pairs.matmul(observed.reshape(-1, len(self.bases), 2), self.bases)
        totals = self.powers[None] + variances[:, None, None]
        surprise = pairs.power(coefficients).reshape(totals.shape) / totals + jnp.log(totals)
        chances = jax.nn.softmax(self.log_weights[None] - surprise.sum(axis=2))
        gains = (chances[:, :, None] * self.powers[None] / totals).reshape(-1, self.powers.size, 1)
        return pairs.matmul(gains * coefficients, self.extensions).reshape(-1, *self.shape, 2)

    @property
    def num_parameters(self) -> int:
        return self.log_weights.size + self.extensions.size

    @property
    def flops(self) -> int:
        """Of the cheapest form: one filter per component, from which its likelihood follows."""
        (components, pilots), elements = self.powers.shape, self.extensions.shape[1]
        return components * (8 * pilots * elements + 8 * pilots + 4 * elements)


class Gmm(AbstractEstimation):
    """Fitted by expectation-maximisation, with covariances shrunk as far as validation favours.

    Attributes:
        components: By default 64, or as many as leave ten samples for each pilot in each.
    """

    role = Role.LEARNED
    knows = "the training channels, and the noise variance"

    components: int | None = pydantic.Field(None, ge=1, le=4096)
    iterations: int = pydantic.Field(12, ge=1, le=1000)

    def completed(self, layout: Layout, num_samples: int) -> Self:
        affordable = _MAX_ENTRIES // (layout.size * layout.axes.size)
        default = max(2, min(64, num_samples // (10 * layout.size), affordable))
        return self.model_copy(update={"components": min(self.components or default, num_samples)})

    def plan(self, layout: Layout) -> Plan:
        components = self.components or 1
        entries = components * layout.size * layout.axes.size
        if layout.size > _MAX_PILOTS or entries > _MAX_ENTRIES:
            raise MethodSkipped(
                f"its dense covariances suit up to {_MAX_PILOTS} pilots and {_MAX_ENTRIES:,} "
                f"entries, and here would have {layout.size:,} and {entries:,}"
            )
        return Plan(parameters=components + 2 * entries, memory_bytes=64 * entries)

    def fit(self, training: Training) -> Mixture:
        layout, components = training.layout, self.components or 1
        floor = float(from_db(-np.median(training.snr_db)))
        some = training.data.at_most(_SAMPLES_PER_COMPONENT * components)
        samples = np.concatenate([layout.pick(grids) for grids in some.grids()])
        samples = samples.reshape(len(some), -1)

        # Each component starts from the samples that point most nearly along a random one.
        seeds = np.random.default_rng(training.seed).choice(samples, components)
        likeness = np.abs(samples @ seeds.conj().T) / (np.linalg.norm(seeds, axis=1) + 1e-30)
        chances = likeness == likeness.max(axis=1, keepdims=True)
        for _ in track(range(self.iterations), "fitting"):
            density = _Density(_sums(chances.astype(np.float32), samples, samples), floor)
            chances = density.chances(samples)

        counts, products = np.zeros(()), np.zeros(())
        for grids in training.data.grids():
            rows = grids.reshape(len(grids), -1)
            pilots = rows[:, layout.flat_index]
            count, product = _sums(density.chances(pilots), pilots, rows)
            counts, products = counts + count, products + product
        sums = counts, products

        def search(data: Data) -> float:
            def error(shrinkage: float) -> float:
                mixture = on_device(Mixture.of(sums, shrinkage, layout))
                return mean_nmse_db(mixture, data.at_most(1000), training.snr_db)

            return min(_SHRINKAGES, key=error)

        return Mixture.of(sums, float(training.choose("shrinkage", search)), layout)


def _sums(chances: np.ndarray, pilots: np.ndarray, elements: np.ndarray) -> Sums:
    """Most chances are nearly zero, and those samples are left out."""
    members = [np.flatnonzero(own > 1e-3) for own in chances.T]
    weights = [own[rows] for own, rows in zip(chances.T, members, strict=True)]
    products = [
        (pilots[rows].conj().T * own) @ elements[rows]
        for own, rows in zip(weights, members, strict=True)
    ]
    return np.array([own.sum() + 1e-9 for own in weights]), np.array(products)


class _Density:
    """The mixture at the pilots. A noise floor keeps it from fitting what noise would hide."""

    def __init__(self, sums: Sums, floor: float) -> None:
        counts, products = sums
        powers, bases = np.linalg.eigh(products / counts[:, None, None])
        powers = np.maximum(powers, 0)
        # Modes far under the floor change no likelihood, and most modes are such.
        rank = max(1, int(np.count_nonzero(powers > 0.02 * floor, axis=1).max()))
        powers, bases = powers[:, -rank:], bases[:, :, -rank:]
        self._offsets = np.log(counts) - np.log(powers + floor).sum(axis=1)
        scaled = bases * np.sqrt(1 / floor - 1 / (powers + floor))[:, None, :]
        self._projection = np.hstack(list(scaled)).astype(np.complex64)

    def chances(self, samples: np.ndarray) -> Float[np.ndarray, "sample component"]:
        def fits(part: np.ndarray) -> np.ndarray:
            values = (part @ self._projection).view(np.float32)
            values = values.reshape(len(part), len(self._offsets), -1)
            return np.einsum("skm,skm->sk", values, values)

        parts = np.array_split(samples, len(samples) // 1024 + 1)
        scores = np.concatenate(list(map(fits, parts))) + self._offsets
        return softmax(scores, axis=1).astype(np.float32)
