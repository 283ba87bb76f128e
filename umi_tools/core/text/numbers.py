"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import numpy as np

DecimalMark = Literal[".", ","]
_SPACES = " '\u2019\xa0\u202f"
# A number's whole part in groups of three, by the decimal mark. With none, any mark can part the groups.
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{between}{_SPACES}]\d{{3}})+(?!\d)")
    for mark, between in ((".", ","), (",", "."), (None, ",."))
}
_WORDS = {"true": "1", "false": "0", "": "nan"}


def parse_number(cell: str, mark: DecimalMark | None) -> float:
    """The number in a cell, or NaN for an empty one. `mark` is None where it must be whole. Raises ValueError."""
    text = cell.strip().lower().replace("\u2212", "-")
    if grouped := _GROUPED[mark].match(text):
        text = re.sub(r"[^-\d]", "", grouped[0]) + text[grouped.end() :]
    try:
        return float(_WORDS.get(text, text.replace(",", ".")))
    except ValueError:
        raise ValueError(f"`{cell[:40]}` is no number") from None


def find_decimal_mark(cells: Sequence[str]) -> DecimalMark | None:
    """The decimal mark of a column, or None if it has no marks. Raises ValueError if 1,015 could mean two things."""
    text = "\n".join(cells)
    if "," not in text:
        return "," if re.search(r"\.\d{3}\.", text) else "." if "." in text else None
    if any("," in cell and "," in _GROUPED["."].sub("", cell, 1) for cell in cells):
        return "." if any("." in _GROUPED[","].sub("", cell, 1) for cell in cells) else ","
    if "." in text or re.search(r",\d{3},", text):
        return "."
    if re.search(r"^-?\d{3}$", text, re.MULTILINE):
        doubtful = next(cell for cell in cells if "," in cell)
        raise ValueError(f"the comma in `{doubtful}` may mark thousands or decimals")
    return ","


def parse_numbers(cells: Sequence[str], mark: DecimalMark | None = None) -> np.ndarray:
    """A column of numbers. Raises ValueError."""
    mark = mark or find_decimal_mark(cells) or "."
    if mark == ".":
        with suppress(ValueError):
            return np.array(cells, float)
    return np.array([parse_number(cell, mark) for cell in cells])
