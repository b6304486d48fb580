"""A file of measured or simulated channels."""

from functools import cached_property
from typing import Literal

import numpy as np

from linklearn.channels import recordings
from linklearn.channels.base import AbstractChannel, Source
from linklearn.channels.bins import Bins, spell_bins, suspect_bins, typical_power
from linklearn.channels.draws import Grids
from linklearn.channels.grid import ArrayShape, Axes, Grid, planar
from linklearn.core.errors import InputError, blamed_on
from linklearn.core.options import Several, StudyPath
from linklearn.core.splits import Rows
from linklearn.io.arrays import ArrayFile, open_arrays
from linklearn.learning.pairs import to_pairs

AXES = ("sample", "antenna", "symbol", "subcarrier")
_MAX_SPAN = 16_384


class ChannelFile(AbstractChannel):
    """Frequency responses in a NumPy, MATLAB, HDF5 or CSV file.

    Attributes:
        variable: Needed where the file has several complex arrays.
        axes: The array's axes in order, from sample, antenna, symbol and subcarrier. An array
            with two axes is taken as samples by subcarriers, if it has more rows than columns.
        group: The variable that labels each sample's position, run or drop.
        subcarriers: Each bin's subcarrier index, as a list or a variable, where they are uneven.
        order: Whether the bins ascend in frequency, or start at DC as an FFT gives them.
        unused: Bins to leave out. By default, those that are dead or spike.
        array: [rows, columns], where the antennas form a plane.
    """

    model: Literal["file"] = "file"
    path: StudyPath
    variable: str | None = None
    axes: Several[str] | None = None
    group: str | None = None
    subcarriers: str | tuple[int, ...] | None = None
    order: Literal["ascending", "fft"] = "ascending"
    unused: Bins | None = None
    array: ArrayShape | None = None

    @cached_property
    def file(self) -> ArrayFile:
        return open_arrays(self.path)

    @cached_property
    def chosen(self) -> str:
        """The variable that holds the channels."""
        return self.file.choose(self.variable, lambda each: each.dtype.kind == "c")

    @cached_property
    def named_axes(self) -> tuple[str, ...]:
        if self.axes is not None:
            return self.axes
        shape = [length for length in self.file.variables[self.chosen].shape if length > 1]
        if len(shape) == 2 and shape[0] > shape[1]:
            return "sample", "subcarrier"
        example = ",".join(("sample", "subcarrier", "antenna", "symbol")[: len(shape)])
        raise InputError(
            f"axes: say what the axes of {self.file.variables[self.chosen]} are, in order, from "
            f"{', '.join(AXES)}: for instance {example}"
        )

    @cached_property
    def grids(self) -> np.ndarray:
        """The file's channels, with the axes of `AXES` and every bin."""
        values = self.file.numbers(self.chosen)
        with blamed_on(self.path):
            recordings.require_complex(values, self.chosen)
            return recordings.arrange(values, self.named_axes, AXES)

    @cached_property
    def unused_bins(self) -> tuple[int, ...]:
        if self.unused is None:
            dead, spiking = suspect_bins(typical_power(self.grids))
            return tuple(sorted(dead + spiking))
        count = self.grids.shape[-1]
        if self.unused and (self.unused[-1] >= count or len(self.unused) == count):
            raise InputError(
                f"unused: must lie in 0 to {count - 1} and leave a bin, "
                f"got {spell_bins(self.unused)}"
            )
        return self.unused

    def completed(self) -> "ChannelFile":
        found = {"variable": self.chosen, "axes": self.named_axes, "unused": self.unused_bins}
        return self.model_copy(update=found)

    def open(self, grid: Grid | None) -> Source:
        count, antennas, symbols, num_bins = self.grids.shape
        indices = self._indices(num_bins)
        bins = [bin for bin in np.argsort(indices).tolist() if bin not in self.unused_bins]
        array = planar(self.array, antennas)
        axes = Axes(array, symbols, num_bins, tuple(bins), tuple(indices[bins].tolist()))
        labels = recordings.read_groups(self.file, self.group, count) if self.group else None
        remarks = []
        if self.unused_bins:
            why = "" if self.unused else ", which are dead or spike; set `unused` to choose others"
            remarks.append(f"Left out bins {spell_bins(self.unused_bins)}{why}.")
        with blamed_on(self.path):
            return recorded_grids(self.path.name, self.grids, axes, labels, remarks)

    def _indices(self, num_bins: int) -> np.ndarray:
        if self.subcarriers is None:
            ascending = np.arange(num_bins)
            return np.fft.ifftshift(ascending) if self.order == "fft" else ascending
        is_name = isinstance(self.subcarriers, str)
        given = np.ravel(self.file.numbers(str(self.subcarriers)) if is_name else self.subcarriers)
        indices = given.real.astype(int)
        if len(given) != num_bins or len(set(indices)) < num_bins or np.any(indices != given):
            raise InputError(
                f"subcarriers: must be {num_bins} different whole numbers, one for each bin, "
                f"got {np.array2string(given, threshold=8)} ({len(given)} values)"
            )
        if np.ptp(indices) > _MAX_SPAN:
            raise InputError(
                f"subcarriers: must be indices within a span of {_MAX_SPAN:,}, not frequencies, "
                f"got {indices.min():,} to {indices.max():,}"
            )
        return indices


def source_of_array(grids: np.ndarray) -> Source:
    """For grids in memory, with the axes of `AXES` and every bin in use."""
    if grids.ndim != len(AXES) or not grids.size or not np.isfinite(grids).all():
        raise InputError(
            f"must be finite and have the axes ({', '.join(AXES)}), got the shape {grids.shape}"
        )
    recordings.require_complex(grids, "the array")
    _, antennas, symbols, subcarriers = grids.shape
    every = tuple(range(subcarriers))
    axes = Axes((1, antennas), symbols, subcarriers, every, every)
    return recorded_grids("an array", grids, axes, None, [])


def recorded_grids(
    description: str, grids: np.ndarray, axes: Axes, labels: np.ndarray | None, remarks: list[str]
) -> Source:
    """The source for an array with the axes of `AXES`, which is read a few rows at a time."""
    bins = list(axes.bins)
    powers = np.concatenate(
        [
            np.mean(np.abs(part[..., bins].astype(complex)) ** 2, axis=(1, 2, 3))
            for part in recordings.chunks(grids)
        ]
    )
    live, dropped = recordings.live_rows(powers)
    power = float(powers[live].mean())

    def take(rows: Rows, seed: int) -> Grids:
        return Grids(to_pairs(grids[live[rows]][..., bins] / np.sqrt(power)))

    return Source(
        description,
        axes,
        take,
        groups=recordings.groups_of(live, labels),
        grouped=labels is not None,
        power=power,
        stationary=False,
        remarks=remarks + dropped,
    )
