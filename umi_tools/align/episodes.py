"""Joins a take's poses and widths, and cuts out what cannot be trusted."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from umi_tools.core.episode import Demonstration, Episode, PoseTrack, ToolPath, View, WidthTrack, World
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import norm, pose, skew
from umi_tools.core.shipped import Positive
from umi_tools.core.spans import runs, seconds

_LONGEST_STEP = 2.5  # In frame periods.
_SHORTEST_REPORTED_S = 0.1
_VIEW = "Keep the lens clear, add light, move more slowly, and keep still, textured things in view."


@dataclass(frozen=True)
class Cutting:
    shortest_s: Positive
    longest_bridge_s: Positive
    worst_sigma: Positive
    split_at: Literal["none", "rests", "highlights", "button"]
    rest_s: Positive
    unscaled: Literal["fail", "keep"] = "fail"


def check_scaled(poses: PoseTrack, cutting: Cutting) -> None:
    """Raises UmiError for positions that are not metres, unless the settings keep them."""
    if not poses.metric and cutting.unscaled == "fail":
        remedy = (
            "Use the camera's original file, which holds its IMU, or film the table tag too."
            " To keep it with positions that are not metres, --set episodes.unscaled=keep."
        )
        raise UmiError("no_scale", "Nothing gives its motion a scale.", remedy)


def tool_sigma(poses: PoseTrack, T_world_tool: np.ndarray) -> np.ndarray:
    arm = T_world_tool[:, :3, 3] - poses.T_world_cam[:, :3, 3]
    by_pose = np.concatenate([-skew(arm), np.broadcast_to(np.eye(3), (len(arm), 3, 3))], -1)
    return np.sqrt(np.trace(by_pose @ poses.covariance @ by_pose.mT, axis1=1, axis2=2))


def untrusted(poses: PoseTrack, sigma: np.ndarray, cutting: Cutting) -> tuple[np.ndarray, list[Finding]]:
    """The frames whose pose must not be used, and why."""
    times, blind = poses.times, poses.bridged.copy()
    for run in runs(blind):
        blind[run] = np.ptp(times[run]) > cutting.longest_bridge_s
    # Error grows with distance from the origin, and a take in its own frame is only ever used relative to itself.
    unsure = ~(sigma < cutting.worst_sigma * (1 + norm(poses.T_world_cam[:, :3, 3])))
    unsure &= poses.bridged | (poses.world != World.OWN)
    unsure &= poses.metric  # The limit is in metres.
    cut, findings = poses.lost | blind | unsure, []
    for run in runs(cut):
        if blind[run].any():
            cause = "Too little could be tracked for too long"
        elif poses.lost[run].any():
            cause = "The images do not fit the camera's motion"
        else:
            cause = f"The pose is uncertain by up to {1e3 * sigma[run].max():.0f} mm"
        findings.append(Finding("tracking_lost", f"{cause}, so this stretch is cut.", _VIEW, *seconds(times, run)))
    for run in runs(poses.bridged & ~cut):
        if np.ptp(times[run]) > _SHORTEST_REPORTED_S:
            within = f", to within {1e3 * sigma[run].max():.1f} mm" if poses.metric else ""
            message = f"One sensor alone carried the pose here{within}."
            findings.append(Finding("pose_bridged", message, _VIEW, *seconds(times, run)))
    return cut, findings


def stretches(times: np.ndarray, kept: np.ndarray) -> list[np.ndarray]:
    """The rows of each stretch that is kept, and in which no frames are missing."""
    steps = np.diff(times) / np.median(np.diff(times))
    pieces = np.split(np.arange(len(times)), np.flatnonzero((steps > _LONGEST_STEP) | (steps <= 0)) + 1)
    return [piece[run] for piece in pieces for run in runs(kept[piece]) if run.stop - run.start > 1]


def unbroken(whole: View, kept: np.ndarray) -> list[Episode]:
    return [Episode((whole.rows(rows),)) for rows in stretches(whole.times, kept)]


def _tool_path(poses: PoseTrack, widths: WidthTrack, frames: np.ndarray, tool: np.ndarray) -> ToolPath:
    """With no scale, the tool stays at the camera: an offset in metres would bend a path that is in another unit."""
    if poses.metric:
        T_world_tool = poses.T_world_cam @ pose(np.eye(3), tool)
        sigma = tool_sigma(poses, T_world_tool)
    else:
        T_world_tool = poses.T_world_cam
        sigma = np.full(len(frames), np.nan)
    metric = np.full(len(frames), poses.metric)
    return ToolPath(
        poses.times, frames, T_world_tool, widths.width, sigma, poses.bridged, widths.bridged, metric=metric
    )


def cut_episodes(
    poses: PoseTrack, widths: WidthTrack, frames: np.ndarray, unusable: np.ndarray, tool: np.ndarray, cutting: Cutting
) -> Demonstration:
    """`unusable` marks frames that are cut for reasons reported elsewhere. `tool` is in the camera's frame."""
    check_scaled(poses, cutting)
    whole = _tool_path(poses, widths, frames, tool)
    lost, findings = untrusted(poses, whole.position_sigma, cutting)
    episodes = unbroken(whole, ~(lost | unusable) & np.isfinite(widths.width))
    return Demonstration(
        tuple(episodes), (*poses.findings, *widths.findings, *findings), float(np.ptp(poses.times)), poses.world
    )


def without_short(taken: Demonstration, shortest_s: float) -> Demonstration:
    kept, findings = tuple(episode for episode in taken.episodes if episode.seconds >= shortest_s), list(taken.findings)
    for episode in taken.episodes:
        if episode.seconds < shortest_s and (episode.seconds > _SHORTEST_REPORTED_S or not findings):
            message = f"This piece is under {shortest_s:g} s long, so it is left out."
            span = seconds(episode.times, slice(0, len(episode)))
            findings.append(Finding("too_short", message, "To keep it, lower episodes.shortest_s.", *span))
    return replace(taken, episodes=kept, findings=tuple(findings))
