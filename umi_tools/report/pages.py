"""The HTML pages. Each is one file that needs no network, and shows users' text only as text."""

import base64
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import cache
from typing import Any

import imagecodecs
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from umi_tools.core.gripper import GripperMask
from umi_tools.core.images import as_jpeg
from umi_tools.datasets.summary import Summary
from umi_tools.qa.examination import Examined


@cache
def _templates() -> Environment:
    from plotly.offline import get_plotlyjs

    templates = Environment(loader=PackageLoader("umi_tools.report", "web"), autoescape=True, undefined=StrictUndefined)
    templates.globals["plotly"] = get_plotlyjs()
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def _mask_pictures(mask: GripperMask) -> dict[str, str]:
    """The mask over the footage, and by itself, as images.gripper_mask takes it."""
    size = mask.view.shape[1], mask.view.shape[0]
    body, fingers = (mask.gripper.mask(size, [part]) for part in ("body", "fingers"))
    tinted = np.where(fingers[..., None] > 127, mask.view // 2 + np.array([0, 60, 120], np.uint8), mask.view)
    tinted = np.where(body[..., None] > 127, mask.view // 3 + np.array([160, 0, 0], np.uint8), tinted)
    files = {"over": as_jpeg(tinted), "alone": imagecodecs.png_encode(np.maximum(body, fingers // 2))}
    return {name: base64.b64encode(data).decode() for name, data in files.items()} | {"origin": mask.origin}


def report_page(title: str, summary: Summary, examined: Iterable[Examined], masks: Mapping[str, GripperMask]) -> str:
    portraits = {
        each.first.demonstration: each.curves.for_a_page() | {"strip": base64.b64encode(each.strip).decode()}
        for each in examined
    }
    shown = {name: _mask_pictures(mask) for name, mask in masks.items()}
    data = {"summary": asdict(summary), "portraits": portraits}
    return _templates().get_template("report.html").render(title=title, data=data, masks=shown)


def review_page() -> str:
    return _templates().get_template("review.html").render(title="Review")


def team_page(report: dict[str, Any]) -> str:
    from .team_tables import HEADINGS, cells

    return (
        _templates()
        .get_template("team.html")
        .render(title="Collection report", data=report, headings=HEADINGS, cells=cells)
    )
