"""What travels between the server and its clients: named arrays, whose bytes are counted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Float

Vector = Float[np.ndarray, " parameter"]
Message = Mapping[str, np.ndarray]
Bits = Literal[8, 32]
Fault = Literal["nothing", "a wrong shape", "NaN or infinity"]

_BLOCK = 256
"""Values that share one scale in an 8-bit message."""


@dataclass
class Traffic:
    """Bytes of arrays, summed over the clients. Headers and the transport's framing are extra."""

    uplink_bytes: int = 0
    downlink_bytes: int = 0


def size_bytes(message: Message) -> int:
    return sum(array.nbytes for array in message.values())


def encode(name: str, vector: Vector, bits: Bits) -> dict[str, np.ndarray]:
    """With 8 bits, the error of a value is at most 1/254 of the largest in its block."""
    if bits == 32:
        return {name: vector}
    scales = np.maximum.reduceat(np.abs(vector), np.arange(0, len(vector), _BLOCK)) / 127
    # NaN survives in the scales, where the server finds it.
    with np.errstate(invalid="ignore", divide="ignore"):
        levels = np.nan_to_num(np.rint(vector / _spread(scales, len(vector)))).clip(-127, 127)
    return {name: levels.astype(np.int8), f"{name} scales": scales}


def decode(name: str, message: Message) -> Vector:
    values, scales = message[name], message.get(f"{name} scales")
    return values if scales is None else values * _spread(scales, len(values))


def fault_of(message: Message | None, expected: Message) -> Fault | None:
    """What keeps a reply from being used, given one of the right form."""
    if not message:
        return "nothing"
    if _form(message) != _form(expected):
        return "a wrong shape"
    return None if all(np.isfinite(each).all() for each in message.values()) else "NaN or infinity"


def pooled(messages: Iterable[Message], shares: Iterable[float], traffic: Traffic) -> Message:
    """The weighted sum of one message from each client."""
    sums: dict[str, np.ndarray] = {}
    for message, share in zip(messages, shares, strict=True):
        traffic.uplink_bytes += size_bytes(message)
        for name, array in message.items():
            sums[name] = sums.get(name, 0) + np.float64(share) * array
    return {name: total.astype(message[name].dtype) for name, total in sums.items()}


def _form(message: Message) -> dict[str, object]:
    return {name: (array.shape, array.dtype) for name, array in message.items()}


def _spread(scales: np.ndarray, length: int) -> np.ndarray:
    return np.repeat(scales, _BLOCK)[:length]
