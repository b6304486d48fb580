"""Stages that each predict a prior and then solve the LMMSE problem under it."""

from dataclasses import replace
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from linklearn.core.model import stored
from linklearn.estimation.filters import Estimates, Observed, Variances, per_sample
from linklearn.estimation.pilots import Layout
from linklearn.estimation.spectral.dictionary import Coefficients, Dictionary, angle_plane
from linklearn.estimation.spectral.prior import Map, Prior, level
from linklearn.estimation.spectral.solver import refine
from linklearn.estimation.trained import AbstractTrainedFilter, Targets

_LOG_RANGE = -12, 24  # of an atom's power over the noise variance


@stored("spectral")
class Spectral(AbstractTrainedFilter):
    """Each stage starts from the last one's solution, whose powers sharpen the next prior."""

    weights: tuple[Prior, ...]
    dictionary: Dictionary
    iterations: int
    steady: bool = True

    def __call__(self, observed: Observed, variances: Variances) -> Estimates:
        deviations = per_sample(jnp.sqrt(variances), observed)
        misfit = self.dictionary.analyse(self.dictionary.reduce(observed / deviations))
        solution = jnp.zeros_like(misfit)
        by_angle, by_mode, by_delay = self.dictionary.spectra
        log_prior = (
            by_angle.reshape(*self.dictionary.plane, 1, 1)
            + (by_mode[0] - jnp.log(variances)).reshape(1, 1, -1, 1)
            + by_delay.reshape(1, 1, 1, -1)
        )
        for stage, prior in enumerate(self.weights):
            power = self._power(solution + misfit)
            others = [0.25 * log_prior]
            if stage:
                others += [level(self._power(solution)), level(self._power(misfit))]
            outputs = 2 * prior(power, others, by_angle, by_delay)
            # Untrained, the prior moves half way to the powers seen, in logs.
            log_prior = jnp.clip(log_prior / 2 + 2 * level(power) - 1 + outputs[0], *_LOG_RANGE)
            precision, crowding = self._by_mode(log_prior, outputs)
            solution, misfit = refine(
                self.dictionary,
                solution,
                misfit,
                precision,
                crowding,
                self.iterations,
                steady=self.steady,
            )
        return self.dictionary.expand(solution) * deviations

    def _power(self, coefficients: Coefficients) -> Map:
        """Over the modes, each weighted by its mean power so that weak ones add no noise."""
        by_mode = self.dictionary.spectra[1]
        power = sum(
            jnp.exp(by_mode[mode] - by_mode[0]) * coefficients[:, mode, part] ** 2
            for mode in range(len(by_mode))
            for part in range(2)
        )
        return jnp.reshape(power, (*self.dictionary.plane, *jnp.shape(power)[1:]))

    def _by_mode(self, log_prior: Map, outputs: jax.Array) -> tuple[Coefficients, Coefficients]:
        """The later modes follow the first one's prior, up to a learned factor."""
        by_mode = self.dictionary.spectra[1]
        later = [log_prior + outputs[2] + each - by_mode[0] for each in by_mode[1:]]
        precisions = [jnp.exp(-jnp.clip(each, *_LOG_RANGE)) for each in (log_prior, *later)]
        crowding = 2 * jnp.exp(jnp.clip(outputs[1], -8, 8))

        # Copying for each part is several times faster to differentiate than broadcasting.
        def spread(modes: list[Map]) -> Coefficients:
            parts = jnp.stack([mode for mode in modes for _ in range(2)], axis=2)
            return parts.reshape(-1, len(modes), 2, *log_prior.shape[2:])

        return spread(precisions), spread([crowding] * len(by_mode))

    def for_training(self, layout: Layout) -> tuple[Self, Targets]:
        """The error varies slowly over the grid, so a few symbols and subcarriers show it."""
        _, num_symbols, num_subcarriers = layout.axes.shape
        symbols = tuple(sorted({(2 * quarter + 1) * num_symbols // 8 for quarter in range(4)}))
        subcarriers = tuple(range(0, num_subcarriers, 5 if num_subcarriers > 256 else 1))
        dictionary = self.dictionary.restricted(symbols, subcarriers)
        return replace(self, dictionary=dictionary, steady=False), (symbols, subcarriers)

    @property
    def flops(self) -> int:
        angles, modes, delays = self.dictionary.shape
        steps = len(self.weights) * self.iterations
        # The first correlation adds one product, and the last step needs no new misfit.
        by_atom = 28 + 8 * (self.iterations - 1) * self.steady
        solving = steps * (2 * self.dictionary.product_flops + by_atom * angles * modes * delays)
        predicting = sum(prior.flops(angles, delays) for prior in self.weights)
        return self.dictionary.border_flops + solving + predicting


def untrained_priors(layout: Layout, stages: int, hidden: int, seed: int) -> tuple[Prior, ...]:
    lengths = (*angle_plane(layout), layout.axes.shape[2])
    outputs = 2 + (len(layout.symbols) > 1)
    seeds = np.random.SeedSequence(seed).generate_state(stages)
    return tuple(
        Prior.create(lengths, 4 if stage else 2, hidden, outputs, int(seeds[stage]))
        for stage in range(stages)
    )
