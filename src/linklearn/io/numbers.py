"""Numbers as people and their programs spell them."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from linklearn.core.errors import InputError

_TIDY = str.maketrans({"−": "-", "–": "-", "'": None, "’": None, "i": "j", "I": "j", "J": "j"})
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ",."}


def parse_numbers(cells: Sequence[str], locate: Callable[[int], str]) -> np.ndarray:
    """Real or complex numbers from the cells of one column or matrix.

    Takes decimal commas, thousands marks, percentages, fractions, and the complex spellings of
    NumPy, pandas and MATLAB. The cells must agree on their decimal mark.

    Args:
        locate: Says where the cell with a given index is, for messages.
    """
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        tidy = ["".join(cell.split()).translate(_TIDY).replace("+-", "-") for cell in cells]
    decimal = _decimal_mark(tidy, locate)
    grouping = "." if decimal == "," else ","
    values = np.empty(len(cells), complex)
    for index, cell in enumerate(tidy):
        try:
            if grouping in cell and not _GROUPED[grouping].fullmatch(cell.partition(decimal)[0]):
                raise InputError(
                    f"{locate(index)}: {cells[index]!r} does not fit the other numbers, whose "
                    f"decimal mark is {decimal!r}"
                )
            values[index] = _evaluate(cell.replace(grouping, "").replace(",", "."))
        except InputError:
            raise
        except (ValueError, ZeroDivisionError):
            raise InputError(f"{locate(index)}: must be a number, got {cells[index]!r}") from None
    return values if any("j" in cell for cell in tidy) else values.real.copy()


def _decimal_mark(cells: Sequence[str], locate: Callable[[int], str]) -> str:
    """The mark of the first cell that cannot be read as a whole number with thousands marks."""
    doubtful = None
    for index, cell in enumerate(cells):
        if (last := max(cell.rfind(","), cell.rfind("."))) < 0:
            continue
        mark = cell[last]
        if not _GROUPED[mark].fullmatch(cell):
            return mark
        if cell.count(mark) > 1:
            return "." if mark == "," else ","
        if mark == "," and doubtful is None:
            doubtful = index
    if doubtful is not None:
        raise InputError(
            f"{locate(doubtful)}: the comma in {cells[doubtful]!r} may mark decimals or "
            "thousands; write it with a decimal point, or with no mark"
        )
    return "."


def _evaluate(text: str) -> complex:
    if "(" in text and "j" not in text:
        raise ValueError  # Python would drop the brackets, which a spreadsheet uses for a minus
    if text.endswith("%"):
        return float(text[:-1]) / 100
    if "/" in text:
        numerator, denominator = text.split("/")
        return float(numerator) / float(denominator)
    return complex(text.replace("*", ""))
