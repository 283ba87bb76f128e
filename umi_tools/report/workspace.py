"""A picture of the table from above, put together from the demonstrations' own images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from umi_tools.core.episode import Episode
from umi_tools.core.geometry import inverse, norm, pose, transform
from umi_tools.core.maths.spans import spread
from umi_tools.core.streams import FRAME, POSE, Streams
from umi_tools.core.tracks import World
from umi_tools.core.vision.framing import camera_poses
from umi_tools.core.vision.images import as_rgb
from umi_tools.qa.examination import Examined

_TAKES = 4
_FRAMES = 10
_SIDE_PX = 360
_MARGIN_M = 0.25
_SHARPNESS = 2  # The nearest and steepest view of a place counts by far the most.
_UNSEEN = 128


@dataclass(frozen=True)
class Workspace:
    rgb: np.ndarray  # With y upwards.
    low: np.ndarray  # The x and y of its corners.
    high: np.ndarray


def _camera_poses(episode: Episode, streams: Streams) -> np.ndarray | None:
    if (known := camera_poses(streams)) is not None:
        return known
    gripper = episode.layout.view(next(iter(episode.layout.cameras))).gripper
    return streams[POSE][:, 0] @ pose(np.eye(3), -np.array(gripper.tool_in_camera)) if gripper else None


def _views(episode: Episode, points: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For a few frames: the colour of each point of the table, and how well it is seen."""
    streams = episode.streams()
    if (T_world_cam := _camera_poses(episode, streams)) is None:
        return
    lens = episode.provenance.image_lenses[0]
    gripper = episode.layout.view(next(iter(episode.layout.cameras))).gripper
    hidden = gripper.mask(lens.size, ["body", "fingers", "mirror"]) if gripper else np.zeros(lens.size[::-1], np.uint8)
    hidden = cv2.dilate(hidden, None, iterations=lens.size[1] // 24)
    high = np.flatnonzero(T_world_cam[:, 2, 3] >= np.median(T_world_cam[:, 2, 3]))  # From low down, things loom.
    rows = high[spread(len(high), _FRAMES)]
    for T, image in zip(T_world_cam[rows], episode.pictures(0, streams[FRAME][rows, 0]), strict=False):
        local = transform(inverse(T), points)
        pixels = lens.project(local).astype(np.float32)
        is_seen = lens.sees(local, 1) & (cv2.remap(hidden, pixels, None, cv2.INTER_NEAREST) == 0)
        detail = max(T[2, 3], 0) / norm(local) ** 3
        yield cv2.remap(as_rgb(image), pixels, None, cv2.INTER_CUBIC), is_seen * detail**_SHARPNESS


def workspace_of(examined: Sequence[Examined]) -> Workspace | None:
    """None unless the table's plane is known, which takes its tag."""
    on_the_table = [each for each in examined if each.first.world == World.TABLE_TAG and each.first.has_rows]
    shown = [each for each in on_the_table if each.first.provenance.image_lenses and each.first.layout.cameras]
    places = [own[:, :2] for each in on_the_table for own in (each.measures.grasps, each.measures.releases) if own.size]
    if not (shown and places):
        return None
    low, high = np.percentile(np.concatenate(places), [2, 98], axis=0) + np.array([[-_MARGIN_M], [_MARGIN_M]])
    step = (high - low).max() / _SIDE_PX
    x, y = np.meshgrid(np.arange(low[0], high[0], step), np.arange(high[1], low[1], -step))
    points = np.stack([x, y, np.zeros_like(x)], -1)
    total = np.full(points.shape, _UNSEEN * 1e-12)
    weights = np.full(x.shape, 1e-12)
    for index in spread(len(shown), _TAKES):
        for colours, weight in _views(shown[index].first, points):
            total += colours * weight[..., None]
            weights += weight
    return Workspace((total / weights[..., None]).astype(np.uint8), low, high)
