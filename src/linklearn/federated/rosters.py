"""Turns `[clients]` and `[channel]` into a list of clients, and that into their channels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np
from jaxtyping import Int

from linklearn.channels import ChannelFile, Grid, recordings
from linklearn.channels.base import AbstractChannel, Source
from linklearn.channels.bins import spell_bins
from linklearn.channels.grid import Axes
from linklearn.core.errors import InputError, blamed_on
from linklearn.core.seeds import derive_seed
from linklearn.core.splits import (
    Rows,
    Samples,
    contiguous_blocks,
    number_groups,
    split_groups,
    thinned,
)
from linklearn.core.units import to_db
from linklearn.federated.clients import Clients, varied
from linklearn.federated.population import Member, Population, gather

_UNEVEN_POWER_DB = 10


@dataclass(frozen=True)
class AbstractRoster(ABC):
    """The clients of a study.

    Attributes:
        sizes: Each client's samples for training, validation and testing.
        power: The mean over all their channels, in the user's units.
    """

    description: str
    axes: Axes
    sizes: Int[np.ndarray, "client 3"]
    stationary: bool
    power: float
    remarks: Sequence[str]

    @abstractmethod
    def population(self, seed: int) -> Population: ...


@dataclass(frozen=True)
class Drawn(AbstractRoster):
    """Clients that draw from a channel model, each with its own values of the varied keys."""

    clients: Clients
    channel: AbstractChannel
    grid: Grid | None

    @classmethod
    def of(
        cls, clients: Clients, channel: AbstractChannel, grid: Grid | None, samples: Samples
    ) -> Self:
        clients = clients.of_model()
        assert clients.count
        ends = clients.extremes(channel)
        with blamed_on("channel"):
            low, high = (each.open(grid) for each in ends)
        if low.axes != high.axes:
            raise InputError(
                f"clients.vary: clients must share one grid, got {low.axes} to {high.axes}"
            )
        test = int(np.clip(2e7 // low.axes.size, 100, 10_000))
        totals = samples.validation or test // 5, samples.test or test
        held_out = [np.full(clients.count, max(2, ceil(each / clients.count))) for each in totals]
        sizes = np.column_stack([clients.sample_counts(clients.count), *held_out])
        ranges = [f"{key} from {a:g} to {b:g}" for key, (a, b) in (clients.vary or {}).items()]
        name = channel.model if ranges else low.description
        description = " with ".join(filter(None, [name, " and ".join(ranges)]))
        return cls(description, low.axes, sizes, True, 1.0, (), clients, channel, grid)

    def population(self, seed: int) -> Population:
        traits = self.clients.draw_traits(self.channel, derive_seed(seed, "traits"))
        common = self.channel.open(self.grid)

        def member(client: int) -> Member:
            own = {key: values[client].item() for key, values in traits.items()}
            source = varied(self.channel, own).open(self.grid) if own else common
            rows = np.arange(self.sizes[client].sum())
            return Member(source, rows, derive_seed(seed, "channels", client))

        parts = gather(map(member, range(len(self.sizes))), self.sizes, self.axes, self.power)
        return Population(*parts, traits=traits)


@dataclass(frozen=True)
class Recorded(AbstractRoster):
    """Clients whose channels are rows of files. Each splits its own, by group or in blocks."""

    names: Sequence[str]
    members: Sequence[Member]

    @classmethod
    def of(cls, clients: Clients, channel: AbstractChannel, grid: Grid | None) -> Self:
        if clients.vary:
            raise InputError(
                "clients.vary: needs a channel model, since a file has nothing to vary"
            )
        if clients.files:
            sources = [_open(channel, grid, path=path) for path in clients.files]
            names = [path.name for path in clients.files]
            require_one_grid(names, [source.axes for source in sources])
            owned = [(each, np.arange(len(_groups(each))), _groups(each)) for each in sources]
            description = f"{len(names):,} files" if len(names) > 1 else names[0]
        else:
            source, names, owners = _owners(channel, grid, clients.count)
            by_owner = np.split(
                np.argsort(owners, kind="stable"), np.bincount(owners).cumsum()[:-1]
            )
            owned = [(source, rows, contiguous_blocks(len(rows))) for rows in by_owner]
            sources, description = [source], source.description

        limits = clients.sample_counts(len(names)) if clients.samples else [None] * len(names)
        members, sizes = [], []
        for name, (source, rows, groups), limit in zip(names, owned, limits, strict=True):
            with blamed_on(f"client {name}"):
                split = split_groups(groups)
            picks = thinned(split.train, limit), split.validation, split.test
            members.append(Member(source, rows[np.concatenate(picks)]))
            sizes.append(list(map(len, picks)))
        powers = np.array([member.source.power for member in members])
        power = float(np.average(powers, weights=np.array(sizes)[:, 0]))
        remarks = [f"{each.description}: {remark}" for each in sources for remark in each.remarks]
        remarks += uneven_power(names, powers)
        common = sources[0].axes, np.array(sizes), sources[0].stationary, power, remarks
        return cls(description, *common, names, members)

    def population(self, seed: int) -> Population:
        return Population(*gather(self.members, self.sizes, self.axes, self.power))


def require_one_grid(names: Sequence[str], grids: Sequence[Axes]) -> None:
    for name, axes in zip(names, grids, strict=True):
        if axes != grids[0]:
            first, other = (f"{each} (bins {spell_bins(each.bins)})" for each in (grids[0], axes))
            raise InputError(
                f"clients.files: all must have the same antennas, symbols and used bins, got "
                f"{first} in {names[0]} and {other} in {name}; if only the bins differ, "
                "set channel.unused"
            )


def uneven_power(names: Sequence[str], powers: np.ndarray) -> list[str]:
    if (gap_db := to_db(powers.max() / powers.min())) <= _UNEVEN_POWER_DB:
        return []
    strongest, weakest = names[int(powers.argmax())], names[int(powers.argmin())]
    return [
        f"{strongest} is {gap_db:.0f} dB stronger than {weakest}. SNR "
        "is against the mean power of all clients, so rescale the files if their units differ."
    ]


def _open(channel: AbstractChannel, grid: Grid | None, **changes: object) -> Source:
    with blamed_on("channel"):
        return varied(channel, changes).open(grid)


def _groups(source: Source) -> Rows:
    return np.asarray(source.groups)


def _owners(
    channel: AbstractChannel, grid: Grid | None, count: int | None
) -> tuple[Source, list[str], Rows]:
    """The one file, its clients' names, and the client of each of its rows."""
    if isinstance(channel, ChannelFile) and channel.group:
        # The estimation task needs three groups to split by, but two clients are a federation.
        source = _open(channel, grid, group=None)
        with blamed_on("channel"):
            labels = recordings.read_groups(channel.file, channel.group, len(channel.grids))
        bins, chunks = list(source.axes.bins), recordings.chunks(channel.grids)
        live = labels[np.concatenate([part[..., bins].any(axis=(1, 2, 3)) for part in chunks])]
        for label in np.setdiff1d(labels, live):
            raise InputError(f"client {label}: is empty, since all its rows are zero")
        return source, list(map(str, dict.fromkeys(live.tolist()))), number_groups(live)
    source = _open(channel, grid)
    if source.grouped:
        owners = _groups(source)
    elif count is None:
        raise InputError(
            "clients: say how the file divides among them: with channel.group, with "
            "clients.count for contiguous blocks, or with clients.files for one file each"
        )
    else:
        owners = contiguous_blocks(len(_groups(source)), count)
    return source, [str(owner) for owner in range(owners.max() + 1)], owners
