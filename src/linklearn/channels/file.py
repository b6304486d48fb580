"""Files of measured or simulated channels."""

import glob
import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from linklearn.channels import recordings
from linklearn.channels.base import AbstractChannel, Source
from linklearn.channels.bins import (
    Bins,
    looks_like_fft_order,
    looks_like_taps,
    some_rows,
    spell_bins,
    suspect_bins,
    typical_power,
)
from linklearn.channels.draws import Grids
from linklearn.channels.grid import ArrayShape, Axes, Grid, planar
from linklearn.channels.responses import (
    AXES,
    KNOWN_AXES,
    FileResponses,
    JoinedResponses,
    Spelling,
)
from linklearn.channels.variables import chosen_variable, likely_axes
from linklearn.core.errors import InputError, blamed_on
from linklearn.core.options import Several, StudyPath
from linklearn.core.splits import Rows
from linklearn.io.arrays import ArrayFile, open_arrays
from linklearn.learning.pairs import to_pairs

_MAX_SPAN = 16_384
_SPLIT_PARTS = "; if the file holds the two parts apart, set `imaginary` or name an axis 'part'"


def _expanded(given: Any, info: pydantic.ValidationInfo) -> list[Any]:
    """Patterns give way to their files, with run_2 before run_10."""

    def natural(name: str) -> list[Any]:
        return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", name))]

    folder, paths = info.context or Path(), []
    for each in given if isinstance(given, list | tuple) else [given]:
        name = str(Path(each).expanduser()) if isinstance(each, str | Path) else ""
        if not re.search(r"[*?[]", name) or (folder / name).exists():
            paths.append(each)
        elif matches := glob.glob(name, root_dir=folder, recursive=True):  # noqa: PTH207
            paths += sorted(matches, key=natural)
        else:
            raise InputError(f"must match a file, got {name!r}")
    return paths


def _distinct(paths: tuple[Path, ...]) -> tuple[Path, ...]:
    if not paths or len(set(paths)) < len(paths):
        names = [path.name for path in paths]
        raise InputError(f"must name at least one file and none twice, got {names}")
    return paths


_Paths = Annotated[
    tuple[StudyPath, ...],
    pydantic.BeforeValidator(_expanded),
    pydantic.AfterValidator(_distinct),
    pydantic.WrapSerializer(
        lambda paths, spell: spell(paths)[0 if len(paths) == 1 else slice(None)]
    ),
]


class ChannelFile(AbstractChannel):
    """Frequency or impulse responses in NumPy, MATLAB, HDF5 or CSV files.

    Attributes:
        path: A file, a list of files, or a pattern such as "runs/*.mat". Each is then a group.
        variable: Needed where the file has several complex arrays.
        imaginary: The variable with the imaginary parts, if `variable` holds the real ones.
        axes: The array's axes in order, from sample, antenna, symbol and subcarrier. Impulse
            responses have `tap` for `subcarrier`, and an axis `part` holds (real, imaginary). A
            matrix is taken as samples by subcarriers, if it has more rows than columns.
        fft_size: The bins to make of impulse responses. By default one for each tap.
        group: The variable that labels each sample's position, run or drop.
        subcarriers: Each bin's subcarrier index, as a list or a variable, where they are uneven.
        order: Whether the bins ascend in frequency, or start at DC as an FFT gives them. By default
            they ascend, unless the guard bands lie in the middle.
        unused: Bins to leave out. By default, those that are dead or spike.
        array: [rows, columns], where the antennas form a plane.
    """

    model: Literal["file"] = "file"
    path: _Paths
    variable: str | None = None
    imaginary: str | None = None
    axes: Several[str] | None = None
    fft_size: int | None = pydantic.Field(None, ge=1, le=_MAX_SPAN)
    group: str | None = None
    subcarriers: str | tuple[int, ...] | None = None
    order: Literal["ascending", "fft"] | None = None
    unused: Bins | None = None
    array: ArrayShape | None = None

    @cached_property
    def files(self) -> list[ArrayFile]:
        return list(map(open_arrays, self.path))

    @property
    def file(self) -> ArrayFile:
        """The first, which speaks for the others."""
        return self.files[0]

    @property
    def name(self) -> str:
        others = len(self.path) - 1
        return self.path[0].name + f" and {others} more file{'s' * (others > 1)}" * bool(others)

    @cached_property
    def chosen(self) -> str:
        """The variable that holds the channels."""
        return chosen_variable(self.file, self.variable)

    @cached_property
    def named_axes(self) -> tuple[str, ...]:
        if self.axes is not None:
            return tuple(recordings.axis_names(self.axes, KNOWN_AXES))
        variable = self.file[self.chosen]
        if len(lengths := variable.lengths) == 2 and lengths[0] > lengths[1]:
            return "sample", "subcarrier"
        choices = " or ".join(map(",".join, likely_axes(variable, self.imaginary)))
        raise InputError(
            f"axes: say what the axes of {variable} in {self.name} are, in order, from "
            f"{', '.join(KNOWN_AXES)}: for instance {choices}"
        )

    @cached_property
    def grids(self) -> JoinedResponses:
        """The files' channels, with the axes of `AXES` and every bin."""
        spelling = Spelling(self.named_axes, self.imaginary, self.fft_size, self.order != "fft")
        grids = JoinedResponses(
            [
                FileResponses(file, chosen_variable(file, self.variable), spelling)
                for file in self.files
            ]
        )
        recordings.require_complex(grids, f"{self.path[0]}: {self.chosen}", _SPLIT_PARTS)
        return grids

    @cached_property
    def bin_power(self) -> np.ndarray:
        return typical_power(some_rows(self.grids))

    @property
    def suspects(self) -> tuple[list[int], list[int]]:
        """The bins that are dead, and those that spike."""
        return suspect_bins(self.bin_power)

    @property
    def unused_bins(self) -> tuple[int, ...]:
        if self.unused is None:
            return tuple(sorted(self.suspects[0] + self.suspects[1]))
        count = self.grids.shape[-1]
        if self.unused and (self.unused[-1] >= count or len(self.unused) == count):
            raise InputError(
                f"unused: must lie in 0 to {count - 1} and leave a bin, "
                f"got {spell_bins(self.unused)}"
            )
        return self.unused

    @property
    def bin_order(self) -> str:
        if self.order or self.subcarriers is not None or "subcarrier" not in self.named_axes:
            return self.order or "ascending"
        suspects = self.suspects[0] + self.suspects[1]
        return "fft" if looks_like_fft_order(suspects, self.grids.shape[-1]) else "ascending"

    def completed(self) -> "ChannelFile":
        # The variable of a .npy or CSV file has that file's name, so a list has no common one.
        is_common = all(self.chosen in file.variables for file in self.files)
        found = {"axes": self.named_axes, "order": self.bin_order, "unused": self.unused_bins}
        return self.model_copy(update=found | {"variable": self.chosen if is_common else None})

    def geometry(self) -> Axes:
        _, antennas, symbols, num_bins = self.grids.shape
        indices, unused = self._indices(num_bins), set(self.unused_bins)
        bins = [bin for bin in np.argsort(indices).tolist() if bin not in unused]
        array = planar(self.array, antennas)
        return Axes(array, symbols, num_bins, tuple(bins), tuple(indices[bins].tolist()))

    def open(self, grid: Grid | None) -> Source:
        self._refuse_row_numbers()
        axes, labels = self.geometry(), self.labels()
        powers = recordings.row_powers(self.grids, axes.bins)
        with blamed_on(self.path[0] if len(self.path) == 1 else self.name):
            return _recorded(self.name, self.grids, axes, powers, labels, self._remarks())

    def labels(self) -> np.ndarray | None:
        """Each row's group: its label, or else its file if there are enough files to split by."""
        if not self.group:
            files = np.arange(len(self.files))
            return np.repeat(files, self.grids.counts) if len(files) > 2 else None
        sizes = zip(self.files, self.grids.counts, strict=True)
        return np.concatenate([recordings.read_groups(file, self.group, n) for file, n in sizes])

    def _remarks(self) -> list[str]:
        remarks = []
        if self.axes is None:
            remarks.append("Took the rows as samples and the columns as subcarriers; see `axes`.")
        if "subcarrier" in self.named_axes and looks_like_taps(self.bin_power):
            remarks.append(
                "These look like impulse responses. If they are, name the axis 'tap' in `axes`."
            )
        if self.order is None and self.bin_order == "fft":
            remarks.append(
                "Took the bins to be in FFT order, since the guard bands lie in the middle; see "
                "`order`."
            )
        if self.unused_bins:
            why = "" if self.unused else ", which are dead or spike; set `unused` to choose others"
            remarks.append(f"Left out bins {spell_bins(self.unused_bins)}{why}.")
        if len(self.files) == 2 and not self.group:
            remarks.append("Two files are too few to split by, so they were joined end to end.")
        return remarks

    def _refuse_row_numbers(self) -> None:
        """A table's column of sample numbers or times would pass for a subcarrier."""
        first = self.grids[:16][:, 0, 0, 0]
        is_rising = len(first) > 4 and not first.imag.any() and np.all(np.diff(first.real) > 0)
        if is_rising and 0 not in (self.unused or ()):
            raise InputError(
                f"{self.path[0]}: the first column holds rising real numbers, as an index or a "
                "time does; remove it, or list bin 0 in `unused`"
            )

    def _indices(self, num_bins: int) -> np.ndarray:
        if self.subcarriers is None:
            ascending = np.arange(num_bins)
            return np.fft.ifftshift(ascending) if self.bin_order == "fft" else ascending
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
    return _recorded("an array", grids, axes, recordings.row_powers(grids, every), None, [])


def _recorded(
    description: str,
    grids: recordings.Sliceable,
    axes: Axes,
    powers: np.ndarray,
    labels: np.ndarray | None,
    remarks: list[str],
) -> Source:
    """The source for an array with the axes of `AXES`, which is read a few rows at a time."""
    bins = list(axes.bins)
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
