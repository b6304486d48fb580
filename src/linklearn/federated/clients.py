"""The `[clients]` table: who takes part, and how they differ."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
import pydantic

from linklearn.channels.base import AbstractChannel
from linklearn.core.errors import InputError, blamed_on, suggest
from linklearn.core.options import Options, Range, Several, StudyPath, parse

_Count = Annotated[int, pydantic.Field(ge=1, le=1_000_000)]
_DEFAULT_COUNT = 10
_DEFAULT_SAMPLES = 300


class Clients(Options):
    """Clients are draws of a channel model, one file each, or the groups of one file.

    Attributes:
        count: For a file without groups, the contiguous blocks to cut it into.
        per_round: How many are picked at random for each round. By default all.
        dropout: The probability that a picked client gets the model and sends nothing back.
        samples: To train on: one number, a range [low, high] that the clients span evenly, or one
            number for each client. Of a file, the most rows to use.
        vary: Keys of `[channel]`, each with the range from which every client draws once.
        files: One for each client, all read as `[channel]` says.
    """

    count: _Count | None = None
    per_round: _Count | None = None
    dropout: float = pydantic.Field(0, ge=0, lt=1)
    samples: Several[Annotated[int, pydantic.Field(le=1_000_000_000)]] | None = None
    vary: dict[str, Range[float]] | None = None
    files: Several[StudyPath] | None = pydantic.Field(None, min_length=1)

    @pydantic.field_validator("samples")
    @classmethod
    def _refuse_empty_clients(cls, samples: tuple[int, ...] | None) -> tuple[int, ...] | None:
        if samples is not None and min(samples, default=0) < 1:
            raise InputError(
                f"a client may not be empty, so must be 1 or more, got {list(samples)}"
            )
        return samples

    @pydantic.field_validator("files")
    @classmethod
    def _refuse_repeats(cls, files: tuple[StudyPath, ...] | None) -> tuple[StudyPath, ...] | None:
        for place, path in enumerate(files or ()):
            if path in (files or ())[:place]:
                raise InputError(f"must list no file twice, got {path.name} again")
        return files

    def of_model(self) -> "Clients":
        """With the defaults for clients that draw from a channel model."""
        listed = len(self.samples) if self.samples and len(self.samples) > 2 else _DEFAULT_COUNT
        filled = {"count": self.count or listed, "samples": self.samples or (_DEFAULT_SAMPLES,)}
        return self.model_copy(update=filled)

    def cohort_size(self, count: int) -> int:
        """`per_round`, once it is known how many clients there are."""
        if self.count not in (None, count):
            raise InputError(f"clients.count: the data holds {count:,} clients, got {self.count:,}")
        if self.per_round and self.per_round > count:
            raise InputError(
                f"clients.per_round: must be at most the number of clients, {count:,}, "
                f"got {self.per_round:,}"
            )
        return self.per_round or count

    def sample_counts(self, count: int) -> np.ndarray:
        assert self.samples
        if len(self.samples) == count:
            return np.array(self.samples)
        if len(self.samples) > 2:
            raise InputError(
                f"clients.samples: must be one number, a range [low, high] or one number for each "
                f"of the {count:,} clients, got {len(self.samples):,} numbers"
            )
        spread = np.linspace(self.samples[0], self.samples[-1], count).round().astype(int)
        # A fixed shuffle keeps a client's size from following what it varies in.
        return np.random.default_rng(0).permutation(spread)

    def draw_traits(self, channel: AbstractChannel, seed: int) -> dict[str, np.ndarray]:
        """Each client's value of each varied key. The clients ascend in the first one."""
        generator, traits = np.random.default_rng(seed), dict[str, np.ndarray]()
        values: np.ndarray
        for key, (low, high) in (self.vary or {}).items():
            if type(channel).model_fields[key].annotation is int:
                values = generator.integers(int(low), int(high) + 1, self.count or 0)
            elif key == "delay_spread_ns":
                values = low * (high / low) ** generator.random(self.count or 0)
            else:
                values = generator.uniform(low, high, self.count or 0)
            traits[key] = values if traits else np.sort(values)
        return traits

    def extremes(self, channel: AbstractChannel) -> list[AbstractChannel]:
        """The channels at the low and the high ends of the ranges, which checks the ranges."""
        keys = [key for key in type(channel).model_fields if key != "model"]
        ranges = self.vary or {}
        for key in ranges.keys() - set(keys):
            raise InputError(f"clients.vary.{key}: not a key of [channel]; {suggest(key, keys)}")
        with blamed_on("clients.vary"):
            return [varied(channel, {key: ranges[key][end] for key in ranges}) for end in (0, -1)]


def varied(channel: AbstractChannel, values: Mapping[str, object]) -> AbstractChannel:
    return parse(type(channel), {**channel.model_dump(), **values})
