"""Joins a take's poses and widths, and cuts out what cannot be trusted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.config import Cutting
from umi_tools.core.clip import Clip
from umi_tools.core.episode import HandsUsed
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import norm, skew
from umi_tools.core.maths.spans import runs, seconds, spread
from umi_tools.core.streams import POSE, POSE_BRIDGED, SIGMA, WIDTH, WIDTH_BRIDGED, Streams
from umi_tools.core.tracks import PoseTrack, WidthTrack, World
from umi_tools.ingest.decoding import Decoded

_LONGEST_STEP = 2.5  # In frame periods.
_SHORTEST_REPORTED_S = 0.1
_TRACED_POINTS = 100
_VIEW = "Keep the lens clear, add light, move more slowly, and keep still, textured things in view."


@dataclass(frozen=True)
class Cut:
    """What is usable of a clip or a take. With no pieces, it failed."""

    pieces: tuple[Streams, ...]
    findings: tuple[Finding, ...]
    filmed_s: float = 0.0
    world: World | None = None
    metric: bool = True  # Whether its positions are metres.
    marks_s: tuple[float, ...] = ()  # Where it is to be split.
    sync_sigma_s: float | None = None  # Between its cameras.
    hands: HandsUsed | None = None
    traced: np.ndarray | None = None  # A few of the tool's positions, trusted or not, to show a take that fails.
    start_s: float = 0.0  # Of its section of the clip.

    def about(self, source: str) -> "Cut":
        return replace(self, findings=tuple(finding.about(source) for finding in self.findings))

    def noting(self, finding: Finding) -> "Cut":
        return replace(self, findings=(*self.findings, finding))

    def failing(self, finding: Finding) -> "Cut":
        return replace(self.noting(finding), pieces=())


Cuts = Callable[[], Iterator[Cut]]  # Gives a cut of each section in turn, so that a long take is never all in memory.


def traced(poses: PoseTrack, T_cam_tool: np.ndarray) -> np.ndarray:
    T = poses.T_world_cam[~poses.lost]
    return (T[spread(len(T), _TRACED_POINTS)] @ (T_cam_tool if poses.metric else np.eye(4)))[:, :3, 3]


def check_scaled(poses: PoseTrack, cutting: Cutting) -> None:
    """Raises UmiError for positions that are not metres, unless the settings keep them."""
    if not poses.metric and cutting.unscaled == "fail":
        remedy = (
            "Use the camera's original file, which holds its IMU, or film the table tag too."
            " To keep it with positions that are not metres, --set episodes.unscaled=keep."
        )
        causes = (finding.message for finding in poses.findings if finding.code == "no_scale")
        raise UmiError("no_scale", next(causes, "Nothing gives its motion a scale."), remedy)


def tool_sigma(poses: PoseTrack, T_world_tool: np.ndarray) -> np.ndarray:
    arm = T_world_tool[:, :3, 3] - poses.T_world_cam[:, :3, 3]
    by_pose = np.concatenate([-skew(arm), np.broadcast_to(np.eye(3), (len(arm), 3, 3))], -1)
    return np.sqrt(np.trace(by_pose @ poses.covariance @ by_pose.mT, axis1=1, axis2=2))


def find_untrusted(poses: PoseTrack, sigma: np.ndarray, cutting: Cutting) -> tuple[np.ndarray, list[Finding]]:
    """The frames whose pose must not be used, and why."""
    times = poses.times
    blind = poses.bridged.copy()
    for run in runs(blind):
        blind[run] = np.ptp(times[run]) > cutting.longest_bridge_s
    # Error grows with distance from the origin, and a take in its own frame is only ever used relative to itself.
    unsure = ~(sigma < cutting.worst_sigma * (1 + norm(poses.T_world_cam[:, :3, 3])))
    unsure &= poses.bridged | (poses.world != World.OWN)
    unsure &= poses.metric  # The limit is in metres.
    cut = poses.lost | blind | unsure
    findings = []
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


def split_at_gaps(whole: Streams, kept: np.ndarray) -> tuple[Streams, ...]:
    """Each stretch that is kept, and in which no frames are missing."""
    steps = np.diff(whole.times) * whole.fps
    parts = np.split(np.arange(len(whole)), np.flatnonzero((steps > _LONGEST_STEP) | (steps <= 0)) + 1)
    return tuple(whole.rows(rows[run]) for rows in parts for run in runs(kept[rows]) if run.stop - run.start > 1)


def cut_untrusted(
    poses: PoseTrack, widths: WidthTrack, frames: np.ndarray, unusable: np.ndarray, tool: np.ndarray, cutting: Cutting
) -> Cut:
    """`unusable` marks frames that are cut for reasons reported elsewhere. `tool` is T_cam_tool."""
    check_scaled(poses, cutting)
    if poses.metric:
        T_world_tool = poses.T_world_cam @ tool
        sigma = tool_sigma(poses, T_world_tool)
    else:  # The tool stays at the camera: an offset in metres would bend a path that is in another unit.
        T_world_tool = poses.T_world_cam
        sigma = np.full(len(frames), np.nan)
    measured = {POSE: T_world_tool, WIDTH: widths.width, SIGMA: sigma}
    bridged = {POSE_BRIDGED: poses.bridged, WIDTH_BRIDGED: widths.bridged}
    whole = Streams.of_tool(poses.times, frames, measured | bridged)
    lost, cuts = find_untrusted(poses, sigma, cutting)
    pieces = split_at_gaps(whole, ~(lost | unusable) & np.isfinite(widths.width))
    findings = (*poses.findings, *widths.findings, *cuts)
    return Cut(pieces, findings, float(np.ptp(poses.times)), poses.world, poses.metric)


def cut_view(clip: Clip, cutting: Cutting, *sections: Decoded) -> Cut:
    """What is usable of the clip of a camera that follows no tool. Its IMU does not matter."""
    rows = np.concatenate([np.c_[each.frames, each.times, each.faults.unusable] for each in sections])
    frames, times, unusable = rows[np.unique(rows[:, 0], return_index=True)[1]].T
    pieces = split_at_gaps(Streams.of_camera(times, frames.astype(int)), unusable == 0)
    findings = tuple(each for section in sections for each in section.faults.findings if each.code != "imu_gap")
    return Cut(pieces, findings, clip.seconds, marks_s=clip.highlights_s if cutting.split_at == "highlights" else ())
