"""Points and codes in users' files: reading them with their labels, and writing them out."""

import re
from collections.abc import Sequence
from contextlib import suppress
from math import prod
from pathlib import Path

import numpy as np
from jaxtyping import Int

from linklearn.core.errors import InputError, blamed_on
from linklearn.io.arrays import ArrayFile, open_arrays
from linklearn.io.atomic import staged
from linklearn.io.numbers import parse_numbers
from linklearn.io.tables import MissingColumns, read_table, write_table
from linklearn.modulation.audit import describe
from linklearn.modulation.codebooks import (
    MAX_MESSAGES,
    Codebook,
    as_codebook,
    num_bits,
    spell_label,
)
from linklearn.modulation.modem import Modem

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_AXES = (
    ("real", "imag"),
    ("real", "imaginary"),
    ("re", "im"),
    ("i", "q"),
    ("in_phase", "quadrature"),
    ("x", "y"),
)
_LABELS = ("bits", "label", "labels", "symbol", "index")
_ANGLES = ("phase", "phase_deg", "phase_rad", "angle", "angle_deg", "angle_rad")
_MAX_TEXT_BYTES = 10_000_000
_MAX_VALUES = 32 * MAX_MESSAGES


def read_points(path: Path) -> Codebook:
    """A constellation in the file's own units, with its rows in the order of their labels."""
    points, labels = _headed_points(path) or _bare_points(path)
    with blamed_on(path):
        codebook = _checked(as_codebook(points))
        return codebook if labels is None else codebook[_label_order(labels, len(points))]


def read_code(path: Path) -> Codebook:
    """A block code with one row for each message. Rows of 0 and 1 become +1 and −1."""
    rows = _main_array(_open(path))
    with blamed_on(path):
        if rows.ndim != 2 or np.iscomplexobj(rows):
            raise InputError(f"a code must be a real matrix, got {rows.dtype} {rows.shape}")
        return _checked(as_codebook(1.0 - 2 * rows if np.unique(rows).tolist() == [0, 1] else rows))


def describe_file(path: Path) -> list[str]:
    return describe(read_points(path))


def write_csv(modem: Modem, path: Path, *, replace: bool = False) -> None:
    """The label and coordinates of each point, or one row for each codeword of a code."""
    count, uses, axes = modem.codebook.shape
    rows = modem.codebook.reshape(count, -1).tolist()
    if axes == 1:
        headings = [f"use_{use + 1}" for use in range(uses)]
    else:
        headings = ["label", "real", "imag"]
        rows = [[label, *row] for label, row in enumerate(rows)]
    write_table(path, headings, rows, replace=replace)


def write_mat(modem: Modem, path: Path, *, replace: bool = False) -> None:
    """`points` in the order of their labels, and the `amplitude` at which to send them."""
    from scipy.io import savemat

    with staged(path, replace=replace) as draft, draft.open("wb") as file:
        savemat(file, {"points": modem.points, "amplitude": modem.amplitude}, oned_as="column")


def _headed_points(path: Path) -> tuple[np.ndarray, Sequence[str] | None] | None:
    """The points and labels of a text file whose header names the two axes."""
    if path.suffix.lower() not in _TEXT_SUFFIXES:
        return None
    _check_text_size(path)
    for axes in _AXES:
        with suppress(MissingColumns):
            table = read_table(path, axes, _LABELS)
            labels = next((table.names(name) for name in _LABELS if name in table.columns), None)
            return table.numbers(axes[0]) + 1j * table.numbers(axes[1]), labels
    return None


def _refuse_other_headings(path: Path, names: Sequence[str]) -> None:
    """Two real columns are taken as I and Q, unless a heading says that they are not."""
    for name in names:
        try:
            read_table(path, [name]).numbers(name)
        except InputError:
            continue
        raise InputError(f"{path}: points must be given as real and imag, got a column {name}")


def _bare_points(path: Path) -> tuple[np.ndarray, Sequence[str] | None]:
    """Takes a vector, or columns for the coordinates after an optional one for the labels."""
    file = _open(path)
    values, labels = np.atleast_1d(_main_array(file).squeeze()), None
    if values.ndim == 2 and len(values) <= 3 < values.shape[1]:
        values = values.T
    width = 1 if np.iscomplexobj(values) else 2
    if values.ndim == 2 and values.shape[1] == width + 1:
        labels, values = values[:, 0].real, values[:, 1:]
    elif "labels" in file.variables:
        labels = file.numbers("labels").real.ravel()
    if values.ndim == 2 and values.shape[1] == width:
        if width == 2 and path.suffix.lower() in _TEXT_SUFFIXES:
            _refuse_other_headings(path, _ANGLES if labels is not None else (*_LABELS, *_ANGLES))
        values = values @ [1, 1j][:width]
    if values.ndim != 1:
        raise InputError(
            f"{path}: must hold a vector of points, or the columns real and imag after an optional "
            f"label, got the shape {values.shape}"
        )
    return values.astype(complex), None if labels is None else [f"{each:.12g}" for each in labels]


def _open(path: Path) -> ArrayFile:
    if path.suffix.lower() in _TEXT_SUFFIXES:
        _check_text_size(path)
    return open_arrays(path)


def _check_text_size(path: Path) -> None:
    if path.is_file() and (size := path.stat().st_size) > _MAX_TEXT_BYTES:
        raise InputError(
            f"{path}: a file of points may have {_MAX_TEXT_BYTES:,} bytes, got {size:,}"
        )


def _main_array(file: ArrayFile) -> np.ndarray:
    name = file.choose(
        "points" if "points" in file.variables else None,
        lambda each: prod(each.shape) > 1 and each.name != "labels",
    )
    if prod(file.variables[name].shape) > _MAX_VALUES:
        raise InputError(
            f"{file.path}: must hold 2 to {MAX_MESSAGES:,} points, got {file.variables[name]}"
        )
    return file.numbers(name)


def _checked(codebook: Codebook) -> Codebook:
    if not 2 <= len(codebook) <= MAX_MESSAGES:
        raise InputError(f"must hold 2 to {MAX_MESSAGES:,} points, got {len(codebook):,}")
    if not codebook.any():
        raise InputError("the points must have some energy, and all of them are zero")
    return codebook


def _label_order(cells: Sequence[str], count: int) -> Int[np.ndarray, " message"]:
    """The row of each label. Labels are bit strings, or numbers that count from 0 or from 1."""
    if len(cells) != count:
        raise InputError(f"needs one label for each of its {count} points, got {len(cells)}")
    # A spreadsheet drops leading zeros, but bits still differ from numbers, which include a 2.
    bits = [re.fullmatch(r"'?(?:0b)?([01]{1,32})", cell.replace(" ", "")) for cell in cells]
    if all(bits):
        labels = np.array([int(match[1], 2) for match in bits if match])
    else:
        labels = parse_numbers(cells, lambda row: f"the label of point {row + 1}")
    first = int(not all(bits) and labels.min() == 1 and labels.max() == count)
    rows: dict[int, int] = {}
    for row, (cell, label) in enumerate(zip(cells, labels - first, strict=True)):
        if label not in range(count):
            binary = f" (or {spell_label(count - 1, count)} in bits)" if num_bits(count) else ""
            raise InputError(
                f"the label of point {row + 1} must be a whole number from 0 to {count - 1}"
                f"{binary}, got {cell!r}"
            )
        if (other := rows.setdefault(int(label.real), row)) != row:
            raise InputError(
                f"labels must not repeat, and points {other + 1} and {row + 1} both have {cell!r}"
            )
    return np.array([rows[label] for label in range(count)])
