"""Tables, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from .findings import UmiError
from .numbers import find_decimal_mark, parse_number

Row = tuple[int, list[str]]  # Its line's number, and its cells.
IsHeader = Callable[[set[str]], bool]  # Is given a row's cells as plain names.
_ENCODINGS = "UTF-8, UTF-16 and Windows-1252 are read: in a spreadsheet, save it as CSV UTF-8."
_HEADER_WITHIN = 50
_LARGEST_BYTES = 64 << 20


def plain_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


@dataclass(frozen=True)
class TableFile:
    """A file of separated values, whose header has been found."""

    path: Path
    encoding: str
    separator: str
    header_line: int = 0
    header: tuple[str, ...] = ()  # As it is written.

    @property
    def names(self) -> list[str]:
        return list(map(plain_name, self.header))

    def lines(self) -> Iterator[Row]:
        """Every row that is not empty, from the top of the file, a row at a time."""
        with self.path.open(encoding=self.encoding, newline="") as file:
            reader = csv.reader(file, delimiter=self.separator, skipinitialspace=True)
            line = 1
            try:
                for cells in reader:
                    if any(cells):
                        yield line, cells
                    line = reader.line_num + 1
            except csv.Error as error:
                message = f"From line {line}, it is not CSV: {error}."
                raise UmiError("bad_sheet", message, "Close any quote there, and save it as CSV.", self.path) from error

    def rows(self) -> Iterator[Row]:
        """Those below the header, without any repeat of it."""
        header = list(self.header)
        return ((line, cells) for line, cells in self.lines() if line > self.header_line and cells != header)


def open_table(path: Path, is_header: IsHeader, wanted: str, largest_bytes: int = _LARGEST_BYTES) -> TableFile:
    """Finds a table's encoding, separator and header. `wanted` says in words what `is_header` looks for."""
    if path.stat().st_size > largest_bytes:
        raise UmiError("bad_sheet", f"Such a table is limited to {largest_bytes >> 20} MB.", "Split it.", path)
    text = from_bytes(path.read_bytes(), cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise UmiError("bad_sheet", "It is not text in an encoding that umi reads.", _ENCODINGS, path)
    encoding = "utf_8_sig" if text.encoding == "utf_8" else text.encoding
    found = []
    for separator in ",;\t|":
        with closing(TableFile(path, encoding, separator).lines()) as lines:  # type: ignore[type-var]
            headers = (row for row in islice(lines, _HEADER_WITHIN) if is_header(set(map(plain_name, row[1]))))
            found += [TableFile(path, encoding, separator, line, tuple(cells)) for line, cells in headers]
    if not found:
        raise UmiError("bad_sheet", f"It has no header with {wanted}.", f"Add one. {_ENCODINGS}", path)
    table = max(found, key=lambda each: (sum(map(bool, each.names)), -each.header_line, each.separator))
    if twice := sorted({name for name in table.names if name and table.names.count(name) > 1}):
        raise UmiError("bad_sheet", f"It has two columns named {twice[0]}.", "Keep one.", path)
    return table


@dataclass(frozen=True)
class Sheet:
    """A table that is small enough to hold as text."""

    names: list[str]
    rows: list[Row]

    def text(self, name: str) -> np.ndarray:
        return np.array([row[self.names.index(name)] for _, row in self.rows], str)

    def numbers(self, names: list[str]) -> np.ndarray:
        """These columns, with NaN for an empty cell."""
        values = np.empty((len(self.rows), len(names)))
        for column, name in enumerate(names):
            cells = self.text(name).tolist()
            where = f"Column {name}"
            try:
                mark = find_decimal_mark(cells) or "."
                for row, cell in enumerate(cells):
                    where = f"Line {self.rows[row][0]}"
                    values[row, column] = parse_number(cell, mark)
            except ValueError as error:
                raise UmiError("bad_sheet", f"{where} cannot be read: {error}.", "Correct it.") from error
        return values


def read_sheet(path: Path, is_header: IsHeader, wanted: str) -> Sheet:
    table = open_table(path, is_header, wanted)
    names = table.names
    rows = [(line, [cell.strip() for cell in cells] + [""] * (len(names) - len(cells))) for line, cells in table.rows()]
    rows = [(line, cells) for line, cells in rows if any(cells) and list(map(plain_name, cells)) != names]
    if long := [line for line, cells in rows if any(cells[len(names) :])]:
        message = f"Line {long[0]} has more cells than the header."
        raise UmiError("bad_sheet", message, f"Put quotes around text that holds `{table.separator}`.", path)
    return Sheet(names, rows)
