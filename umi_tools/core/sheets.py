"""Tables, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from charset_normalizer import CharsetMatch, from_bytes

from .findings import UmiError

_ENCODINGS = "UTF-8, UTF-16 and Windows-1252 are read: in a spreadsheet, save it as CSV UTF-8."
_HEADER_WITHIN = 50
_LARGEST_BYTES = 64 << 20


def plain_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


@dataclass(frozen=True)
class Sheet:
    names: list[str]
    rows: list[tuple[int, list[str]]]  # Each with its line's number. Empty rows and repeated headers are left out.

    def text(self, name: str) -> np.ndarray:
        return np.array([row[self.names.index(name)] for _, row in self.rows], str)

    def numbers(self, names: list[str]) -> np.ndarray:
        """NaN for an empty cell. A comma is a decimal one, unless there is a point too."""
        columns = [self.names.index(name) for name in names]
        values = []
        for line, row in self.rows:
            try:
                values.append(
                    [float(row[column].replace(",", ".").replace("\u2212", "-") or "nan") for column in columns]
                )
            except ValueError as error:
                raise UmiError(
                    "bad_sheet", f"Line {line} has a cell that is no number: {error}.", "Correct it."
                ) from error
        return np.reshape(values, (-1, len(names)))


@dataclass(frozen=True)
class Header:
    row: int  # From 0.
    separator: str
    cells: list[str]  # As they are written.


def decoded(data: bytes, path: Path) -> CharsetMatch:
    if (found := from_bytes(data, cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"]).best()) is None:
        raise UmiError("bad_sheet", "It is not text in an encoding that umi reads.", _ENCODINGS, path)
    return found


def _rows(text: str, separator: str) -> "csv.Reader":  # type: ignore[name-defined]
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _not_csv(error: csv.Error, path: Path) -> UmiError:
    return UmiError("bad_sheet", f"It is not CSV: {error}.", "Save it as CSV.", path)


def find_header(text: str, is_header: Callable[[set[str]], bool], wanted: str, path: Path) -> Header:
    """`wanted` says in words what `is_header` looks for."""
    try:
        headers = [
            Header(index, separator, row)
            for separator in ",;\t|"
            for index, row in enumerate(islice(_rows(text, separator), _HEADER_WITHIN))
            if is_header(set(map(plain_name, row)))
        ]
    except csv.Error as error:
        raise _not_csv(error, path) from error
    if not headers:
        raise UmiError("bad_sheet", f"It has no header with {wanted}.", f"Add one. {_ENCODINGS}", path)
    header = max(headers, key=lambda each: (sum(bool(cell.strip()) for cell in each.cells), -each.row, each.separator))
    names = list(map(plain_name, header.cells))
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise UmiError("bad_sheet", f"It has two columns named {twice[0]}.", "Keep one.", path)
    return header


def read_sheet(path: Path, is_header: Callable[[set[str]], bool], wanted: str) -> Sheet:
    if path.stat().st_size > _LARGEST_BYTES:
        raise UmiError("bad_sheet", f"A sheet is limited to {_LARGEST_BYTES >> 20} MB.", "Split it.", path)
    text = str(decoded(path.read_bytes(), path))
    header = find_header(text, is_header, wanted, path)
    separator = header.separator
    names = list(map(plain_name, header.cells))
    try:
        reader = _rows(text, separator)
        body = [(reader.line_num, [cell.strip() for cell in row]) for row in islice(reader, header.row + 1, None)]
    except csv.Error as error:
        raise _not_csv(error, path) from error
    kept = [
        (line, row + [""] * (len(names) - len(row)))
        for line, row in body
        if any(row) and list(map(plain_name, row)) != names
    ]
    if long := [line for line, row in kept if any(row[len(names) :])]:
        message = f"Line {long[0]} has more cells than the header."
        raise UmiError("bad_sheet", message, f"Put quotes around text that holds `{separator}`.", path)
    return Sheet(names, kept)
