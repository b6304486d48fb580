"""What `linklearn inspect` says of a file of channels: its contents, faults and next command."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from linklearn.channels import faults, variables
from linklearn.channels.bins import looks_like_taps, some_rows, spell_bins
from linklearn.channels.charts import bar_chart
from linklearn.channels.delays import delay_profile
from linklearn.channels.file import ChannelFile
from linklearn.channels.grid import Axes
from linklearn.channels.recordings import live_rows, row_powers
from linklearn.channels.responses import AXES
from linklearn.core.errors import InputError, blamed_on
from linklearn.core.options import parse
from linklearn.io.arrays import ArrayFile

_MOST_LISTED = 60


def survey(keys: Mapping[str, Any]) -> list[str]:
    """Lines of text on the file of a `[channel]` table. Each guess at a missing key is named."""
    channel = parse(ChannelFile, keys)
    file, keys = channel.file, {key: value for key, value in keys.items() if value}
    lines = [*_listing(file), ""]
    found = [file[channel.variable]] if channel.variable else variables.candidates(file)
    if len(found) > 1:
        commands = [_command("inspect", keys | {"variable": each.name}) for each in found]
        return [*lines, "Several variables could be the channels. Choose one:", *commands]
    variable = file[channel.chosen]
    if len(variable.lengths) > len(AXES) + (variable.dtype.kind != "c"):
        return [*lines, f"{variable.name} has more axes than channels do: {', '.join(AXES)}."]
    if not channel.axes and (delays := variables.likely_delays(file, variable)):
        return [
            *lines,
            f"{variable.name} and {delays} look like the gains and delays of paths. In a study, "
            f'give [channel] model = "paths", gains = "{variable.name}", delays = "{delays}" and '
            "the axes of the gains. If they are frequency responses, give --axes here.",
        ]
    if len(file.variables) > 1:
        keys["variable"] = variable.name
    lines += _guess_spelling(channel, keys)
    channel = _same_files(channel, keys)
    lines += _guess_labels(channel, keys)
    channel = _same_files(channel, keys)
    return [*lines, *_contents(channel), "Next:", _command("estimate", keys)]


def _listing(file: ArrayFile) -> list[str]:
    listed = [f"  {each}" for each in file.variables.values()]
    if len(listed) > _MOST_LISTED:
        listed[_MOST_LISTED:] = [f"  and {len(listed) - _MOST_LISTED:,} more"]
    return [f"{file.path.name} holds:", *listed]


def _same_files(channel: ChannelFile, keys: Mapping[str, Any]) -> ChannelFile:
    """The channel with other keys, without reading its files again."""
    changed = parse(ChannelFile, keys)
    vars(changed)["files"] = channel.files
    return changed


def _guess_spelling(channel: ChannelFile, keys: dict[str, Any]) -> list[str]:
    """Fills in `imaginary` and `axes`."""
    lines, variable = [], channel.file[channel.chosen]
    partner = variables.imaginary_partner(channel.file, variable)
    if partner and variable.dtype.kind != "c" and not channel.imaginary:
        keys["imaginary"] = partner
        lines.append(f"Going by its name, {partner} holds the imaginary parts of {variable.name}.")
    if channel.axes:
        return lines
    keys["axes"], *others = variables.likely_axes(variable, keys.get("imaginary"))
    basis = "their lengths"
    if "part" in keys["axes"] and some_rows(_same_files(channel, keys).grids).real.min() >= 0:
        raise InputError(
            f"{channel.file.path}: {variable} must hold complex channel values, got magnitudes; "
            "if it does hold real and imaginary parts, name an axis 'part' in --axes"
        )
    if looks_like_taps(_same_files(channel, keys).bin_power):
        others.insert(0, keys["axes"])
        keys["axes"] = ["tap" if name == "subcarrier" else name for name in keys["axes"]]
        basis += " and by values that look like impulse responses"
    choices = " or ".join(f"--axes {','.join(other)}" for other in others) or "--axes"
    return [
        *lines,
        f"The file does not name its axes. Going by {basis}, this takes them as "
        f"{','.join(keys['axes'])}. If that is wrong, give {choices}.",
    ]


def _guess_labels(channel: ChannelFile, keys: dict[str, Any]) -> list[str]:
    """Fills in `group`, `subcarriers` and `order`."""
    count, *_, num_bins = channel.grids.shape
    lines = []
    for key, names, role in (
        ("group", variables.likely_groups(channel.file, count), "labels of groups to split by"),
        ("subcarriers", variables.likely_subcarriers(channel.file, num_bins), "the bins' indices"),
    ):
        if key not in keys and len(names) == 1:
            keys[key] = names[0]
            lines.append(f"{names[0]} looks like {role}. If it is not, leave --{key} out.")
        elif key not in keys and names:
            lines.append(f"Any of {', '.join(names)} could be {role}. Choose one with --{key}.")
    if {"order", "subcarriers"} & set(keys) or "subcarrier" not in channel.named_axes:
        return lines
    if channel.bin_order == "fft":
        keys["order"] = "fft"
        lines.append(
            "The guard bands lie in the middle, so this takes the bins to be in FFT order. If "
            "that is wrong, give --order ascending."
        )
    else:
        lines.append("This takes the bins to ascend. If the first one is DC, give --order fft.")
    return lines


def _contents(channel: ChannelFile) -> list[str]:
    axes, grids = channel.geometry(), channel.grids
    powers, rows = row_powers(grids, axes.bins), some_rows(grids)
    with blamed_on(channel.name):
        live, _ = live_rows(powers)
    rms = np.sqrt(powers[live].mean())
    lines = ["", f"{len(grids):,} samples of {axes}, with an rms of {rms:.3g}.", ""]
    if axes.num_bins > 1:
        last = str(axes.num_bins - 1)
        lines += bar_chart("Power by subcarrier, in the file's order", channel.bin_power, "0", last)
        lines += _delay_chart(rows, axes)
    dead, spiking = channel.suspects
    fate = "left out unless you give --unused"
    found = [
        *[f"Dead bins, {fate}: {spell_bins(dead)}."] * bool(dead),
        *[f"Spiking bins, {fate}: {spell_bins(spiking)}."] * bool(spiking),
        *faults.zero_rows(powers),
        *faults.outliers(grids, list(axes.bins), powers),
        *faults.near_copies(grids, list(axes.bins), powers),
    ]
    return [*lines, *(found or ["Nothing looks wrong."]), ""]


def _delay_chart(rows: np.ndarray, axes: Axes) -> list[str]:
    profile = delay_profile(
        rows[..., axes.bins].reshape(-1, len(axes.bins)), np.array(axes.indices)
    )
    half = (axes.indices[-1] - axes.indices[0] + 1) / 2
    return bar_chart("Power by delay, in taps", np.fft.fftshift(profile), f"{-half:g}", f"{half:g}")


def _command(name: str, keys: Mapping[str, Any]) -> str:
    words = ["linklearn", name, *map(str, keys["path"])]
    for key, value in keys.items():
        is_list = isinstance(value, Sequence) and not isinstance(value, str | Path)
        if key != "path":
            words += [f"--{key.replace('_', '-')}", ",".join(value) if is_list else str(value)]
    return f"  {shlex.join(words)}"
