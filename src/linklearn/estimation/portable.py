"""An estimator for ONNX: in the user's units and on all the user's bins."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from linklearn.channels.base import complex_normal
from linklearn.core.errors import InputError
from linklearn.core.units import from_db
from linklearn.estimation.estimator import MIN_VARIANCE, Estimator
from linklearn.estimation.filters import AbstractFilter
from linklearn.estimation.methods.onnx import OnnxFilter
from linklearn.estimation.outside import AbstractOutsideFilter
from linklearn.estimation.pilots import Layout
from linklearn.learning.pairs import to_pairs
from linklearn.learning.portable import NUM_EXAMPLES, Portable

_MAX_EXAMPLE_ELEMENTS = 2**22


def portable(model: Estimator) -> Portable:
    """From `observed` and a scalar `noise_variance` to `channel`."""
    filter = model.filter
    if isinstance(filter, AbstractOutsideFilter) and not isinstance(filter, OnnxFilter):
        raise InputError("it is your own Python object, so export it with its own library")
    return portable_filter(filter, model.layout, model.power, model.calibration.snr_db.mean())


def portable_filter(
    filter: AbstractFilter, layout: Layout, power: float, snr_db: float
) -> Portable:
    """The check takes place at `snr_db`."""
    axes, rms, variance = layout.axes, power**0.5, float(from_db(-snr_db))
    places = np.full(axes.num_bins, len(axes.bins))  # unused bins read an added zero
    places[list(axes.bins)] = np.arange(len(axes.bins))

    def estimate(observed: Array, noise_variance: Array) -> dict[str, Array]:
        relative = jnp.maximum(noise_variance / rms / rms, MIN_VARIANCE)
        channel = filter(observed / rms, jnp.full(len(observed), relative)) * rms
        if axes.bins != tuple(range(axes.num_bins)):
            padded = jnp.pad(channel, [(0, int(axis == 3)) for axis in range(5)])
            channel = jnp.take(padded, places, axis=3, mode="clip")
        return {"channel": channel}

    count = int(np.clip(_MAX_EXAMPLE_ELEMENTS // axes.size, 2, NUM_EXAMPLES))
    if isinstance(filter, OnnxFilter):
        count = filter.batch_size or count
    observed, estimates = _examples(filter, layout, variance, count)
    expected = np.zeros((count, *axes.shape[:2], axes.num_bins, 2))
    expected[:, :, :, list(axes.bins)] = rms * estimates.astype(float)
    inputs = {
        "observed": np.float32(rms) * observed,
        "noise_variance": np.array(variance * power, "f4"),
    }
    if isinstance(filter, OnnxFilter):
        return Portable(filter.graph, filter.feed(**inputs), {filter.output: expected})
    return Portable(estimate, inputs, {"channel": expected})


def _examples(
    filter: AbstractFilter, layout: Layout, variance: float, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Noisy pilots, and the filter's estimates from them.

    No data comes with a model, but what it makes of white noise has the structure that it knows.
    """
    variances = np.full(count, variance, np.float32)
    white, noise = to_pairs(complex_normal(np.random.default_rng(0), 2, count, *layout.shape))
    clean = layout.pick(np.asarray(filter.apply(white, variances)))
    observed = clean / (2**0.5 * clean.std() + 1e-30) + variance**0.5 * noise
    return observed, np.asarray(filter.apply(observed, variances))
