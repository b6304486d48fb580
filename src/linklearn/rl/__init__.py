"""Finite MDPs, their exact solutions, and agents that learn them. There is no radio in here."""

from importlib import import_module
from typing import Any

_HOMES = {
    "Mdp": "mdp",
    "exposed_mdp": "environments",
    "read_mdp": "files",
    "read_log": "files",
    "solve": "solvers",
    "solve_average": "solvers",
    "evaluate": "solvers",
    "evaluate_average": "solvers",
    "learn": "learners",
    "learn_many": "learners",
    "learn_dqn": "dqn",
    "Log": "logs",
    "explain": "walkthrough",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    # Solving a small MDP must not wait for Gymnasium or JAX.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
