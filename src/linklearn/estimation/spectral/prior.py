"""The network that predicts each atom's power. All atoms share it.

It sees logs of powers over the noise variance, so one network fits every scale, SNR and size of
grid: the atom's own and its neighbours', and the profiles along angle and delay at several scales.
"""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from linklearn.core.model import stored

Map = Float[Array, "row column sample delay"]
Spectrum = Float[Array | np.ndarray, " atom"]

_SCALES = (1, 2, 4, 8)


@stored("prior")
class Prior(eqx.Module):
    """One hidden layer. Features come first in its arrays, since they are few and atoms many.

    Attributes:
        local, by_angle, by_delay: The weights of the three kinds of feature.
    """

    local: Float[Array, "hidden feature"]
    by_angle: Float[Array, "hidden feature"]
    by_delay: Float[Array, "hidden feature"]
    bias: Float[Array, " hidden"]
    output: Float[Array, "output hidden"]
    output_bias: Float[Array, " output"]

    @classmethod
    def create(
        cls, lengths: tuple[int, int, int], maps: int, hidden: int, outputs: int, seed: int
    ) -> Self:
        """For (rows, columns, delays) atoms. It starts as the zero function."""
        has_rows, has_columns, has_delays = (length > 1 for length in lengths)
        has_angles = has_rows or has_columns
        widths = (
            maps + 4 * (has_angles and has_delays),
            _num_profile_features(has_rows + has_columns),
            _num_profile_features(has_delays),
        )
        generator = np.random.default_rng(seed)
        scale = np.float32(2 / sum(widths)) ** 0.5
        inputs = [scale * generator.standard_normal((hidden, n), np.float32) for n in widths]
        zeros = [np.zeros(shape, np.float32) for shape in (hidden, (outputs, hidden), outputs)]
        return cls(*jax.device_put([*inputs, *zeros]))

    def __call__(
        self, power: Map, others: list[Map], angle_spectrum: Spectrum, delay_spectrum: Spectrum
    ) -> Float[Array, "output row column sample delay"]:
        """`others` are further features of each atom. The spectra are those of the training set."""
        local = [level(power), *others]
        hidden = self.bias.reshape(-1, 1, 1, 1, 1)
        if self.by_angle.size:
            axes = [axis for axis in (0, 1) if power.shape[axis] > 1]
            spectrum = angle_spectrum.reshape(*power.shape[:2], 1, 1)
            hidden += _mix(self.by_angle, _profile(power.mean(3, keepdims=True), spectrum, axes))
        if self.by_delay.size:
            spectrum = delay_spectrum.reshape(1, 1, 1, -1)
            hidden += _mix(
                self.by_delay, _profile(power.mean((0, 1), keepdims=True), spectrum, [3])
            )
        if self.by_angle.size and self.by_delay.size:
            local += map(level, _neighbourhoods(power))
        hidden = jax.nn.relu(hidden + _mix(self.local, local))
        outputs = self.output @ hidden.reshape(len(hidden), -1) + self.output_bias[:, None]
        return outputs.reshape(-1, *power.shape)

    def flops(self, angles: int, delays: int) -> int:
        """Each feature is counted as five operations besides its weights."""
        reach = (self.local, angles * delays), (self.by_angle, angles), (self.by_delay, delays)
        features = sum((2 * weights.size + 5 * weights.shape[1]) * n for weights, n in reach)
        return features + 2 * angles * delays * (self.output.size + len(self.bias))


def level(power: Array) -> Array:
    """A power over the noise variance, as a feature of about unit size."""
    return 0.25 * jnp.log(power + 1e-2)


def _mix(weights: Array, features: list[Array]) -> Array:
    stacked = jnp.stack(jnp.broadcast_arrays(*features))
    return (weights @ stacked.reshape(len(stacked), -1)).reshape(-1, *stacked.shape[1:])


def _num_profile_features(num_axes: int) -> int:
    return len(_SCALES) * (1 + 2 * num_axes) + 3 + num_axes if num_axes else 0


def _profile(power: Array, spectrum: Array | np.ndarray, axes: list[int]) -> list[Array]:
    """At each scale: the level here, and the steps to either side. Then the peak and the place."""
    features, peak = [], power
    for scale in _SCALES:
        here = level(power)
        sides = [2 * (jnp.roll(here, by, axis) - here) for axis in axes for by in (scale, -scale)]
        features += [here, *sides]
        for axis in axes:
            power = (_sides(power, scale, axis) + power) / 2
        if scale == 2:
            peak = power.max(axis=axes, keepdims=True)
    slopes = [jnp.tanh(jnp.roll(spectrum, 1, axis) - jnp.roll(spectrum, -1, axis)) for axis in axes]
    return [*features, level(power), level(peak), 0.25 * (spectrum - spectrum.max()), *slopes]


def _neighbourhoods(power: Map) -> list[Map]:
    by_angle = (_sides(power, 1, 0) + _sides(power, 1, 1)) / 2
    by_delay = _sides(power, 1, 3)
    around = _sides(by_angle + power, 1, 3) / 2
    return [by_angle, by_delay, around, (_sides(around, 2, 3) + _sides(around, 5, 3)) / 2]


def _sides(values: Array, distance: int, axis: int) -> Array:
    """The mean of the two neighbours at a distance."""
    return (jnp.roll(values, distance, axis) + jnp.roll(values, -distance, axis)) / 2
