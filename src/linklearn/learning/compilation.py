"""Keeps compiled code between runs, since compiling dominates a short one."""

from typing import TypeVar

import equinox as eqx
import jax
import platformdirs

TreeT = TypeVar("TreeT")


def cache_compilations() -> None:
    """Turns JAX's persistent cache on, unless the user has set one up already."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        folder = platformdirs.user_cache_path("linklearn") / "jax"
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)


def on_device(tree: TreeT) -> TreeT:
    """Moves a tree's arrays to the device once, so that compiled calls do not copy them."""
    return jax.tree.map(lambda leaf: jax.device_put(leaf) if eqx.is_array(leaf) else leaf, tree)
