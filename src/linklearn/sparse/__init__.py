"""Sparse recovery from y = Ax + noise: classical iterations, and networks unfolded from them."""
