"""The HTML pages. Each is one file that needs no network, and shows users' text only as text."""

import base64
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from typing import Any

import imagecodecs
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from umi_tools.core.episode import Episode
from umi_tools.core.findings import UmiError
from umi_tools.core.gripper import GripperMask
from umi_tools.core.maths.spans import spread
from umi_tools.core.vision.images import as_jpeg, as_rgb, picked
from umi_tools.datasets.outputs.summary import Summary
from umi_tools.qa.examination import Examined
from umi_tools.qa.previews import film_strip

from .team_tables import HEADINGS, MEANINGS, cells, duration, funnel, terms_in_words
from .verdict import in_words, verdict
from .workspace import workspace_of

_VERDICT = re.compile(r'(?<=<script id="verdict-data" type="application/json">).*?(?=</script>)')
_FAILED_PICTURES = 4


@cache
def _templates() -> Environment:
    templates = Environment(loader=PackageLoader("umi_tools.report", "web"), autoescape=True, undefined=StrictUndefined)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def _render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def _text(data: bytes | bytearray) -> str:
    return base64.b64encode(data).decode()


def _mask_pictures(mask: GripperMask) -> dict[str, str]:
    """The mask over the footage, and by itself, as images.gripper_mask takes it."""
    size = mask.view.shape[1], mask.view.shape[0]
    body, fingers = (mask.gripper.mask(size, [part]) for part in ("body", "fingers"))
    tinted = np.where(fingers[..., None] > 127, mask.view // 2 + np.array([0, 60, 120], np.uint8), mask.view)
    tinted = np.where(body[..., None] > 127, mask.view // 3 + np.array([160, 0, 0], np.uint8), tinted)
    files = {"over": as_jpeg(tinted), "alone": imagecodecs.png_encode(np.maximum(body, fingers // 2))}
    return {name: _text(data) for name, data in files.items()} | {"origin": mask.origin}


def _of_a_failed_take(episode: Episode) -> dict[str, Any]:
    pictures = []
    if episode.footage:
        with suppress(UmiError):  # Its findings say why it has none.
            rows, images = episode.footage()
            pictures = list(map(as_rgb, picked(images, spread(len(rows), _FAILED_PICTURES))))
    places = [] if episode.traced is None else [episode.traced.T.round(3).tolist()]
    return {"places": places, "strip": _text(film_strip(pictures))}


def _workspace(examined: Sequence[Examined]) -> dict[str, Any] | None:
    if not (found := workspace_of(examined)):
        return None
    return {"picture": _text(as_jpeg(found.rgb)), "low": found.low.tolist(), "high": found.high.tolist()}


def report_page(
    title: str,
    summary: Summary,
    examined: Sequence[Examined],
    failed: Iterable[Episode],
    masks: Mapping[str, GripperMask],
) -> str:
    portraits = {each.demonstration: _of_a_failed_take(each) for each in failed}
    portraits |= {
        each.first.demonstration: each.curves.for_a_page() | {"strip": _text(each.strip)} for each in examined
    }
    shown = {name: _mask_pictures(mask) for name, mask in masks.items()}
    data = {"summary": asdict(summary), "portraits": portraits, "workspace": _workspace(examined)}
    return _render("report.html", title=title, data=data, verdict=verdict(summary), masks=shown)


def update_verdict(page: str, summary: Summary) -> str:
    """A report, brought up to date with its review."""
    text = _templates().from_string("{{ verdict | tojson }}").render(verdict=verdict(summary))
    return _VERDICT.sub(lambda _: text, page, count=1)


def review_page() -> str:
    return _render("review.html", title="Review")


def team_page(report: dict[str, Any]) -> str:
    return _render(
        "team.html",
        title="Collection report",
        data=report,
        headings=HEADINGS,
        meanings=MEANINGS,
        cells=cells,
        duration=duration,
        funnel=funnel(report["corpus"]),
        in_words=in_words,
        terms=terms_in_words(report["terms"]),
    )
