"""The last stage of a clip: its poses and widths together, without what cannot be trusted."""

from dataclasses import replace

import numpy as np

from umi_tools.align.cutting import Cut, cut_untrusted, traced
from umi_tools.config import Cutting, Settings
from umi_tools.core.clip import Clip
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import pose
from umi_tools.core.tracks import WidthTrack
from umi_tools.ingest.decoding import Decoded
from umi_tools.ingest.recordings import Recording
from umi_tools.slam.trajectory import Trajectory

from .width import bridge_gaps


def cut_clip(
    decoded: Decoded,
    clip: Clip,
    trajectory: Trajectory,
    widths: WidthTrack | Finding,
    T_cam_tool: np.ndarray,
    longest_bridge_s: float,
    cutting: Cutting,
) -> Cut:
    poses = trajectory.poses
    path = traced(poses, T_cam_tool)
    if isinstance(widths, Finding):
        return Cut((), (*clip.findings, widths), clip.seconds, poses.world, poses.metric, traced=path)
    widths = bridge_gaps(widths, longest_bridge_s)
    cut = cut_untrusted(poses, widths, decoded.frames, decoded.faults.unusable, T_cam_tool, cutting)
    marks = {"highlights": clip.highlights_s, "button": widths.marks_s}.get(cutting.split_at, ())
    return replace(cut, findings=(*clip.findings, *decoded.faults.findings, *cut.findings), marks_s=marks, traced=path)


def tool_in_camera(recording: Recording, settings: Settings) -> np.ndarray:
    """T_cam_tool. A recorder's own mount stands unless the user says where the fingertips are."""
    capture = recording.probe.capture
    if capture and capture.T_cam_tool is not None and not settings.knows_the_tool:
        return capture.T_cam_tool
    return pose(np.eye(3), np.array(settings.gripper.tool_in_camera))
