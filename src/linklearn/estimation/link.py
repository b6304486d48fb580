"""The bit error rate of an uncoded link that equalises with the estimates."""

from typing import Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pydantic
from jaxtyping import Array, ArrayLike, Int

from linklearn.channels.noise import Noise
from linklearn.core.options import Options
from linklearn.estimation.data import Batch, Data
from linklearn.estimation.filters import Estimates
from linklearn.estimation.pilots import Layout
from linklearn.learning import pairs

_BITS_PER_PART = {"qpsk": 1, "16qam": 2, "64qam": 3, "256qam": 4}


class Link(Options):
    """The `[link]` table: Gray QAM, maximum-ratio combining over the antennas, hard decisions.

    Data fills the elements that carry no pilot, or all where every one does.

    Attributes:
        target_ber: The error rate at which the report compares SNRs.
    """

    modulation: Literal["qpsk", "16qam", "64qam", "256qam"] = "qpsk"
    target_ber: float = pydantic.Field(0.01, gt=0, lt=0.5)

    @pydantic.field_validator("modulation", mode="before")
    @classmethod
    def _any_spelling(cls, name: object) -> str:
        return str(name).lower().replace("-", "")

    def bits(self, layout: Layout) -> int:
        """Sent with each sample."""
        return 2 * _BITS_PER_PART[self.modulation] * int(_data_elements(layout).sum())

    def errors(
        self, estimates: Estimates, batch: Batch, variance: float, data: Data
    ) -> Int[Array, " sample"]:
        deviation = np.float32(variance**0.5)
        bits = _BITS_PER_PART[self.modulation]
        return _errors(estimates, batch.truth, deviation, batch.key, bits, data.layout, data.noise)

    def snr_at_target_db(self, snr_db: np.ndarray, rates: np.ndarray) -> float | None:
        """Where a curve first falls to the target, if that lies between two measured points."""
        for point in np.flatnonzero(
            (rates[:-1] > self.target_ber) & (rates[1:] <= self.target_ber)
        ):
            if rates[point + 1] > 0:
                ends = slice(point, point + 2)
                return float(
                    np.interp(-np.log(self.target_ber), -np.log(rates[ends]), snr_db[ends])
                )
        return None


def _data_elements(layout: Layout) -> np.ndarray:
    free = np.ones(layout.axes.shape[1:], bool)
    free[np.ix_(layout.symbols, layout.subcarriers)] = False
    return free if free.any() else ~free


@eqx.filter_jit
def _errors(
    estimates: Estimates,
    truth: Estimates,
    deviation: ArrayLike,
    key: Array,
    bits: int,
    layout: Layout,
    noise: Noise,
) -> Int[Array, " sample"]:
    key, noise_key = jax.random.split(key)
    top = 2**bits - 1
    unit = (1.5 / (4**bits - 1)) ** 0.5
    sent = jax.random.randint(key, (len(truth), 1, *truth.shape[2:]), 0, top + 1)
    received = pairs.multiply(truth, (2.0 * sent - top) * unit)
    received += deviation * noise.draw(noise_key, truth.shape[:-1])
    combined = pairs.multiply(pairs.conjugate(estimates), received).sum(axis=1)
    equalised = combined / (pairs.power(estimates).sum(axis=1)[..., None] + 1e-30)
    decided = jnp.clip(jnp.round((equalised / unit + top) / 2), 0, top).astype(sent.dtype)
    wrong = decided ^ sent[:, 0]
    counts = jax.lax.population_count(wrong ^ (wrong >> 1))  # Gray coding is linear over XOR
    return jnp.sum(counts.sum(axis=-1) * _data_elements(layout)[None], axis=(1, 2))
