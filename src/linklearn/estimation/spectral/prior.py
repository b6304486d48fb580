"""The network that predicts each atom's power. All atoms share it.

It sees logs of powers over the noise variance, so one network fits every scale, SNR and size of
grid: the atom's own and its neighbours', and the profiles along angle and delay at several scales.
Features come first in its arrays, since they are few and the atoms are many.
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
_FEATURE_FLOPS = 5


@stored("profile-reader")
class ProfileReader(eqx.Module):
    """A layer over the power along angle, or along delay, which feeds the atoms' own layer.

    The places compete in a softmax, whose winner spreads to its surroundings. That lets one
    strong cluster silence the peaks that noise makes elsewhere.

    Attributes:
        axes: Of a `Map`, along which the profile runs.
    """

    weights: Float[Array, "hidden feature"]
    scoring: Float[Array, "1 hidden"]
    spreading: Float[Array, "hidden scale"]
    mixing: Float[Array, "hidden hidden"]
    axes: tuple[int, ...] = eqx.field(static=True)

    @classmethod
    def create(cls, axes: tuple[int, ...], hidden: int, generator: np.random.Generator) -> Self:
        features = len(_SCALES) * (1 + 2 * len(axes)) + 2 + len(axes)
        shapes = (hidden, features), (1, hidden), (hidden, len(_SCALES))
        mixing = 0.6 * _random(generator, (hidden, hidden))
        weights, scoring, spreading = (_random(generator, shape) for shape in shapes)
        return cls(weights, scoring, spreading, mixing, axes)

    def __call__(self, power: Map, spectrum: Spectrum) -> Float[Array, "hidden *map"]:
        """`spectrum` is that of the training channels, and tells the network where it is."""
        power = power.mean([axis for axis in (0, 1, 3) if axis not in self.axes], keepdims=True)
        usual = jnp.reshape(spectrum, (*power.shape[:2], 1, -1))
        features = [0.25 * (usual - usual.max())]
        features += [jnp.tanh(jnp.roll(usual, 1, i) - jnp.roll(usual, -1, i)) for i in self.axes]
        for scale in _SCALES:
            here = level(power)
            sides = [jnp.roll(here, by, axis) for axis in self.axes for by in (scale, -scale)]
            features += [here, *(2 * (side - here) for side in sides)]
            power = self._smoothed(power, scale)
        active = jax.nn.relu(_mix(self.weights, [*features, level(power)]))

        chances = jax.nn.softmax(3 * _mix(self.scoring, active)[0], self.axes)
        nearness = []
        for scale in _SCALES:
            chances = self._smoothed(chances, scale)
            nearness.append(level(100 * chances))
        return active + _mix(self.mixing, active) + _mix(self.spreading, nearness)

    def _smoothed(self, values: Array, scale: int) -> Array:
        for axis in self.axes:
            values = (_sides(values, scale, axis) + values) / 2
        return values

    @property
    def flops(self) -> int:
        """For each place along the profile."""
        weights = sum(each.size for each in jax.tree.leaves(self))
        return 2 * weights + _FEATURE_FLOPS * (self.weights.shape[1] + len(_SCALES))


@stored("prior")
class Prior(eqx.Module):
    """One hidden layer, fed by each atom's own features and by the profiles through it."""

    local: Float[Array, "hidden feature"]
    by_angle: ProfileReader | None
    by_delay: ProfileReader | None
    bias: Float[Array, " hidden"]
    output: Float[Array, "output hidden"]
    output_bias: Float[Array, " output"]

    @classmethod
    def create(
        cls, lengths: tuple[int, int, int], maps: int, hidden: int, outputs: int, seed: int
    ) -> Self:
        """For (rows, columns, delays) atoms. It starts as the zero function."""
        generator = np.random.default_rng(seed)
        by_angle, by_delay = (
            ProfileReader.create(axes, hidden, generator) if axes else None
            for axes in (tuple(i for i in (0, 1) if lengths[i] > 1), (3,) * (lengths[2] > 1))
        )
        local = _random(generator, (hidden, maps + 4 * bool(by_angle and by_delay)))
        zeros = [np.zeros(shape, np.float32) for shape in (hidden, (outputs, hidden), outputs)]
        return cls(local, by_angle, by_delay, *jax.device_put(zeros))

    def __call__(
        self, power: Map, others: list[Map], angle_spectrum: Spectrum, delay_spectrum: Spectrum
    ) -> Float[Array, "output row column sample delay"]:
        """`others` are further features of each atom."""
        local = [level(power), *others]
        hidden = self.bias.reshape(-1, 1, 1, 1, 1)
        if self.by_angle:
            hidden += self.by_angle(power, angle_spectrum)
        if self.by_delay:
            hidden += self.by_delay(power, delay_spectrum)
        if self.by_angle and self.by_delay:
            local += map(level, _neighbourhoods(power))
        outputs = _mix(self.output, jax.nn.relu(hidden + _mix(self.local, local)))
        return outputs + self.output_bias.reshape(-1, 1, 1, 1, 1)

    def flops(self, angles: int, delays: int) -> int:
        readers = (self.by_angle, angles), (self.by_delay, delays)
        weights = self.local.size + self.output.size + len(self.bias)
        by_atom = 2 * weights + _FEATURE_FLOPS * self.local.shape[1]
        return angles * delays * by_atom + sum(each.flops * n for each, n in readers if each)


def level(power: Array) -> Array:
    """A power over the noise variance, as a feature of about unit size."""
    return 0.25 * jnp.log(power + 1e-2)


def _random(generator: np.random.Generator, shape: tuple[int, int]) -> Array:
    return jax.device_put(0.3 * generator.standard_normal(shape, np.float32))


def _mix(weights: Array, features: list[Array] | Array) -> Array:
    stacked = jnp.stack(jnp.broadcast_arrays(*features)) if isinstance(features, list) else features
    return (weights @ stacked.reshape(len(stacked), -1)).reshape(-1, *stacked.shape[1:])


def _neighbourhoods(power: Map) -> list[Map]:
    by_angle = (_sides(power, 1, 0) + _sides(power, 1, 1)) / 2
    by_delay = _sides(power, 1, 3)
    around = _sides(by_angle + power, 1, 3) / 2
    return [by_angle, by_delay, around, (_sides(around, 2, 3) + _sides(around, 5, 3)) / 2]


def _sides(values: Array, distance: int, axis: int) -> Array:
    """The mean of the two neighbours at a distance."""
    return (jnp.roll(values, distance, axis) + jnp.roll(values, -distance, axis)) / 2
