"""An estimator on a file of noisy pilots, or of whole grids from which it picks the pilots."""

from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

import numpy as np

from linklearn.channels import ChannelFile
from linklearn.channels.bins import spell_bins
from linklearn.channels.recordings import arrange, chunks
from linklearn.channels.responses import AXES
from linklearn.core.errors import InputError
from linklearn.core.options import parse
from linklearn.estimation.estimator import Estimator
from linklearn.io.arrays import Variable
from linklearn.io.outputs import new_array


def describe_estimator(model: Estimator) -> list[str]:
    layout, axes = model.layout, model.layout.axes
    pilots = np.take(axes.bins, layout.subcarriers).tolist()
    listed = ", ".join(map(str, pilots if len(pilots) < 8 else [*pilots[:4], "...", pilots[-1]]))
    unused = spell_bins(set(range(axes.num_bins)) - set(axes.bins))
    return [
        f"It takes (antenna, pilot symbol, pilot subcarrier) = {layout.shape}, and gives "
        f"(antenna, symbol, subcarrier) = {_whole(model)}.",
        f"Pilots: symbols {spell_bins(layout.symbols)}; bins {listed}.",
        *[f"It gives zeros at the unused bins {unused}."] * bool(unused),
        f"It was trained on channels with an rms of {model.power**0.5:.3g}.",
    ]


def estimate_file(
    model: Estimator,
    path: Path,
    variable: str | None,
    imaginary: str | None,
    axes: Sequence[str] | None,
    noise_variance: float | None,
    *,
    out: Path,
    overwrite: bool,
) -> list[str]:
    """Writes the estimates with their axes in the file's order, and says what was done."""
    channel = parse(ChannelFile, {"path": path, "variable": variable, "imaginary": imaginary})
    names = axes or _matching_axes(model, channel.file[channel.chosen], path)
    has_taps = any(name.lower().startswith("tap") for name in names)
    fft_size = model.layout.axes.num_bins if has_taps else None
    channel = channel.model_copy(update={"axes": tuple(names), "fft_size": fft_size})
    grids = channel.grids
    if grids.shape[1:] not in (model.layout.shape, _whole(model)):
        raise _another_grid(model, path, str(grids.shape[1:]))
    has_pilots = grids.shape[1:] != _whole(model)

    lengths = dict(zip(AXES, (len(grids), *_whole(model)), strict=True))
    order = [name.replace("tap", "subcarrier") for name in channel.named_axes if name != "part"]
    order += [name for name in AXES if name not in order and lengths[name] > 1]
    shape, start, energy = tuple(lengths[name] for name in order), 0, 0.0
    with new_array(out, "estimates", shape, np.complex64, replace=overwrite) as array:
        target = arrange(array, order, AXES)
        for part in chunks(grids, max(1, 2**20 // model.layout.axes.size)):
            observed = part if has_pilots else model.pilots_of(part)
            target[start : start + len(part)] = model(observed, noise_variance)
            start += len(part)
            energy += np.square(np.abs(observed), dtype=float).mean(axis=(1, 2, 3)).sum()

    took = "the pilots" if has_pilots else "whole grids, and used only their pilots"
    noise = "; each sample's noise variance was estimated" if noise_variance is None else ""
    return [
        f"Took {path.name} as {took}{noise}.",
        *_units_warning(energy / len(grids), model.power, noise_variance or 0),
        f"Wrote {out}: estimates ({', '.join(order)}) = {shape}.",
    ]


def _units_warning(power: float, trained: float, noise_variance: float) -> list[str]:
    if 0.05 < power / (trained + noise_variance) < 20:
        return []
    return [
        f"Its rms is {power**0.5:.3g}, and the model was trained at {trained**0.5:.3g}. Check that "
        "the units are the same."
    ]


def _whole(model: Estimator) -> tuple[int, int, int]:
    return *model.layout.axes.shape[:2], model.layout.axes.num_bins


def _matching_axes(model: Estimator, variable: Variable, path: Path) -> Sequence[str]:
    """The model's own order of axes, or else the only order whose lengths fit the model."""
    shapes = model.layout.shape, _whole(model)
    if variable.shape[1:] in shapes:
        return AXES
    fits = {
        order
        for shape in shapes
        for wanted in [{name: n for name, n in zip(AXES[1:], shape, strict=True) if n > 1}]
        for order in permutations(["sample", *wanted])
        if len(order) == len(variable.lengths)
        and all(wanted.get(name, n) == n for name, n in zip(order, variable.lengths, strict=True))
    }
    if len(fits) > 1:
        choices = " or ".join(sorted(map(",".join, fits)))
        raise InputError(f"{path}: axes: say what the axes of {variable} are: {choices}")
    if not fits:
        raise _another_grid(model, path, f"{variable}, whose axes --axes can name")
    return fits.pop()


def _another_grid(model: Estimator, path: Path, got: str) -> InputError:
    return InputError(
        f"{path}: is on another grid than the model, which takes samples of (antenna, symbol, "
        f"subcarrier) = {_whole(model)} or their pilots {model.layout.shape}, got {got}"
    )
