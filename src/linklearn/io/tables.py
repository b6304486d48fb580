"""CSV files as users save them, and CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import numpy as np

from linklearn.core.errors import InputError
from linklearn.io.atomic import staged
from linklearn.io.numbers import parse_numbers

_SEPARATORS = (";", "\t", "|", ",", " ")
_MAX_TITLE_LINES = 50
_MAX_BYTES = 2_000_000_000
_DECIMAL = re.compile(r"[(（]?-?\d*[.,]\d[\d\s.,+eE-]*[ij]?[)）]?")
_FLAGS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", ""), False),
}


class MissingColumns(InputError):
    """No header has the required columns. A caller that knows other headings may try those."""


@dataclass(frozen=True)
class Table:
    """Text cells by column, and the line of the file that each row is on."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]

    def locate(self, column: str, row: int) -> str:
        return f"{self.path}: line {self.lines[row]}, column {column}"

    def names(self, column: str) -> list[str]:
        cells = self.columns[column]
        if "" in cells:
            raise InputError(f"{self.locate(column, cells.index(''))}: must not be empty")
        return cells

    def numbers(self, column: str) -> np.ndarray:
        """Finite real numbers."""
        cells = self.columns[column]
        values = parse_numbers(cells, lambda row: self.locate(column, row))
        for row in np.flatnonzero(~np.isfinite(values) | (values.imag != 0))[:1]:
            where = self.locate(column, row)
            raise InputError(f"{where}: must be a finite real number, got {cells[row]!r}")
        return values.real

    def flags(self, column: str) -> np.ndarray:
        """True or false. An empty cell, or an absent column, is false."""
        cells = self.columns.get(column, [""] * len(self.lines))
        flags = [_FLAGS.get(cell.lower()) for cell in cells]
        if None in flags:
            row = flags.index(None)
            raise InputError(
                f"{self.locate(column, row)}: must be true or false, got {cells[row]!r}"
            )
        return np.array(flags, dtype=bool)


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
) -> Table:
    """Reads the named columns, in any order, letter case and separator, below any title.

    Spaces, hyphens and underscores in a heading do not count.

    Args:
        aliases: Other headings that columns go by, each with the column's name.
    """
    lines = _read_lines(path)
    wanted = {_plain(name): name for name in (*required, *optional)}
    wanted |= {_plain(alias): name for alias, name in (aliases or {}).items()}
    candidates = [
        (start, separator, [wanted.get(_plain(cell)) for cell in cells])
        for start, line in enumerate(lines[:_MAX_TITLE_LINES], start=1)
        for separator in _SEPARATORS
        for _, cells in _rows(path, [line], separator)
    ]
    start, separator, headings = max(
        candidates, key=lambda found: len(set(required) & set(found[2])), default=(0, ",", [])
    )
    if missing := [name for name in required if name not in headings]:
        raise MissingColumns(
            f"{path}: needs a header with the columns {', '.join(required)}; "
            f"it lacks {', '.join(missing)}"
        )
    for name in wanted.values():
        if headings.count(name) > 1:
            raise InputError(f"{path}: line {start}: the column {name} appears twice")
    header = _rows(path, [lines[start - 1]], separator)[0][1]
    # Files that were joined end to end repeat their header.
    rows = [row for row in _rows(path, lines[start:], separator, start) if row[1] != header]
    if not rows:
        raise InputError(f"{path}: has a header but no rows")
    for line, cells in rows:
        if len(cells) > len(headings):
            raise InputError(
                f"{path}: line {line} has {len(cells)} cells under {len(headings)} headings; "
                f"quote any cell that holds {separator!r}"
            )
        cells += [""] * (len(headings) - len(cells))
    columns = {
        name: [cells[index] for _, cells in rows] for index, name in enumerate(headings) if name
    }
    return Table(path, columns, [line for line, _ in rows])


def read_matrix(path: Path) -> np.ndarray:
    """Reads rows of real or complex numbers. A title, a header and a pandas index are left out."""
    lines = _read_lines(path)
    last = next((line for line in reversed(lines) if re.search(r"\d", line)), "")
    # Spaces around the sign belong to a complex number, as in MATLAB's "1 + 2i".
    outside = re.sub(r'"[^"]*"| [+-] ', "", last).strip()
    rows = _rows(path, lines, next((mark for mark in _SEPARATORS if mark in outside), ","))
    first = next((index for index, (_, cells) in enumerate(rows) if _is_data(cells)), None)
    if first is None:
        raise InputError(f"{path}: holds no rows of numbers")
    header = rows[first - 1][1] if first else []
    has_index = header[:1] == [""]
    rows = [(line, cells[has_index:]) for line, cells in rows[first:]]
    width = len(rows[0][1])
    if width > 2 and len(header) - has_index == width + 1:
        raise InputError(f"{path}: the last column, {header[-1]!r}, has no number in its first row")
    for line, cells in rows:
        if len(cells) != width:
            raise InputError(
                f"{path}: line {line} has {len(cells)} numbers, and line {rows[0][0]} has {width}"
            )
    return parse_numbers(
        [cell for _, cells in rows for cell in cells],
        lambda index: f"{path}: line {rows[index // width][0]}, number {index % width + 1}",
    ).reshape(-1, width)


def write_table(
    path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]], *, replace: bool = False
) -> None:
    """Writes a CSV file atomically. Text that a spreadsheet would run gets a leading apostrophe."""
    with (
        staged(path, replace=replace) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        csv.writer(file).writerows(map(inert, row) for row in (headings, *rows))


def inert(cell: object) -> object:
    """Keeps a spreadsheet from running a user's text as a formula. Plain numbers stay."""
    is_formula = isinstance(cell, str) and re.match(r"[=@\t\r]|[+-](?!\d*\.?\d*$)", cell)
    return f"'{cell}" if is_formula else cell


def _read_lines(path: Path) -> list[str]:
    try:
        if (size := path.stat().st_size) > _MAX_BYTES:
            raise InputError(f"{path}: a CSV file may have {_MAX_BYTES:,} bytes, got {size:,}")
        with path.open(encoding="utf-8-sig") as file:
            # Accents are stored in two ways, which must not make two names of one.
            return [normalize("NFC", line) for line in file]
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path}: not text in UTF-8; save it as 'CSV UTF-8'") from None


def _rows(
    path: Path, lines: Sequence[str], separator: str, skipped: int = 0
) -> list[tuple[int, list[str]]]:
    """The line and the cells of each row that is not empty, without its trailing empty cells."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append((skipped + reader.line_num, cells))
    except csv.Error as error:
        raise InputError(f"{path}: line {skipped + reader.line_num}: {error}") from None
    return rows


def _plain(heading: str) -> str:
    return re.sub(r"[\s_#-]", "", heading).lower()


def _is_data(cells: list[str]) -> bool:
    """Whether a row starts the numbers. pandas heads unnamed columns 0, 1, 2 and so on."""
    is_numbering = len(cells) > 2 and cells == [str(index) for index in range(len(cells))]
    looks_numeric = re.fullmatch(r"[\d\s.,()+−*eEijIJ-]*\d[ijIJ)]*", cells[0])
    # A row with a bad first cell must be refused, and not dropped as if it were a header.
    has_decimals = len(cells) > 1 and all(map(_DECIMAL.fullmatch, cells[1:]))
    return has_decimals or (bool(looks_numeric) and not is_numbering)
