"""`oracle`: the LMMSE estimate of one who is told which entries are not zero.

For Gaussian entries that is the least mean squared error given the support, so it is a bound.
"""

from typing import ClassVar

import numpy as np

from linklearn.core.method import AbstractMethod, Role
from linklearn.sparse.signals import BernoulliGaussian, Signals, Vectors

_LEAST_RIDGE = 1e-12


class Oracle(AbstractMethod):
    role: ClassVar[Role] = Role.BOUND
    knows: ClassVar[str] = "the support and noise level of every signal, and the prior"

    def estimate(self, signals: Signals, prior: BernoulliGaussian, snr_db: float) -> Vectors:
        matrix, support = signals.matrix, signals.values != 0
        estimates = prior.mean * support.astype(matrix.dtype)
        correlations = (signals.measured(snr_db) - estimates @ matrix.T) @ matrix.conj()
        gram = matrix.conj().T @ matrix
        ridges = signals.noise_variances(snr_db) / max(prior.variance, _LEAST_RIDGE) + _LEAST_RIDGE
        for row, own in enumerate(map(np.flatnonzero, support)):
            system = gram[np.ix_(own, own)] + ridges[row] * np.eye(len(own))
            estimates[row, own] += np.linalg.solve(system, correlations[row, own])
        return estimates
