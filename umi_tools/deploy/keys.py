"""How each format's loader names an observation's parts, and what it has done to the actions."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from umi_tools.core.convention import parse
from umi_tools.datasets.actions.columns import JOINT_STATE, STATE
from umi_tools.datasets.manifest import Manifest
from umi_tools.datasets.writers.aloha import ACT_COLUMNS

Observation = dict[str, Any]  # Arrays, and the instruction as text.
# The state's key, and that of an image.
_KEYS = {
    "zarr": ("", "camera{index}_rgb"),
    "robomimic": ("state", "{name}_image"),
    "aloha": ("qpos", "{name}"),
    "rlds": ("state", "{name}"),
    "mcap": ("state", "{name}"),
}
_AS_LEROBOT = STATE, "observation.images.{name}"


def is_padded_for_act(manifest: Manifest) -> bool:
    return manifest.format == "aloha" and manifest.convention == parse("act")


def instruction_key(manifest: Manifest) -> str:
    return "language_instruction" if manifest.format == "rlds" else "task"


def action_scale(manifest: Manifest, dataset: Path) -> np.ndarray | None:
    """What the stored actions were divided by."""
    if manifest.format != "robomimic":
        return None
    with h5py.File(dataset) as file:
        return file["data"].attrs.get("action_scale")


def _as_umi(state: np.ndarray, first_state: np.ndarray, robots: int) -> Observation:
    found: Observation = {}
    for robot, (own, first) in enumerate(zip(np.split(state, robots), np.split(first_state, robots), strict=True)):
        parts = {"eef_pos": own[:3], "eef_rot_axis_angle": own[3:6], "gripper_width": own[6:]}
        found |= {f"robot{robot}_{name}": part for name, part in (parts | {"demo_start_pose": first[:6]}).items()}
    return found


def keyed(
    manifest: Manifest, images: list[np.ndarray], state: np.ndarray, first_state: np.ndarray, joints: np.ndarray | None
) -> Observation:
    state_key, image_key = _KEYS.get(manifest.format.removesuffix("_shards"), _AS_LEROBOT)
    named = enumerate(zip(manifest.cameras, images, strict=True))
    found = {image_key.format(index=index, name=name): image for index, (name, image) in named}
    if manifest.format.startswith("zarr"):
        return found | _as_umi(state, first_state, manifest.robots)
    if is_padded_for_act(manifest):
        state = np.pad(state, (0, max(ACT_COLUMNS - len(state), 0)))
    if joints is not None and state_key == STATE and JOINT_STATE in manifest.columns:
        found[JOINT_STATE] = joints[:, : len(manifest.joint_names)].astype(np.float32).ravel()
    return found | {state_key: state}
