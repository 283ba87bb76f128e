"""Tables, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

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


def read_sheet(path: Path, is_header: Callable[[set[str]], bool], wanted: str) -> Sheet:
    """`wanted` says in words what `is_header` looks for."""
    if path.stat().st_size > _LARGEST_BYTES:
        raise UmiError("bad_sheet", f"A sheet is limited to {_LARGEST_BYTES >> 20} MB.", "Split it.", path)
    decoded = from_bytes(path.read_bytes(), cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise UmiError("bad_sheet", "It is not text in an encoding that umi reads.", _ENCODINGS, path)
    text = str(decoded)

    def rows(separator: str) -> "csv.Reader":  # type: ignore[name-defined]
        return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)

    try:
        headers = [
            (sum(map(bool, names)), -index, separator, names)
            for separator in ",;\t|"
            for index, row in enumerate(islice(rows(separator), _HEADER_WITHIN))
            if is_header(set(names := list(map(plain_name, row))))
        ]
        if not headers:
            raise UmiError("bad_sheet", f"It has no header with {wanted}.", f"Add one. {_ENCODINGS}", path)
        _, index, separator, names = max(headers)
        reader = rows(separator)
        body = [(reader.line_num, [cell.strip() for cell in row]) for row in islice(reader, 1 - index, None)]
    except csv.Error as error:
        raise UmiError("bad_sheet", f"It is not CSV: {error}.", "Save it as CSV.", path) from error
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise UmiError("bad_sheet", f"It has two columns named {twice[0]}.", "Keep one.", path)
    kept = [
        (line, row + [""] * (len(names) - len(row)))
        for line, row in body
        if any(row) and list(map(plain_name, row)) != names
    ]
    if long := [line for line, row in kept if any(row[len(names) :])]:
        message = f"Line {long[0]} has more cells than the header."
        raise UmiError("bad_sheet", message, f"Put quotes around text that holds `{separator}`.", path)
    return Sheet(names, kept)
