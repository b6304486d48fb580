"""Whether and how episodes end, which decides whether undiscounted values exist."""

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.sparse import csgraph

from linklearn.core.errors import InputError
from linklearn.rl.kernels.bellman import drop_leaving
from linklearn.rl.mdp import Mdp


def proper_policy(mdp: Mdp) -> Int[np.ndarray, " state"]:
    """A pair for each state, under which every episode ends or comes to rest.

    To rest is to earn exactly nothing for ever, as in a goal that leads only to itself.

    Raises:
        InputError: If a state has no way to do either.
    """
    resting, at_rest = mdp.rewards == 0, np.ones(mdp.num_states + 1, bool)
    drop_leaving(mdp.rows, resting, at_rest)
    steps = _steps_from(_moves(mdp).T, np.flatnonzero(at_rest))
    for state in np.flatnonzero(np.isinf(steps))[:1]:
        raise InputError(
            f"discount: must be below 1 where an episode cannot end, and state "
            f"{mdp.state_names[state]!r} has no way to end; mark the terminal transitions, or "
            "lower the discount"
        )
    matrix = mdp.transitions
    nearer = steps[matrix.indices] < np.repeat(steps[mdp.states], np.diff(matrix.indptr))
    progress = np.add.reduceat(matrix.data * nearer, matrix.indptr[:-1])
    return mdp.best_pairs(np.where(at_rest[mdp.states], resting, progress))


def reachable_states(mdp: Mdp) -> Int[np.ndarray, " state"]:
    """Those that some policy can visit from the start."""
    return np.flatnonzero(np.isfinite(_steps_from(_moves(mdp), np.flatnonzero(mdp.start))[:-1]))


def _moves(mdp: Mdp) -> sparse.csr_array:
    """The graph of the moves between states, the end among them."""
    matrix = mdp.transitions
    first = matrix.indptr[np.r_[mdp.first_pair, mdp.first_pair[-1]]]
    shape = 2 * (mdp.num_states + 1,)
    return sparse.csr_array((matrix.data, matrix.indices, first), shape, copy=True)


def _steps_from(graph: sparse.sparray, sources: np.ndarray) -> Float[np.ndarray, " state+1"]:
    return csgraph.dijkstra(graph, indices=sources, min_only=True, unweighted=True)
