"""A PDF of tags at their true size, with a ruler to check the printer by."""

from pathlib import Path

import cv2
import numpy as np
from reportlab.lib.pagesizes import A4, LETTER
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas

from umi_tools.core.findings import UmiError
from umi_tools.core.vision.tags import DICTIONARY

_PAPER = {"a4": A4, "letter": LETTER}
_EDGE_MM = 6.0
_FOOT_MM = 32
_LABEL_MM = 6
_RULER_MM = 150


def _start_page(canvas: Canvas, width_mm: float) -> None:
    canvas.scale(mm, mm)
    canvas.setFont("Helvetica", 3)
    canvas.setLineWidth(0.15)
    left = (width_mm - _RULER_MM) / 2
    canvas.drawString(left, 12, f"Print at 100% (actual size), on matt paper. This ruler must measure {_RULER_MM} mm.")
    canvas.line(left, 17, left + _RULER_MM, 17)
    for tick in range(_RULER_MM + 1):
        canvas.line(left + tick, 17, left + tick, 19 + 2 * (tick % 5 == 0))
        if tick % 10 == 0:
            canvas.drawCentredString(left + tick, 22, str(tick))


def _draw(canvas: Canvas, number: int, left: float, top: float, side: float) -> None:
    path = canvas.beginPath()
    cell = side / 6
    for row, column in np.argwhere(cv2.aruco.generateImageMarker(DICTIONARY, number, 6) == 0).tolist():
        path.rect(left + column * cell, top - (row + 1) * cell, cell, cell)
    canvas.drawPath(path, stroke=0, fill=1)  # As one shape, so that no seams show.


def write_tags(path: Path, tags: list[tuple[int, float, str]], paper: str) -> None:
    """Each tag is its number, the side of its black square in metres, and a label."""
    canvas = Canvas(str(path), _PAPER[paper], invariant=True)
    (width, height) = np.divide(_PAPER[paper], mm).tolist()
    _start_page(canvas, width)
    left = _EDGE_MM
    top = height - _EDGE_MM
    bottom = height
    for number, size, label in tags:
        side = 1e3 * size
        margin = min(side / 6, (width - 2 * _EDGE_MM - side) / 2)
        if margin < side / 12:
            raise UmiError(
                "bad_setting",
                f"A tag of {side:g} mm does not fit this paper.",
                "Use one of 170 mm or less.",
                f"tag {number}",
            )
        box = max(side + 2 * margin, 45)
        if left + box > width - _EDGE_MM + 1e-6:
            left = _EDGE_MM
            top = bottom
        if top - side - 2 * margin - _LABEL_MM < _FOOT_MM:
            canvas.showPage()
            _start_page(canvas, width)
            left = _EDGE_MM
            top = height - _EDGE_MM
            bottom = height
        _draw(canvas, number, left + margin, top - margin, side)
        bottom = min(bottom, top - side - 2 * margin - _LABEL_MM)
        canvas.drawString(left + margin, top - side - 2 * margin - 3, f"{number}: {label}, {side:g} mm")
        left += box
    canvas.save()
