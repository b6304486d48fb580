"""Policies for other programs: a network as ONNX, and a table as CSV."""

from pathlib import Path

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from linklearn.learning.portable import NUM_EXAMPLES, Portable
from linklearn.rl.network_policy import NetworkPolicy
from linklearn.rl.policies import TablePolicy


def portable(model: NetworkPolicy) -> Portable:
    """From `observations` (sample, feature) to `actions`, and the `values` of all actions."""
    spellings = model.actions.spell(np.arange(model.actions.count)).astype(np.int32)

    def act(observations: Array) -> dict[str, Array]:
        values = model.network(observations)
        actions = jnp.take(spellings, values.argmax(axis=1), axis=0, mode="clip")
        return {"actions": actions, "values": values}

    shape = (NUM_EXAMPLES, len(model.network.weights[0]))
    observations = np.random.default_rng(0).standard_normal(shape, np.float32)
    values = np.asarray(model.network(jnp.asarray(observations)))
    expected = {"actions": model(observations), "values": values}
    return Portable(act, {"observations": observations}, expected)


def write_table_policy(model: TablePolicy, path: Path, *, replace: bool = False) -> None:
    model.write_csv(path, overwrite=replace)
