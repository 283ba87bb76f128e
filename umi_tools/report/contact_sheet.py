"""A picture of what was blurred in a dataset, and of some frames in which nothing was, for a person to check."""

from pathlib import Path

import cv2
import numpy as np

from umi_tools.core.vision.images import as_jpeg
from umi_tools.runtime.atomic import replacing

_CELL = 224, 168
_COLUMNS = 8
_ROWS = 4  # Of each kind.
_OUTLINE = 255, 200, 0


class ContactSheet:
    """Keeps an even sample of each kind of frame, however many there are."""

    def __init__(self) -> None:
        self._counts = [0, 0]
        self._cells: list[list[np.ndarray]] = [[], []]
        self._rng = np.random.default_rng(0)

    @property
    def images(self) -> int:
        return sum(self._counts)

    @property
    def blurred(self) -> int:
        return self._counts[0]

    def add(self, rgb: np.ndarray, faces: list[tuple[np.ndarray, float]], label: str) -> None:
        """`faces` has the middle and the side of each, in pixels."""
        kind = 0 if faces else 1
        cells = self._cells[kind]
        self._counts[kind] += 1
        place = len(cells) if len(cells) < _COLUMNS * _ROWS else self._rng.integers(self._counts[kind])
        if place >= _COLUMNS * _ROWS:
            return
        scale = min(_CELL[0] / rgb.shape[1], _CELL[1] / rgb.shape[0])
        small = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)[: _CELL[1], : _CELL[0]]
        cell = np.zeros((*_CELL[::-1], 3), np.uint8)
        cell[: small.shape[0], : small.shape[1]] = small
        for centre, side in faces:
            cv2.circle(cell, (scale * centre).astype(int).tolist(), round(scale * side), _OUTLINE)
        cv2.putText(cell, label, (3, _CELL[1] - 5), cv2.FONT_HERSHEY_SIMPLEX, 0.4, _OUTLINE)
        cells[place : place + 1] = [cell]

    def write(self, path: Path) -> None:
        """The blurred frames come first, and the others start a new row."""
        blank = np.zeros((*_CELL[::-1], 3), np.uint8)
        padded = [cell for own in self._cells for cell in (*own, *[blank] * (-len(own) % _COLUMNS))]
        cells = padded or [blank] * _COLUMNS
        rows = [np.hstack(cells[start : start + _COLUMNS]) for start in range(0, len(cells), _COLUMNS)]
        with replacing(path) as new:
            new.write_bytes(as_jpeg(np.vstack(rows)))
