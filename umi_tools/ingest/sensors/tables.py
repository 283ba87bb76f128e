"""A table of numbers with a column of times. It is read in blocks, so that an hour at 1 kHz takes little memory."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from umi_tools.core.findings import Finding, UmiError, naming
from umi_tools.core.sheets import Header, decoded, find_header, plain_name

from .time_units import SECONDS

_HEAD_BYTES = 1 << 16
_LARGEST_BYTES = 4 << 30
_TIME = re.compile(r"#?_?(?:t|time|timestamp|stamp|time_stamp)_?[(\[]?(s|sec|seconds|ms|us|\xb5s|ns)?[)\]]?")
_UNIT = re.compile(r"(.*?)\s*[(\[](.+)[)\]]")
_EXACT_IN_32_BITS = 1e6
_MOST_SPOILT = 0.01
_MOST_DISORDER = 100  # In usual steps. More is a clock that started again.
_TRUTHS = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Table:
    times: np.ndarray  # Increasing, in `time_unit`.
    values: np.ndarray  # NaN for an empty cell.
    names: list[str]
    units: list[str]
    time_unit: str | None  # Where the table says.
    findings: tuple[Finding, ...]


def _name_and_unit(cell: str) -> tuple[str, str]:
    match = _UNIT.fullmatch(cell.strip())
    return (plain_name(match[1]), match[2]) if match else (plain_name(cell), "")


def _header(path: Path) -> tuple[Header, str]:
    """And the file's encoding."""
    with path.open("rb") as file:
        head = decoded(file.read(_HEAD_BYTES), path)
    header = find_header(str(head), lambda names: any(map(_TIME.fullmatch, names)), "a column of times called t", path)
    return header, "utf8" if head.encoding in ("ascii", "utf_8") else head.encoding


def _blocks(path: Path, header: Header, encoding: str, spoilt: list[str]) -> Iterator[list[pa.Array]]:
    """Each column of each block, as text. Lines with too many cells or too few are added to `spoilt`."""

    def skip(row: csv.InvalidRow) -> str:
        if row.text.strip(f" {header.separator}"):
            spoilt.append(row.text[:60])
        return "skip"

    names = [str(index) for index in range(len(header.cells))]
    reading = csv.ReadOptions(use_threads=False, skip_rows=header.row + 1, column_names=names, encoding=encoding)
    parsing = csv.ParseOptions(delimiter=header.separator, invalid_row_handler=skip)
    with csv.open_csv(
        path, reading, parsing, csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    ) as file:
        for block in file:
            yield [compute.utf8_trim_whitespace(column) for column in block.columns]


def _numbers(cells: pa.Array) -> np.ndarray:
    cells = compute.if_else(compute.equal(cells, ""), None, cells)
    try:
        return cells.cast(pa.float64()).to_numpy(False)
    except pa.ArrowInvalid:
        cells = compute.utf8_lower(cells)
        for written, meant in ({",": ".", "\u2212": "-"} | _TRUTHS).items():
            cells = compute.replace_substring(cells, written, meant)
        return cells.cast(pa.float64()).to_numpy(False)


def _is_date(cell: str) -> bool:
    return bool(re.match(r"\d{4}-\d\d-\d\d", cell))


def _seconds(dates: pa.Array) -> np.ndarray:
    """By the clock on the wall, as a camera's times are."""
    local = compute.replace_substring_regex(dates, r"(Z|[+-]\d\d:?\d\d)$", "")
    return local.cast(pa.timestamp("ns")).cast(pa.int64()).to_numpy() / 1e9


def _is_numeric(cells: pa.Array) -> bool:
    try:
        return bool(len(_numbers(cells.filter(compute.not_equal(cells, ""))[:20])))
    except pa.ArrowInvalid:
        return False


def _in_order(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    steps = np.diff(times)
    if steps.min() > 0:
        return times, values
    usual = np.ptp(times) / len(times)
    if -steps.min() > _MOST_DISORDER * usual and (steps > 0).any():
        message = f"Its time goes back from {times[steps.argmin()]:g} to {times[steps.argmin() + 1]:g}."
        raise UmiError("bad_stream", message, "Keep one run of the logger in a session, with its rows in order.")
    unique, rows = np.unique(times, return_index=True)
    if len(unique) < len(times) / 2:
        remedy = "Use the logger's own file: a spreadsheet rounds long times."
        raise UmiError("bad_stream", f"Its {len(times)} rows have only {len(unique)} different times.", remedy)
    return unique, values[rows]


def _read(path: Path) -> Table:
    header, encoding = _header(path)
    at, named = next(
        (at, match) for at, cell in enumerate(header.cells) if (match := _TIME.fullmatch(plain_name(cell)))
    )
    time_unit = named[1] and {"sec": "s", "seconds": "s", "\xb5s": "us"}.get(named[1], named[1])
    others = [index for index, cell in enumerate(header.cells) if index != at and cell.strip()]
    spoilt: list[str] = []
    times = []
    values = []
    numeric = None
    unit_row = [""] * len(header.cells)
    for block in _blocks(path, header, encoding, spoilt):
        is_row = compute.invert(compute.is_in(block[at], pa.array(["", header.cells[at].strip()])))
        block = [column.filter(is_row) for column in block]
        if numeric is None and len(block[at]) and not any(map(str.isdigit, block[at][0].as_py())):
            unit_row = [column[0].as_py().strip("([-])") for column in block]
            time_unit = time_unit or (unit_row[at] if unit_row[at] in SECONDS else None)
            block = [column[1:] for column in block]
        if not len(block[at]):
            continue
        numeric = [index for index in others if _is_numeric(block[index])] if numeric is None else numeric
        has_dates = _is_date(block[at][0].as_py())
        time_unit = "s" if has_dates else time_unit
        times.append(_seconds(block[at]) if has_dates else _numbers(block[at]))
        rows = np.array([_numbers(block[index]) for index in numeric]).reshape(len(numeric), len(times[-1])).T
        values.append(rows if (np.abs(rows) > _EXACT_IN_32_BITS).any() else rows.astype(np.float32))
    count = sum(map(len, times))
    if len(spoilt) > 1 + _MOST_SPOILT * count:
        message = f"{len(spoilt)} lines have more or fewer cells than its header, such as `{spoilt[0]}`."
        raise UmiError("bad_stream", message, "Give each column a name, and write numbers with points.")
    if not all(np.isfinite(each).all() for each in times):
        raise UmiError("bad_stream", "One of its times is NaN or infinite.", "Take that line out.")
    if count < 2 or not numeric:
        raise UmiError("bad_stream", "It needs two rows or more, each a time and some numbers.", "Check the logger.")
    findings = []
    if left_out := [header.cells[index].strip() for index in others if index not in numeric]:
        message = f"Its columns {', '.join(left_out)} hold no numbers, and are left out."
        findings.append(Finding("columns_left_out", message, "Write them as numbers to keep them."))
    if spoilt:
        message = f"{len(spoilt)} line(s) are cut short or run together, and are left out."
        findings.append(Finding("stream_gap", message, "Stop the logger before its power."))
    names, units = zip(*(_name_and_unit(header.cells[index]) for index in numeric), strict=True)
    units = tuple(unit or unit_row[index] for unit, index in zip(units, numeric, strict=True))
    return Table(
        *_in_order(np.concatenate(times), _joined(values)), list(names), list(units), time_unit, tuple(findings)
    )


def _joined(blocks: list[np.ndarray]) -> np.ndarray:
    """Empties the list as it goes, so that the rows are not held twice."""
    joined = np.empty((sum(map(len, blocks)), blocks[0].shape[1]), np.result_type(*{each.dtype for each in blocks}))
    end = len(joined)
    while blocks:
        block = blocks.pop()
        joined[end - len(block) : end] = block
        end -= len(block)
    return joined


def read_table(path: Path, state: object = None) -> Table:
    """`state` is only for the cache's key."""
    with naming(path):
        if path.stat().st_size > _LARGEST_BYTES:
            raise UmiError("bad_stream", f"A table is limited to {_LARGEST_BYTES >> 30} GB.", "Split the session.")
        try:
            return _read(path)
        except (pa.ArrowInvalid, UnicodeError) as error:
            cell = re.search(r"'(.{0,40})' as a scalar", str(error))
            message = f"It has `{cell[1]}` among its numbers." if cell else "It has no rows of text after its header."
            raise UmiError("bad_stream", message, "Correct that line, or take it out.") from error
