"""The contracts that every task shares. Nothing here imports JAX or Numba."""
