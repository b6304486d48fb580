"""Every client's channels, split for training, validation and testing, in one array each."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Int

from linklearn.channels.base import Source, expand
from linklearn.channels.grid import Axes
from linklearn.core.errors import InputError
from linklearn.core.splits import Rows
from linklearn.core.units import format_bytes
from linklearn.federated.setup import Channels

MAX_BYTES = 8_000_000_000
_ALIGNMENT = 64


class Member(NamedTuple):
    """Where one client's channels come from. `rows` runs through its three splits in order."""

    source: Source
    rows: Rows
    seed: int = 0


@dataclass(frozen=True)
class Part:
    """One split. Client k has the rows from `bounds[k]` to `bounds[k + 1]`."""

    channels: Channels
    bounds: Int[np.ndarray, " client+1"]

    def rows(self, client: int) -> range:
        return range(self.bounds[client], self.bounds[client + 1])

    def of(self, client: int) -> Channels:
        return self.channels[self.bounds[client] : self.bounds[client + 1]]

    def __iter__(self) -> Iterator[Channels]:
        return map(self.of, range(len(self.bounds) - 1))

    @cached_property
    def pool(self) -> Array:
        """The channels on the device. On a CPU it is the same memory."""
        return jax.device_put(self.channels, may_alias=True)


@dataclass(frozen=True)
class Population:
    """All channels share one scale, on which their mean power is 1.

    Attributes:
        traits: Each client's value of each key that varies.
    """

    train: Part
    validation: Part
    test: Part
    traits: Mapping[str, np.ndarray] = field(default_factory=dict)


def held_bytes(sizes: np.ndarray, axes: Axes) -> int:
    """Raises `InputError` if that is more than the simulator may hold."""
    if (total := 8 * axes.size * int(sizes.sum())) > MAX_BYTES:
        raise InputError(
            f"clients.samples: all clients' channels are held in memory, up to "
            f"{format_bytes(MAX_BYTES)}, got {format_bytes(total)} in {sizes.sum():,} samples"
        )
    return total


def gather(
    members: Iterable[Member], sizes: Int[np.ndarray, "client 3"], axes: Axes, power: float
) -> tuple[Part, Part, Part]:
    """The three splits. Members may be made one at a time, since a model's tables can be large."""
    bounds = np.vstack([np.zeros(3, int), sizes.cumsum(axis=0)]).T
    parts = [Part(_aligned((ends[-1], *axes.shape, 2)), ends) for ends in bounds]
    for client, member in enumerate(members):
        pieces = np.split(_read(member), sizes[client].cumsum()[:2])
        for part, piece in zip(parts, pieces, strict=True):
            np.multiply(piece, np.float32((member.source.power / power) ** 0.5), part.of(client))
    return parts[0], parts[1], parts[2]


def _read(member: Member) -> Channels:
    """In batches of a power of two, since each new size is compiled anew."""
    count = len(member.rows)
    size = min(member.source.axes.batch_size, 1 << (count - 1).bit_length())
    batches = np.pad(member.rows, (0, -count % size), "edge").reshape(-1, size)
    grids = [expand(member.source.take(rows, member.seed)) for rows in batches]
    return np.concatenate(grids)[:count]


def _aligned(shape: tuple[int, ...]) -> Channels:
    """An array that JAX can use without copying it."""
    size = int(np.prod(shape))
    spare = np.empty(size + _ALIGNMENT, np.float32)
    start = -spare.ctypes.data % _ALIGNMENT // 4
    return spare[start : start + size].reshape(shape)
