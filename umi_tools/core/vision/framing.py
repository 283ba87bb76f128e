"""Where a camera is, and whether its stored images show the tools."""

from collections.abc import Iterator

import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import exp, inverse, log, pose, transform
from umi_tools.core.streams import POSE, Stream, Streams, camera_pose_of

from .lens import Lens

_MOST_LOST = 0.1


def camera_pose_stream(T_world_cam: np.ndarray) -> Stream:
    """It is resampled as the images are, by the nearest row, so that each pose stays that of its own image."""
    T = np.where(np.isfinite(T_world_cam).all((1, 2), keepdims=True), T_world_cam, np.eye(4))  # Such rows are cut.
    values = np.c_[T[:, :3, 3], log(T[:, :3, :3])].astype(np.float32)
    return Stream(values, feature={"names": ["x", "y", "z", "rx", "ry", "rz"]})


def camera_poses(streams: Streams, camera: int = 0) -> np.ndarray | None:
    if (values := streams.get(camera_pose_of(camera))) is None or values.shape[1:] != (6,):
        return None
    return pose(exp(values[:, 3:].astype(float)), values[:, :3].astype(float))


def find_cropped_out(streams: Streams, whole: Lens, cropped: Lens, remedy: str) -> Iterator[Finding]:
    """Where the first camera saw a tool, and what is kept of its frames does not."""
    if (T_world_cam := camera_poses(streams)) is None or POSE not in streams:
        return
    tools = transform(inverse(T_world_cam)[:, None], streams[POSE][..., :3, 3])
    lost = (streams.visible & whole.sees(tools) & ~cropped.sees(tools)).mean(0).max()
    if lost > _MOST_LOST:
        yield Finding("cropped_out", f"The crop of the images loses a hand in {lost:.0%} of the rows.", remedy)
