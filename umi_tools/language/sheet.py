"""Steps that a person wrote down: a row for each, with the columns file, start_s, end_s and step."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from umi_tools.core.captions import LONGEST_TEXT, SHEET, Annotation, Caption
from umi_tools.core.episode import Episode
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.text.numbers import parse_number
from umi_tools.core.text.sheets import read_sheet
from umi_tools.ingest.metadata import CLIP_COLUMNS, names_of, plain_path

from .timeline import Timeline

_COLUMNS = {
    "file": CLIP_COLUMNS,
    "start_s": ("start_s", "start", "start_(s)", "start_time", "from"),
    "end_s": ("end_s", "end", "end_(s)", "end_time", "stop", "to"),
    "step": ("step", "steps", "subtask", "caption", "label", "text", "instruction"),
}
_SLACK_S = 0.1  # Steps may overlap by this much, as rounded times do.


@dataclass(frozen=True)
class SheetStep:
    file: str
    start_s: float  # NaN for the whole take's instruction.
    end_s: float  # NaN where it lasts until the next.
    text: str
    where: str


def _refusal(message: str, remedy: str, where: str) -> UmiError:
    return UmiError("bad_sheet", message, remedy, where)


def _seconds(cell: str, where: str) -> float:
    """The time in a cell such as 75.5, 75,5 or 1:15.5, or NaN for an empty one."""
    text = re.sub(r"\s*s(ec)?$", "", cell.lower())
    try:
        parts = [parse_number(part, "." if "." in text else ",") for part in text.split(":")]
    except ValueError as error:
        raise _refusal(f"{error}.", "Give seconds from the clip's start, as in 75.5 or 1:15.5.", where) from error
    seconds = float(np.polyval(parts, 60)) if text else np.nan
    if text and not (len(parts) <= 3 and 0 <= seconds < np.inf):
        raise _refusal(f"`{cell}` is no time in a clip.", "Give seconds from its start, as in 75.5 or 1:15.5.", where)
    return seconds


def read_steps(path: Path) -> list[SheetStep]:
    sheet = read_sheet(
        path,
        lambda names: all(names & {*_COLUMNS[column]} for column in ("file", "start_s", "step")),
        "the columns file, start_s, end_s and step",
    )
    steps = list[SheetStep]()
    for line, row in sheet.rows:
        cells = dict(zip(sheet.names, row, strict=False))
        file, start, end, text = (next((cells[n] for n in names if n in cells), "") for names in _COLUMNS.values())
        where = f"{path.name}, line {line}"
        file = file or (steps[-1].file if steps else "")  # As under a merged cell.
        step = SheetStep(file, _seconds(start, where), _seconds(end, where), " ".join(text.split()), where)
        if step.end_s <= step.start_s or (end and not start):
            raise _refusal("The step does not start before it ends.", "Correct its times.", where)
        if len(step.text) > LONGEST_TEXT:
            raise _refusal(f"A step is limited to {LONGEST_TEXT} characters.", "Shorten it.", where)
        if (start and not step.text) or (step.text and not file):
            raise _refusal("It names no step, or no file.", "Fill that in, or delete the row.", where)
        steps.append(step)
    if not (steps := [each for each in steps if each.text]):
        raise _refusal("It has no steps.", "Add a row for each.", str(path))
    return steps


def _captions(steps: Sequence[tuple[int, SheetStep]], timeline: Timeline) -> Iterator[Caption | Finding]:
    spans = {(timeline.on_first_clock(camera, s.start_s), s.text): (camera, s) for camera, s in steps}
    starts = [start_s for start_s, _ in sorted(spans)]
    for key, following_s in zip(sorted(spans), [*starts[1:], np.inf], strict=False):
        camera, step = spans[key]
        end_s = timeline.on_first_clock(camera, step.end_s)
        if end_s > following_s + _SLACK_S or key[0] == following_s:
            raise _refusal("The step overlaps the next one.", "End it where that starts.", step.where)
        if frames := timeline.frames_between(key[0], np.fmin(end_s, following_s)):
            yield Caption(*frames, step.text, SHEET)
        else:
            message = f"The take has no rows then: they run from {timeline.times[0]:.1f} to {timeline.times[-1]:.1f} s."
            yield Finding("step_unused", message, "Give seconds from the clip's first frame.", source=step.where)


def annotate_from_sheet(
    steps: Sequence[SheetStep], takes: Mapping[str, Sequence[Episode]]
) -> tuple[dict[str, Annotation], list[Finding]]:
    """An annotation for each take that the sheet names, and a finding for each row that is not used."""
    owners: dict[str, dict[str, int]] = {}
    for id, take in takes.items():
        for camera, source in [(0, id), *enumerate(take[0].provenance.sources)]:
            for name in names_of(source):
                owners.setdefault(name, {})[id] = camera
    by_take: dict[str, list[tuple[int, SheetStep]]] = {}
    findings = []
    for step in steps:
        if len(named := owners.get(plain_path(step.file), {})) == 1:
            ((id, camera),) = named.items()
            by_take.setdefault(id, []).append((camera, step))
        else:
            message = f"`{step.file}` names {len(named) or 'no'} usable demonstrations, so the row is not used."
            remedy = "Give the clip's name, with its folder if two share it."
            findings.append(Finding("step_unused", message, remedy, source=step.where))
    annotations = {}
    for id, own in by_take.items():
        tasks = {step.text: step for _, step in own if np.isnan(step.start_s)}
        if len(tasks) > 1:
            raise _refusal(
                "Its clip has another row with no times.", "Give each step its start.", [*tasks.values()][1].where
            )
        found = list(_captions([each for each in own if not np.isnan(each[1].start_s)], Timeline.of(takes[id])))
        findings += [each for each in found if isinstance(each, Finding)]
        captions = tuple(each for each in found if isinstance(each, Caption))
        if tasks or captions:
            annotations[id] = Annotation(SHEET, next(iter(tasks), ""), captions)
    return annotations, findings
