"""Reads an encoder's log, as the firmware wrote it or as a spreadsheet saved it. docs/encoder.md has the format."""

import re
from array import array
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from umi_tools.core.encoder import EncoderLog, EncoderRun
from umi_tools.core.findings import UmiError
from umi_tools.core.text.numbers import parse_number
from umi_tools.core.text.sheets import TableFile, open_table, plain_name
from umi_tools.ingest.folders import paths_in

SCHEMA = 1
_LARGEST_BYTES = 256 << 20
_COLUMNS = "t_us", "counts"
_LOG_NAME = re.compile(r"gripper[ _-]?(\d+)\.csv")
_SCIENTIFIC = re.compile(r"\d[.,]?(\d*)e\+?(\d\d?)", re.IGNORECASE)
_ORIGINAL = "Use the logger's own file, or save the sheet with both columns as whole numbers."


def find_logs(session: Path) -> dict[int, Path]:
    """By the gripper's number."""
    files = paths_in(session, "encoder")
    return {int(match[1]): file for file in files if (match := _LOG_NAME.fullmatch(file.name.lower()))}


def _whole(cell: str, line: int) -> int | None:
    """The count or the time in a cell, or None if it has none."""
    if cell.isdecimal() and len(cell) < 16:
        return int(cell)
    if (match := _SCIENTIFIC.fullmatch(cell.strip())) and int(match[2]) - len(match[1]) > 3:
        raise UmiError("bad_encoder_log", f"Line {line} has {cell}: a spreadsheet has rounded it.", _ORIGINAL)
    try:
        number = parse_number(cell, "." if match else None)
    except ValueError:
        return None
    return round(number) if 0 <= number < 1e15 and abs(number - round(number)) < 1e-3 else None


@dataclass
class _Read:
    samples: array = field(default_factory=lambda: array("q"))
    notes: list[tuple[int, str, str]] = field(default_factory=list)  # After how many samples, what, and its value.
    unreadable: list[int] = field(default_factory=list)


def _rows(table: TableFile) -> _Read:
    time_at, count_at = map(table.names.index, _COLUMNS)
    read = _Read()
    started = False
    for number, cells in table.lines():
        if len(cells) > max(time_at, count_at):
            time_us = _whole(cells[time_at], number)
            count = _whole(cells[count_at], number)
            if time_us is not None and count is not None and started:
                read.samples.extend((time_us, count))
                continue
        filled = [plain_name(cell) for cell in cells if cell.strip()]
        if note := next((index for index, cell in enumerate(filled, 1) if cell.startswith("#")), 0):
            read.notes.append((len(read.samples) // 2, filled[note - 1].strip("#_"), "".join(filled[note : note + 1])))
        elif set(_COLUMNS) <= set(filled):
            started = True
        elif filled and started:
            read.unreadable.append(number)
    return read


def _log(read: _Read) -> EncoderLog:
    times, counts = np.array(read.samples).reshape(-1, 2).T

    def noted(kind: str) -> list[tuple[int, int]]:
        values = ((row, _whole(value, 0)) for row, name, value in read.notes if name == kind)
        return [(row, value) for row, value in values if value is not None]

    if any(schema > SCHEMA for _, schema in noted("start")):
        raise UmiError("bad_encoder_log", f"Its format is newer than {SCHEMA}, which this umi reads.", "Upgrade umi.")
    if len(times) < 2 or len(read.unreadable) > 3 + len(times) / 100:
        if not read.unreadable:
            raise UmiError("bad_encoder_log", "It has no samples.", _ORIGINAL)
        raise UmiError("bad_encoder_log", f"Line {read.unreadable[0]} and others are not two whole numbers.", _ORIGINAL)
    if counts.max() >= 1 << 14:
        raise UmiError("bad_encoder_log", f"It has a count of {counts.max()}, beyond a 14-bit sensor's.", _ORIGINAL)
    steps_back = (np.flatnonzero(np.diff(times) < 0) + 1).tolist()
    starts = sorted({0, len(times), *steps_back, *(row for row, _ in noted("start"))})
    if len(starts) > 10 + len(times) / 100:
        raise UmiError("bad_encoder_log", "Its times keep running backwards: the rows have been sorted.", _ORIGINAL)
    turn = 1 << (14 if counts.max() >= 1 << 12 or any(bits == 14 for _, bits in noted("bits")) else 12)
    runs = []
    for start, stop in pairwise(starts):
        rows = start + np.unique(times[start:stop], return_index=True)[1]
        marks = np.array([time_us for row, time_us in noted("mark") if start < row <= stop]) / 1e6
        runs.append(EncoderRun(times[rows] / 1e6, np.unwrap(counts[rows] / turn, period=1), marks))
    magnet = tuple(dict.fromkeys(value for _, name, value in read.notes if name == "magnet" and value != "ok"))
    errors = sum(count for _, count in noted("bus_errors"))
    if not (runs := [run for run in runs if len(run.times) > 1]):
        raise UmiError("bad_encoder_log", "Its times never advance.", _ORIGINAL)
    return EncoderLog(runs, turn, errors, magnet, len(read.unreadable))


def read_log(path: Path) -> EncoderLog:
    try:
        return _log(_rows(open_table(path, set(_COLUMNS).issubset, "the columns t_us and counts", _LARGEST_BYTES)))
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UmiError("bad_encoder_log", f"It cannot be read ({error}).", _ORIGINAL, path) from error
    except UmiError as error:
        raise UmiError("bad_encoder_log", error.finding.message, error.finding.remedy, path) from error
