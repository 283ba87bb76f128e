"""A hand as a parallel gripper: the thumb and the index finger are its jaws."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import dot, norm, pose, rotate, rotation_from_axes, unit
from umi_tools.core.hand import INDEX_KNUCKLE, INDEX_TIP, PAD_M, THUMB_TIP, WRIST, pinch, thumb_to_fingers
from umi_tools.core.maths.spans import runs, seconds

_STEADYING_S = 0.25
_MID_HAND = [2, 3, 5, 6, 9, 13]  # The middle joints of the thumb and the index finger, and three knuckles.
_CURLED = 0.62
_BETTER_OPPOSED_M = 0.025
_ROLLED_RAD = np.radians(50)
_PINCH = "Pinch between the pads of the thumb and the index finger, or train a dexterous hand on the joints."


def width_of(joints: np.ndarray) -> np.ndarray:
    return np.maximum(norm(joints[:, INDEX_TIP] - joints[:, THUMB_TIP]) - 2 * PAD_M, 0)


def _usual_jaws(hand: np.ndarray, palm: np.ndarray, left: bool) -> np.ndarray:
    """The tool's axes in the palm's. The jaws follow the fingertips, even where one reaches beyond the other."""
    # The joints behind the tips still show the jaws' direction when the tips meet.
    across = (hand[:, INDEX_TIP] - hand[:, THUMB_TIP]) + (hand[:, INDEX_TIP - 2] - hand[:, THUMB_TIP - 1]) / 2
    x = unit(rotate(palm.mT, -across if left else across).mean(0))
    ahead = rotate(palm.mT, pinch(hand) - hand[:, WRIST]).mean(0)
    return rotation_from_axes(x, ahead - dot(ahead, x) * x)


def tool_poses(joints: np.ndarray, times: np.ndarray, left: bool) -> np.ndarray:
    """The tool turns with the palm, and sits on it as the pinch does on average, so closing does not turn it."""
    known = np.isfinite(joints).all((1, 2))
    T = np.full((len(joints), 4, 4), np.nan)
    if not known.any():
        return T
    hand = joints[known]
    R = np.zeros((len(joints), 3, 3))
    palm = rotation_from_axes(thumb_to_fingers(hand), hand[:, _MID_HAND].mean(1) - hand[:, WRIST])
    R[known] = palm @ _usual_jaws(hand, palm, left)
    for run in runs(known):
        steady = gaussian_filter1d(R[run], _STEADYING_S / np.median(np.diff(times)), axis=0, mode="nearest")
        T[run] = pose(rotation_from_axes(steady[..., 0], steady[..., 2]), pinch(joints[run]))
    return T


def _unlike_jaws(joints: np.ndarray, T_world_tool: np.ndarray) -> str | None:
    fingers = joints[:, INDEX_KNUCKLE:].reshape(-1, 4, 4, 3)
    straightness = norm(fingers[:, :, 3] - fingers[:, :, 0]) / norm(np.diff(fingers, axis=2)).sum(2)
    gaps = norm(fingers[:, :, 1:] - joints[:, None, None, THUMB_TIP])
    across = joints[:, INDEX_TIP] - joints[:, THUMB_TIP]
    off_axis = np.abs(dot(unit(across), T_world_tool[:, :3, 0])) < np.cos(_ROLLED_RAD)
    if np.median(straightness.max(1)) < _CURLED:
        return "All four fingers wrap around the object"
    if np.median(gaps[:, 0, 2] - gaps.min((1, 2))) > _BETTER_OPPOSED_M:
        return "The thumb presses on another finger, or on the index finger's side"
    if np.mean(off_axis & (width_of(joints) > 0.02)) > 0.5:
        return "The fingers close in another direction than in the rest of the clip"
    return None


def unlike_a_gripper(
    joints: np.ndarray, T_world_tool: np.ndarray, times: np.ndarray, holds: list[slice]
) -> list[Finding]:
    causes = ((_unlike_jaws(joints[hold], T_world_tool[hold]), hold) for hold in holds)
    return [
        Finding("grasp_not_parallel", f"{cause}, which a parallel gripper cannot copy.", _PINCH, *seconds(times, hold))
        for cause, hold in causes
        if cause
    ]
