"""The compiled inner loops. They trust their input: the modules around them check it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from zlib import crc32

import numba

_SOURCES = crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))

# No kernel allocates, so none needs reference counts, which would take most of a step's time.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "forceinline": True,
    "_nrt": False,
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compiles a function on first use, and keeps the result on disk."""
    # Numba notices edits to a function's own file, but not to the kernels that it calls. The name
    # is part of the cache's key, so this makes an edit to any of them count.
    function.__qualname__ += f"_{_SOURCES:08x}"
    return numba.njit(cache=True, **OPTIONS)(function)
