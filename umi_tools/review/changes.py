"""Carries a reviewer's changes into a folder's log, beside those of other reviewers, and takes them back."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from umi_tools.core.episode import load_take
from umi_tools.core.findings import UmiError
from umi_tools.datasets.curation.decisions import CUTS, Log, Step
from umi_tools.datasets.curation.merging import merge
from umi_tools.datasets.outputs.reviewed import edited

from .folder import Folder

SHORTEST_S = 0.5
_CLASH = "Another tab or reviewer has changed the same thing. Look at it, and change it again if you still want to."


@dataclass(frozen=True)
class Edit:
    """What a reviewer says of one take. `base` has what the page showed for each key, if there was a page."""

    folder: int
    step: Step
    base: dict[str, Any] = field(default_factory=dict)


def _unedited(folder: Folder, id: str, key: str) -> Any:
    """What the page shows where no review has spoken."""
    if key == "subtask_frames":
        return folder.facts(id)["given"]
    if key == "kept_frames":
        frames = folder.facts(id)["frames"]
        return [frames[0], frames[-1]]
    return None


def _merged(folder: Folder, id: str, key: str, base: Any, ours: Any, theirs: Any) -> tuple[Any, bool]:
    if base == theirs or not (base or theirs or key == "success"):
        return ours, False
    if key not in ("subtask_frames", "kept_frames"):
        return merge(key, base, ours, theirs)
    unedited = _unedited(folder, id, key)
    value, clashes = merge(key, base or unedited, ours or unedited, theirs or unedited)
    return [] if value == unedited and key == "kept_frames" else value, clashes


def values_in(steps: list[Step]) -> dict[str, dict[str, Any]]:
    """What stands, by take."""
    values = defaultdict[str, dict[str, Any]](dict)
    for step in steps:
        values[step.id] |= step.values
    return values


def _check_lengths(folder: Folder, before: Step, after: Step) -> None:
    """An episode that was short before the change may stay so."""

    def short(step: Step) -> set[tuple[float, float]]:
        episodes = edited(folder.path, step.id, step.said())
        if episodes and not episodes[0].has_rows:
            return {(0, 0)}
        return {(each.times[0], each.times[-1]) for each in load_take(episodes) if each.seconds < SHORTEST_S - 1e-6}

    def starts(step: Step) -> set[int]:
        return {int(each.source_frames[0, 0]) for each in load_take(edited(folder.path, step.id, step.said()))}

    first, last = after.kept_frames or (-1, float("inf"))
    new = {*(after.split_frames or ())} - {*(before.split_frames or ())}
    if any(not first < frame <= last for frame in new):
        raise UmiError("bad_edit", "That frame is not within what is kept.", "Split it at another.")
    if short(after) - short(before) or (new and not new <= starts(after)):
        raise UmiError("bad_edit", f"It would leave an episode of under {SHORTEST_S:g} s.", "Choose another frame.")


def step_for(folder: Folder, edit: Edit, now: dict[str, Any]) -> Step | None:
    """The step that makes the edit where `now` stands, or None if it is so already. Raises UmiError to refuse it."""
    id = edit.step.id
    values = edit.step.values
    for key in values.keys() & edit.base.keys():
        values[key], clashes = _merged(folder, id, key, edit.base[key], values[key], now.get(key))
        if clashes:
            raise UmiError("edit_clash", _CLASH, "")
    try:
        before, after = Step(id, **now), Step(id, **now | values)
    except ValueError as error:
        raise UmiError("edit_clash", _CLASH, "") from error
    if before.said() == after.said():
        return None
    if values.keys() & {*CUTS}:
        _check_lengths(folder, before, after)
    return replace(edit.step, **values)


def take_back(folder: Folder, log: Log, index: int) -> None:
    """A later step holds whole lists, so the change is taken out of those too."""
    step = log.steps.pop(index)
    log.undone.append(step)
    if not any(each.id == step.id for each in log.steps[index:]):
        return
    before = values_in(log.steps[:index])[step.id]
    for place, later in enumerate(log.steps[index:], index):
        if later.id == step.id:
            lists = {key for key in later.values.keys() & step.values.keys() if key.endswith("_frames")}
            values = {
                key: _merged(folder, step.id, key, step.values[key], before.get(key, []), later.values[key])[0]
                for key in lists
            }
            with suppress(ValueError):  # Their trim would end before it starts, so it stays whole.
                log.steps[place] = replace(later, **values)
