"""Independent random streams from one master seed."""

from hashlib import blake2b


def derive_seed(seed: int, *purpose: str | int) -> int:
    """A 31-bit seed for NumPy, Numba or JAX that depends only on `seed` and `purpose`."""
    digest = blake2b(repr((int(seed), *map(str, purpose))).encode(), digest_size=4).digest()
    return int.from_bytes(digest) >> 1
