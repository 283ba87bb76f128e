"""The joints that follow an episode's path, and where the arm cannot. The path itself is never changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import savgol_filter

from umi_tools.core.episode import ToolPath
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import interpolate, inverse
from umi_tools.core.spans import runs, seconds

from .arm import Arm

_SMOOTHING_S = 0.2  # So that pose noise does not pass for acceleration.
_LEAST_DEXTERITY = 0.01
_SLOWER = "Move more slowly here, or replay the episode at a lower speed."
_NEARER = "Keep the task within the arm's workspace, or stand the arm elsewhere with --set bases=[[X,Y,Z,YAW]]."


@dataclass(frozen=True)
class _Limit:
    code: str
    broken: np.ndarray  # For each row.
    values: np.ndarray  # The worst is the largest.
    message: str  # With a place for the worst value.
    remedy: str


def _follow(arm: Arm, T_base_tool: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row starts from the last that was reached, so the arm keeps to one branch."""
    start, rows = arm.home, []
    for target in T_base_tool:
        joints, miss = arm.solve(target, start)
        start = start if miss else joints
        rows.append((joints, miss))
    return np.array([joints for joints, _ in rows]), np.array([miss for _, miss in rows])


def _derivatives(times: np.ndarray, joints: np.ndarray, reached: np.ndarray) -> np.ndarray:
    period, derivatives = np.median(np.diff(times)), np.zeros((2, *joints.shape))
    window = max(round(_SMOOTHING_S / period) | 1, 5)
    for run in runs(reached):
        even = np.arange(times[run][0], times[run][-1] + period / 2, period)  # Frames may have been dropped.
        if len(even) >= window:
            for order in (1, 2):
                smooth = savgol_filter(interpolate(even, times[run], joints[run]), window, 3, order, period, axis=0)
                derivatives[order - 1, run] = interpolate(times[run], even, smooth)
    return derivatives


def _limits(arm: Arm, tool: ToolPath, joints: np.ndarray, miss: np.ndarray) -> Iterator[_Limit]:
    reached, stroke = miss == 0, arm.robot.gripper.stroke
    yield _Limit("out_of_reach", ~reached, 1e3 * miss, "The arm misses the pose by up to {:.0f} mm.", _NEARER)
    message = f"The fingers open to {{:.0f}} mm, and the robot's to {1e3 * stroke:.0f} mm."
    yield _Limit("gripper_range", tool.width > stroke, 1e3 * tool.width, message, "Open the gripper less far.")
    gearing = 1 / np.maximum([arm.dexterity(row) for row in joints], 1e-6)
    message = "The arm is near a singularity: a millimetre of the tool's takes up to {:.0f} mrad of the joints'."
    yield _Limit("singularity", reached & (gearing > 1 / _LEAST_DEXTERITY), gearing, message, _NEARER)
    speeds, accelerations = _derivatives(tool.times, joints, reached)
    torques = np.abs([arm.torques(*row) for row in zip(joints, speeds, accelerations, strict=True)])
    columns = arm.robot.joints, np.degrees(joints.T), np.abs(np.degrees(speeds.T)), torques.T
    for joint, angle, speed, torque in zip(*columns, strict=True):
        (low, high), name = joint.range, joint.name.replace("{", "{{").replace("}", "}}")
        beyond = np.maximum(low - angle, angle - high)
        message = f"{name} goes {{:.0f}}° beyond its range of {low:g}° to {high:g}°."
        yield _Limit("joint_limit", reached & (beyond > 0), beyond, message, _NEARER)
        message = f"{name} turns at {{:.0f}}°/s, and its limit is {joint.speed:g}°/s."
        yield _Limit("joint_speed", speed > joint.speed, speed, message, _SLOWER)
        message = f"{name} needs {{:.0f}} N m, and its limit is {joint.torque:g} N m."
        yield _Limit("torque", reached & (torque > joint.torque), torque, message, _SLOWER)


def retarget(arm: Arm, T_world_base: np.ndarray, tool: ToolPath) -> tuple[ToolPath, list[Finding]]:
    joints, miss = _follow(arm, inverse(T_world_base) @ tool.T_world_tool)
    feasible, findings = np.ones(len(tool), bool), []
    for limit in _limits(arm, tool, joints, miss):
        feasible &= ~limit.broken
        for run in runs(limit.broken):
            message = limit.message.format(limit.values[run].max())
            findings.append(Finding(limit.code, message, limit.remedy, *seconds(tool.times, run)))
    return replace(tool, joints=joints, feasible=feasible), findings
