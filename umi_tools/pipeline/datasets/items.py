"""One episode of a source, brought to what the plan says."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from umi_tools.align.resampling import at_rate
from umi_tools.core.episode import Episode
from umi_tools.core.findings import UmiError, naming
from umi_tools.core.images import Image, as_rgb
from umi_tools.core.records import Record
from umi_tools.formats.columns import JOINT_GOAL, JOINTS, digest_of, side_by_side, tool_columns
from umi_tools.formats.writer import Item
from umi_tools.gripper.treatment import Treatment, Wanted

from .planning import Plan
from .selecting import Chosen

_LONGEST_STEP = 2.6  # In periods.


def _treatment(each: Chosen, camera: int, plan: Plan) -> Treatment | None:
    images, stored = plan.settings.images, list(each.source.layout.cameras.values())[camera][::-1]
    lens = each.card.lenses[camera] if each.card.lenses else None
    on_gripper = camera < plan.layout.robots and plan.settings.tool == "gripper"
    fov, mirrors = (None, "keep") if each.source.treated else (images.fov, images.mirrors if on_gripper else "keep")
    wanted = Wanted(plan.size or stored, fov, mirrors)
    if wanted == Wanted(stored, None, "keep"):
        return None
    if not lens and (wanted.fov or (wanted.mirrors != "keep" and stored[0] != stored[1])):
        message = "Its lens is not known, or its images are no longer the middles of their frames."
        raise UmiError("bad_setting", message, "Give this image setting to `umi process`.")
    return Treatment(wanted, stored, lens, plan.settings.gripper)


def _resampled(record: Record, fps: float | None) -> tuple[Episode, Episode | None]:
    steps = np.diff(record.episode.times)
    if steps.max() > _LONGEST_STEP * np.median(steps):
        message = (
            f"Its rows jump by {steps.max():.2f} s after row {steps.argmax()}, and nothing is filled in across a gap."
        )
        raise UmiError("dropped_frames", message, "Leave the episode out with --where id!=ID.")
    if not fps or np.abs(record.episode.times - record.episode.times[0] - np.arange(len(steps) + 1) / fps).max() < 1e-4:
        return record.episode, record.goals
    return at_rate(record.episode, fps), record.goals and at_rate(record.goals, fps)


def item_of(each: Chosen, plan: Plan) -> Item:
    record, card, cameras = each.source.load(each.index), each.card, range(len(plan.layout.cameras))
    with naming(f"{each.source.name}, episode {card.id}"):
        episode, goals = _resampled(record, plan.fps)
        treatments = [_treatment(each, camera, plan) for camera in cameras]
        columns = (
            tool_columns(episode, goals, card, plan.layout, plan.convention)
            if plan.convention
            else dict(record.native or {})
        )
    if plan.convention and not plan.layout.joint_names:
        columns = {name: values for name, values in columns.items() if name not in (JOINTS, JOINT_GOAL, "feasible")}
    frames = [view.frames for view in episode.views[: max(len(cameras), 1)]]
    if record.origins is not None:
        frames = [record.origins[rows, min(camera, record.origins.shape[1] - 1)] for camera, rows in enumerate(frames)]
    columns["source_frame"] = side_by_side(frames)

    def images(camera: int) -> Iterator[Image]:
        stored, treat = record.images(camera, episode.views[camera].frames), treatments[camera]
        return map(treat, map(as_rgb, stored)) if treat else stored

    untouched = episode is record.episode and not any(treatments)
    shapes = list(each.source.layout.cameras.values())
    cropped = plan.size and (plan.settings.images.fov or any(h * plan.size[0] != w * plan.size[1] for h, w in shapes))
    card = replace(card, rows=len(episode), digest=digest_of(columns), lenses=() if cropped else card.lenses)
    return Item(card, episode.times - episode.times[0], columns, images, record.packets if untouched else None)
