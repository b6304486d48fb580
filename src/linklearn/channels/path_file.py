"""A file of path lists, as Sionna, ray tracers and QuaDRiGa give them."""

from typing import Literal

import numpy as np

from linklearn.channels import recordings
from linklearn.channels.base import AbstractChannel, Source, expand, required
from linklearn.channels.draws import Paths
from linklearn.channels.grid import ArrayShape, Axes, Grid, planar
from linklearn.core.errors import InputError, blamed_on
from linklearn.core.options import Several, StudyPath
from linklearn.core.splits import Rows
from linklearn.io.arrays import open_arrays
from linklearn.learning.pairs import to_pairs

_MAX_DELAY_S = 1e-3


class PathFile(AbstractChannel):
    """Gains and delays per path, turned into grids batch by batch.

    H(t, f) = Σ gain(t) · exp(−j2π · f · delay). A path of zero gain is unused, at any delay.

    Attributes:
        gains: The variable with the complex gains.
        delays: The variable with the delays in seconds: samples by paths, in the gains' order.
        axes: Of the gains, from sample, antenna, path and time. The times span the slot evenly,
            from its first symbol to its last, and the gains are linear between them.
        group: The variable that labels each sample's drop or position.
        array: [rows, columns], where the antennas form a plane.
    """

    model: Literal["paths"] = "paths"
    path: StudyPath
    gains: str = "gains"
    delays: str = "delays"
    axes: Several[str]
    group: str | None = None
    array: ArrayShape | None = None

    def open(self, grid: Grid | None) -> Source:
        grid = required(grid, self.model)
        file = open_arrays(self.path)
        gains, delays_s = file.numbers(self.gains), file.numbers(self.delays)
        with blamed_on(self.path):
            recordings.require_complex(gains, self.gains)
            gains = recordings.arrange(gains, self.axes, ("sample", "antenna", "time", "path"))
            delays_s = self._checked_delays(delays_s, gains)
            axes = grid.axes(planar(self.array, gains.shape[1]))
            labels = recordings.read_groups(file, self.group, len(gains)) if self.group else None
            live, remarks = recordings.live_rows(np.abs(gains).max(axis=(1, 2, 3)))
            groups = recordings.groups_of(live, labels)

        nodes = np.linspace(0, grid.symbols - 1, gains.shape[2])
        hats = [np.interp(np.arange(grid.symbols), nodes, unit) for unit in np.eye(len(nodes))]
        # Scaling comes before single precision, in which a ray tracer's powers could underflow.
        peak = float(np.abs(gains).max())
        paths = Paths(
            to_pairs(gains[live] / peak),
            delays_s[live].astype(np.float32),
            np.array(hats, np.float32).T,
            grid.frequencies_hz.astype(np.float32),
        )
        power = _mean_power(paths, axes)
        np.divide(paths.gains, power**0.5, out=np.asarray(paths.gains))

        def take(rows: Rows, seed: int) -> Paths:
            return paths.select(rows)

        return Source(
            self.path.name,
            axes,
            take,
            groups=groups,
            grouped=labels is not None,
            power=power * peak**2,
            remarks=remarks,
        )

    def _checked_delays(self, delays_s: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """The delays as samples by paths, with those of unused paths at zero."""
        order = [name[0].lower() for name in self.axes if name[0].lower() in "sp"]
        expected = (len(gains), gains.shape[-1])[:: 1 if order[0] == "s" else -1]
        if [n for n in delays_s.shape if n > 1] != [n for n in expected if n > 1]:
            raise InputError(
                f"delays: {self.delays} must have the shape {expected} to match the samples and "
                f"paths of {self.gains}, got {delays_s.shape}"
            )
        delays_s = delays_s.real.reshape(expected)
        delays_s = np.where(gains.any(axis=(1, 2)), delays_s if order[0] == "s" else delays_s.T, 0)
        if delays_s.min() < 0:
            raise InputError(f"delays: must not be negative, got {delays_s.min():g} s")
        if delays_s.max() > _MAX_DELAY_S:
            raise InputError(
                f"delays: must be in seconds and at most {_MAX_DELAY_S:g}, got {delays_s.max():g}, "
                "which looks like nanoseconds or microseconds"
            )
        return delays_s


def _mean_power(paths: Paths, axes: Axes) -> float:
    """Over the whole grid. A triangular factor of the interpolation keeps its sum of squares."""
    factor = np.linalg.qr(paths.interpolation).R
    compact = Paths(paths.gains, paths.delays_s, factor, paths.frequencies_hz)
    step = axes.batch_size * axes.num_symbols // len(factor)
    energy = sum(
        np.square(expand(compact.select(slice(start, start + step)))).sum(dtype=float)
        for start in range(0, len(paths), step)
    )
    return float(energy / (len(paths) * axes.size))
