"""A table of numbers with a column of times. It is read in blocks, so that an hour at 1 kHz takes little memory."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from umi_tools.core.findings import Finding, UmiError, naming
from umi_tools.core.text.numbers import DecimalMark, find_decimal_mark, parse_numbers
from umi_tools.core.text.sheets import TableFile, open_table, plain_name

from .time_units import SECONDS

_LARGEST_BYTES = 4 << 30
_CELLS_A_BLOCK = 200_000
_TIME = re.compile(r"#?_?(?:t|(?:unix_)?time|timestamp|stamp|time_stamp)_?[(\[]?(s|sec|seconds|ms|us|\xb5s|ns)?[)\]]?")
_UNIT = re.compile(r"(.*?)\s*[(\[](.+)[)\]]")
_EXACT_IN_32_BITS = 1e6
_MOST_SPOILT = 0.01
_MOST_DISORDER = 100  # In usual steps. More is a clock that started again.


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


def _blocks(table: TableFile, at: int, spoilt: list[str]) -> Iterator[list[Sequence[str]]]:
    """Each column of each block of the rows that have a time. Lines of another length are added to `spoilt`."""
    rows = table.rows()
    width = len(table.header)
    while block := [cells for _, cells in islice(rows, _CELLS_A_BLOCK // width + 1)]:
        block = [cells[:width] if not any(cells[width:]) else cells for cells in block]  # Separators at a line's end.
        block = [[*cells, ""] if len(cells) == width - 1 and not table.header[-1] else cells for cells in block]
        spoilt += (table.separator.join(cells)[:60] for cells in block if len(cells) != width)
        if whole := [cells for cells in block if len(cells) == width and cells[at].strip()]:
            yield list(zip(*whole, strict=True))


def _seconds(dates: Sequence[str]) -> np.ndarray:
    """Dates as seconds, by the clock on the wall, as a camera's times are."""
    local = [re.sub(r"(?<=\d\d:\d\d)([:.\d]*)(Z|[+-]\d\d:?\d\d)$", r"\1", date.strip()) for date in dates]
    return np.array(local, "datetime64[ns]").astype(np.int64) / 1e9


def _is_numeric(cells: Sequence[str]) -> bool:
    try:
        return bool(len(parse_numbers(list(islice(filter(str.strip, cells), 20)), ".")))
    except ValueError:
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
    table = open_table(
        path, lambda names: any(map(_TIME.fullmatch, names)), "a column of times called t", _LARGEST_BYTES
    )
    at, named = next((at, match) for at, name in enumerate(table.names) if (match := _TIME.fullmatch(name)))
    time_unit = named[1] and {"sec": "s", "seconds": "s", "\xb5s": "us"}.get(named[1], named[1])
    others = [index for index, name in enumerate(table.names) if index != at and name]
    spoilt: list[str] = []
    times = []
    values = []
    numeric = None
    unit_row = [""] * len(table.header)
    marks: dict[int, DecimalMark | None] = {}

    def numbers(block: list[Sequence[str]], column: int) -> np.ndarray:
        marks[column] = marks.get(column) or find_decimal_mark(block[column])
        return parse_numbers(block[column], marks[column] or ".")

    for block in _blocks(table, at, spoilt):
        if numeric is None and not any(map(str.isdigit, block[at][0])):
            unit_row = [column[0].strip("([-]) ") for column in block]
            time_unit = time_unit or (unit_row[at] if unit_row[at] in SECONDS else None)
            block = [column[1:] for column in block]
        if not block[at]:
            continue
        numeric = [index for index in others if _is_numeric(block[index])] if numeric is None else numeric
        has_dates = re.match(r"\d{4}-\d\d-\d\d", block[at][0])
        time_unit = "s" if has_dates else time_unit
        times.append(_seconds(block[at]) if has_dates else numbers(block, at))
        rows = np.array([numbers(block, index) for index in numeric]).reshape(len(numeric), len(times[-1])).T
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
    if left_out := [table.header[index].strip() for index in others if index not in numeric]:
        message = f"Its columns {', '.join(left_out)} hold no numbers, and are left out."
        findings.append(Finding("columns_left_out", message, "Write them as numbers to keep them."))
    if spoilt:
        message = f"{len(spoilt)} line(s) are cut short or run together, and are left out."
        findings.append(Finding("stream_gap", message, "Stop the logger before its power."))
    names, units = zip(*(_name_and_unit(table.header[index]) for index in numeric), strict=True)
    units = tuple(unit or unit_row[index] for unit, index in zip(units, numeric, strict=True))
    ordered = _in_order(np.concatenate(times), _joined(values))
    return Table(*ordered, list(names), list(units), time_unit, tuple(findings))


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
        try:
            return _read(path)
        except ValueError as error:
            raise UmiError("bad_stream", f"It cannot be read: {error}.", "Correct that, or take it out.") from error
