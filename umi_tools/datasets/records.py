"""One episode, brought to what the plan says."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from umi_tools.align.resampling import at_rate
from umi_tools.core.episode import Episode, Provenance
from umi_tools.core.findings import UmiError, naming
from umi_tools.core.geometry import transform
from umi_tools.core.streams import (
    FRAME,
    GOAL_JOINTS,
    GOAL_POSE,
    GOAL_WIDTH,
    JOINTS,
    POSE,
    ROW_TASK,
    Stream,
    Streams,
)
from umi_tools.core.vision.images import LEVEL, Image, as_rgb
from umi_tools.core.vision.lens import Lens
from umi_tools.core.vision.views import ImageOptions, View
from umi_tools.gripper.treatment import Treatment

from .actions.columns import ACTION, STATE, as_column, digest_of, tool_columns
from .curation.label_columns import label_streams
from .kinds import one_of_each_kind, origin_of
from .manifest import ListedEpisode
from .plan import Plan
from .writer import Record

_LONGEST_STEP = 2.6  # In periods.


def _aspect(size: tuple[int, int]) -> float:
    return size[0] / size[1]


def _image_options(episode: Episode, camera: int, plan: Plan) -> ImageOptions | None:
    """None where its images stay as they are."""
    images = plan.settings.images
    name, shape = list(episode.layout.cameras.items())[camera]
    view = episode.layout.view(name)
    on_gripper = view.gripper if view.role else camera < plan.layout.robots and plan.settings.tool == "gripper"
    wanted = ImageOptions(plan.size or shape[::-1], images.fov, images.mirrors if on_gripper else "keep")
    return None if plan.leaves_alone(episode) or wanted == ImageOptions(shape[::-1]) else wanted


def views_as_written(episode: Episode, plan: Plan) -> list[View]:
    layout = episode.layout
    return [
        layout.view(name).treated(_image_options(episode, index, plan)) for index, name in enumerate(layout.cameras)
    ]


def _treatment(episode: Episode, camera: int, plan: Plan) -> Treatment | None:
    if not (wanted := _image_options(episode, camera, plan)):
        return None
    name, shape = list(episode.layout.cameras.items())[camera]
    stored = shape[::-1]
    lens = episode.provenance.lenses[camera] if episode.provenance.lenses else None
    if not lens and (wanted.fov or (wanted.mirrors != "keep" and stored[0] != stored[1])):
        message = "Its lens is not known, or its images are no longer the middles of their frames."
        raise UmiError("bad_setting", message, "Give this image setting to `umi process`.")
    if lens and not wanted.fov and min(_aspect(wanted.size), _aspect(lens.size)) > 1.01 * _aspect(stored):
        width, height = wanted.size
        message = f"Its images lack the sides of their frames, so at {width}x{height} they would be zoomed in."
        remedy = f"Run `umi process` with --set images.size=[{width},{height}], which keeps the full height."
        raise UmiError("bad_setting", message, remedy)
    return Treatment(wanted, stored, lens, episode.layout.view(name).gripper or plan.settings.gripper)


def _resampled(streams: Streams, fps: float | None) -> Streams:
    steps = np.diff(streams.times)
    if steps.max() > _LONGEST_STEP * np.median(steps):
        message = f"Its rows jump by {steps.max():.2f} s after row {steps.argmax()}"
        remedy = "Leave the episode out with --where id!=ID."
        raise UmiError("dropped_frames", f"{message}, and nothing is filled in across a gap.", remedy)
    if not fps or np.abs(streams.times - streams.times[0] - np.arange(len(streams)) / fps).max() < 1e-4:
        return streams
    return at_rate(streams, fps)


def _source_frames(streams: Streams, cameras: int) -> np.ndarray:
    frames = streams.source_frames
    return as_column(frames[:, np.arange(max(cameras, 1)).clip(max=frames.shape[1] - 1)])


def image_lenses_as_written(episode: Episode, plan: Plan) -> tuple[Lens, ...]:
    lenses = episode.provenance.image_lenses[: len(episode.layout.cameras)]
    options = [_image_options(episode, camera, plan) for camera in range(len(lenses))]
    return tuple(each.lens_after(lens) if each else lens for each, lens in zip(options, lenses, strict=True))


def _provenance(episode: Episode, first_s: float, plan: Plan) -> Provenance:
    """Stored times start at zero, and a lens describes only the middle of a frame."""
    provenance = replace(episode.provenance, offset_s=episode.provenance.offset_s + first_s)
    provenance = replace(provenance, image_lenses=image_lenses_as_written(episode, plan))
    if not plan.size or plan.leaves_alone(episode):
        return provenance
    reshaped = any(h * plan.size[0] != w * plan.size[1] for h, w in episode.layout.cameras.values())
    return replace(provenance, lenses=()) if reshaped or plan.settings.images.fov else provenance


def _with_whereabouts(listed: ListedEpisode, streams: Streams) -> ListedEpisode:
    if JOINTS in streams:
        listed = replace(listed, first_joints=tuple(map(tuple, streams[JOINTS][0].round(6).tolist())))
    if POSE not in streams or len(listed.bases) != streams.robots:
        return listed
    positions = transform(streams.T_base_world(listed.bases), streams[POSE][..., :3, 3])
    return replace(listed, extents=tuple(map(tuple, np.c_[positions.min(0), positions.max(0)].round(4).tolist())))


def _with_row_tasks(record: Record) -> Record:
    """An episode that has none, or that the user has given another task, has its one task in every row."""
    if ROW_TASK in record.streams and set(record.row_tasks) <= set(record.listed.tasks):
        return record
    record = replace(record, streams={name: each for name, each in record.streams.items() if name != ROW_TASK})
    return replace(record, streams=record.streams | {ROW_TASK: Stream(np.array(record.row_tasks))})


def record_of(episode: Episode, plan: Plan) -> Record:
    stored = episode.streams()
    cameras = len(plan.layout.cameras)
    with naming(f"{origin_of(episode)}, episode {episode.id}"):
        streams = stored if plan.leaves_alone(episode) else _resampled(stored, plan.fps)
        treatments = [_treatment(episode, camera, plan) for camera in range(cameras)]
        carried = streams.carried | label_streams(episode, streams, plan.labels)
        goals = () if plan.commanded else (GOAL_POSE, GOAL_WIDTH, GOAL_JOINTS)
        if plan.convention:
            columns = tool_columns(episode, streams.without(*goals), plan.layout, plan.convention)
        else:
            columns = {name: carried.pop(name).values for name in (STATE, ACTION) if name in carried}
    columns["source_frame"] = _source_frames(streams, cameras)
    encode_anew = plan.settings.images.level != LEVEL and not plan.leaves_alone(episode)

    def images(camera: int) -> Iterator[Image]:
        found = _treated_images(episode, plan, camera, streams[FRAME][:, camera])
        return map(as_rgb, found) if encode_anew else found

    def packets(camera: int) -> Iterable[bytes] | None:
        if treatments[camera] or not episode.packets:
            return None
        return episode.packets(camera, streams[FRAME][:, camera], plan.layout.fps)

    listed = ListedEpisode.of(replace(episode, provenance=_provenance(episode, float(streams.times[0]), plan)))
    listed = replace(listed, rows=len(streams), digest=digest_of(columns))
    listed = _with_whereabouts(listed, streams)
    record = Record(listed, streams.times - streams.times[0], columns, carried, images, packets)
    return _with_row_tasks(record) if plan.row_tasks else record


def _treated_images(episode: Episode, plan: Plan, camera: int, frames: np.ndarray) -> Iterator[Image]:
    treat = _treatment(episode, camera, plan)
    return map(treat, map(as_rgb, episode.pictures(camera, frames))) if treat else episode.pictures(camera, frames)


def treat_images(episodes: list[Episode], plan: Plan) -> list[Episode]:
    """The episodes with the images that a dataset of this plan has."""
    layouts = {}
    for each in one_of_each_kind(episodes):
        views = dict(zip(each.layout.cameras, views_as_written(each, plan), strict=True))
        layouts[id(each.layout)] = replace(each.layout, cameras=plan.layout.cameras, views=views)
    return [
        replace(
            each,
            layout=layouts[id(each.layout)],
            provenance=_provenance(each, 0.0, plan),
            images=partial(_treated_images, each, plan),
            packets=None,
        )
        for each in episodes
    ]
