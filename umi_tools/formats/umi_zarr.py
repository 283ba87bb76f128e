"""The original UMI's dataset: Zarr v2 in a ZIP file."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numcodecs.abc import Codec

from umi_tools.core.episode import Episode, ToolPath
from umi_tools.core.images import JPEG_XL, compress, decompress

from .dataset import Dataset, rotation_vectors

SCHEMA = 1


class _JpegXl(Codec):
    """imagecodecs' own codec class stores settings that the original's trainer cannot read."""

    codec_id = "imagecodecs_jpegxl"

    def get_config(self) -> dict[str, Any]:
        return {"id": self.codec_id, **JPEG_XL}

    def encode(self, buf: np.ndarray) -> bytes:
        return compress(buf[0])

    def decode(self, buf: bytes, out: None = None) -> np.ndarray:
        return decompress(buf)


def _robot(tool: ToolPath) -> dict[str, np.ndarray]:
    poses = np.c_[tool.T_world_tool[:, :3, 3], rotation_vectors(tool)].astype(np.float32)
    robot = {
        "eef_pos": poses[:, :3],
        "eef_rot_axis_angle": poses[:, 3:],
        "gripper_width": tool.width[:, None].astype(np.float32),
        "demo_start_pose": np.broadcast_to(poses[0], poses.shape),
        "demo_end_pose": np.broadcast_to(poses[-1], poses.shape),
        "position_sigma": tool.position_sigma.astype(np.float32),
        "pose_bridged": tool.pose_bridged,
        "width_bridged": tool.width_bridged,
    }
    if tool.joints is not None and tool.feasible is not None:
        robot |= {"joint_pos": tool.joints.astype(np.float32), "feasible": tool.feasible}
    if tool.hand_joints is not None:
        robot["hand_joints"] = tool.hand_joints.astype(np.float32)
    if tool.grasping is not None:
        robot["grasping"] = tool.grasping
    return robot


def _columns(episode: Episode) -> dict[str, np.ndarray]:
    columns = {"timestamp": episode.times - episode.times[0]}
    columns |= {f"camera{index}_frame": view.frames for index, view in enumerate(episode.views)}
    return columns | {
        f"robot{i}_{name}": values for i, tool in enumerate(episode.tools) for name, values in _robot(tool).items()
    }


def write(path: Path, dataset: Dataset) -> None:
    # Built in memory, since a ZipStore keeps both copies of whatever zarr writes twice.
    files: dict[str, Any] = {}
    attributes = {"umi_schema": SCHEMA, "task": dataset.task}
    root = zarr.create_group(zarr.storage.MemoryStore(files), zarr_format=2, attributes=attributes)
    columns, ends = [_columns(episode) for episode in dataset.episodes], np.cumsum([len(e) for e in dataset.episodes])
    arrays = {f"data/{name}": np.concatenate([c[name] for c in columns]) for name in columns[0]}
    for name, values in (arrays | {"meta/episode_ends": ends}).items():
        root.create_array(name, data=values, chunks=values.shape, compressors=None, config={"write_empty_chunks": True})
    for camera, image in enumerate(dataset.image_shapes):
        root.create_array(
            f"data/camera{camera}_rgb",
            shape=(int(ends[-1]), *image, 3),
            chunks=(1, *image, 3),
            dtype="u1",
            compressors=_JpegXl(),
        )
    with zipfile.ZipFile(path, "w") as archive:
        for name in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), files[name].to_bytes())
        for camera in range(len(dataset.image_shapes)):
            for row, data in enumerate(dataset.images(camera)):
                archive.writestr(zipfile.ZipInfo(f"data/camera{camera}_rgb/{row}.0.0.0"), data)
