"""Turns a problem into the data of one seed: generated signals, or rows of the user's file."""

from functools import cache

import numpy as np

from linklearn.core.seeds import derive_seed
from linklearn.core.splits import MAX_UNITS, Samples, Split, contiguous_blocks, thinned, units_of
from linklearn.sparse.problems import AbstractProblem
from linklearn.sparse.signals import BernoulliGaussian, Data, Signals, Vectors, unit_normal

_NEGLIGIBLE_ENERGY = 1e-5
"""The smallest entries, which together hold this share of the energy, count as zeros."""

_FITTED_VALUES = 2_000_000


def open_data(
    problem: AbstractProblem,
    samples: Samples,
    snrs_db: tuple[float, ...],
    split: Split | None,
    seed: int,
) -> Data:
    """`split` gives the rows of the file of signals, if there is one."""
    given = problem.matrix(derive_seed(seed, "matrix"))
    matrix_scale = float(np.linalg.norm(given) / given.shape[1] ** 0.5)
    matrix, is_complex = given / matrix_scale, problem.is_complex
    if split is None:
        prior, signal_scale = BernoulliGaussian(problem.density or 1.0), 1.0
    else:
        rows = thinned(split.train, _FITTED_VALUES // matrix.shape[1])
        prior, signal_scale = _fit_prior(problem.recorded[rows])

    @cache
    def part(name: str) -> Signals:
        if split is None:
            shape = samples.count(name), matrix.shape[1]
            values = _draw(shape, prior.density, derive_seed(seed, name), is_complex=is_complex)
            units = contiguous_blocks(len(values), MAX_UNITS)
        else:
            rows = split.rows(name, samples)
            dtype = np.complex64 if is_complex else np.float32
            values = np.asarray(problem.recorded[rows] / signal_scale, dtype)
            units = units_of(problem.groups[rows], grouped=problem.group is not None)
        return Signals(matrix, values, units, derive_seed(seed, name, "noise"))

    return Data(matrix, prior, snrs_db, part, matrix_scale, signal_scale)


def _draw(shape: tuple[int, int], density: float, seed: int, *, is_complex: bool) -> Vectors:
    generator = np.random.default_rng(seed)
    support = np.flatnonzero(generator.random(shape, np.float32) < density)
    entries = unit_normal(generator, support.shape, is_complex=is_complex)
    values = np.zeros(shape, entries.dtype)
    values.ravel()[support] = entries
    return values


def _fit_prior(values: Vectors) -> tuple[BernoulliGaussian, float]:
    """The prior in units of the root mean square of the support's entries, and that unit."""
    entries = values.ravel() * np.float64(1)
    entries = entries[np.argsort(np.abs(entries))]
    running = np.cumsum(np.abs(entries) ** 2)
    entries = entries[running > _NEGLIGIBLE_ENERGY * running[-1]]
    scale = float(np.sqrt(np.mean(np.abs(entries) ** 2)))
    entries /= scale
    return BernoulliGaussian(entries.size / values.size, entries.mean(), entries.var()), scale
