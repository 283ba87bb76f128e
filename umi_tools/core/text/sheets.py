"""Tables, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import numpy as np

from umi_tools.core.findings import UmiError

from .numbers import find_decimal_mark, parse_number

Row = tuple[int, list[str]]  # Its line's number, and its cells.
IsHeader = Callable[[set[str]], bool]  # Is given a row's cells as plain names.
_SAVE_AS = "In a spreadsheet, save it as CSV UTF-8."
# What Excel and Notepad save text in, on Windows in any country and on a Mac.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "mac-roman", "cp850"),
    *("cp874", "cp932", "gb18030", "cp949", "big5", *(f"cp{number}" for number in range(1250, 1258))),
]
# Another alphabet, or Turkish, that was taken for a Western one. A name or two are too few to tell them by.
_GARBLED = re.compile("[\x80-\u017f\u0192\u02c6-\u02dd\u2018-\u25ca]{3}|[\xf0\xfd\xfe\xd0\xdd\xde]")
_HEADER_WITHIN = 50
_LARGEST_BYTES = 64 << 20


def plain_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _noting(lines: Iterable[str], noted: list[str]) -> Iterator[str]:
    for line in lines:
        noted.append(line)
        yield line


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
            record: list[str] = []
            dialect: dict[str, Any] = {"delimiter": self.separator, "skipinitialspace": True}
            reader = csv.reader(_noting(file, record), **dialect)
            line = 1
            try:
                for cells in reader:
                    if len(record) > 1 and self.header:  # A quote that is left open swallows the lines after it.
                        next(csv.reader(record, strict=True, **dialect))
                    if any(cells):
                        yield line, cells
                    line += len(record)
                    record.clear()
            except (csv.Error, UnicodeError) as error:
                message = f"From line {line}, it is not CSV: {error}."
                raise UmiError("bad_sheet", message, "Close any quote there, and save it as CSV.", self.path) from error

    def rows(self) -> Iterator[Row]:
        """Those below the header, without any repeat of it."""
        header = list(self.header)
        return ((line, cells) for line, cells in self.lines() if line > self.header_line and cells != header)


def _find_encoding(path: Path) -> str:
    data = path.read_bytes()
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    is_western = found in ("cp1252", "mac-roman", "cp850")
    if not found or (is_western and _GARBLED.search(data.decode(found, "replace"))):
        raise UmiError("bad_sheet", "It is not text, or has too few words to show its encoding.", _SAVE_AS, path)
    return found


def open_table(path: Path, is_header: IsHeader, wanted: str, largest_bytes: int = _LARGEST_BYTES) -> TableFile:
    """Finds a table's encoding, separator and header. `wanted` says in words what `is_header` looks for."""
    if path.stat().st_size > largest_bytes:
        raise UmiError("bad_sheet", f"Such a table is limited to {largest_bytes >> 20} MB.", "Split it.", path)
    encoding = _find_encoding(path)
    found = []
    for separator in ",;\t|":
        with closing(TableFile(path, encoding, separator).lines()) as lines:  # type: ignore[type-var]
            headers = (row for row in islice(lines, _HEADER_WITHIN) if is_header(set(map(plain_name, row[1]))))
            found += [TableFile(path, encoding, separator, line, tuple(cells)) for line, cells in headers]
    if not found:
        raise UmiError("bad_sheet", f"It has no header with {wanted}.", "Add one.", path)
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
