"""The last stage of a clip: its poses and widths together, without what cannot be trusted."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from umi_tools.align.cutting import Cut, cut_untrusted, traced, unbroken
from umi_tools.calibration.session import Session
from umi_tools.config import Cutting, Settings
from umi_tools.core.clip import Clip, Role
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import pose
from umi_tools.core.streams import Streams
from umi_tools.core.tracks import PoseTrack, WidthTrack
from umi_tools.ingest.decoding import Decoded
from umi_tools.ingest.recordings import Recording
from umi_tools.runtime.cache import Job

from .width import with_gaps_bridged


def cut_clip(
    decoded: Decoded,
    clip: Clip,
    poses: PoseTrack,
    widths: WidthTrack | Finding,
    T_cam_tool: np.ndarray,
    longest_bridge_s: float,
    cutting: Cutting,
) -> Cut:
    path = traced(poses, T_cam_tool)
    if isinstance(widths, Finding):
        return Cut((), (*clip.findings, widths), clip.seconds, poses.world, poses.metric, traced=path)
    widths = with_gaps_bridged(widths, longest_bridge_s)
    cut = cut_untrusted(poses, widths, decoded.frames, decoded.faults.unusable, T_cam_tool, cutting)
    marks = {"highlights": clip.highlights_s, "button": widths.marks_s}.get(cutting.split_at, ())
    return replace(cut, findings=(*clip.findings, *decoded.faults.findings, *cut.findings), marks_s=marks, traced=path)


def cut_view(decoded: Decoded, clip: Clip, cutting: Cutting) -> Cut:
    """For a camera with no gripper, whose IMU does not matter."""
    pieces = unbroken(Streams.of_camera(decoded.times, decoded.frames), ~decoded.faults.unusable)
    findings = tuple(finding for finding in decoded.faults.findings if finding.code != "imu_gap")
    return Cut(pieces, findings, clip.seconds, marks_s=clip.highlights_s if cutting.split_at == "highlights" else ())


def _tool(recording: Recording, settings: Settings) -> np.ndarray:
    """T_cam_tool. A recorder's own mount stands unless the user says where the fingertips are."""
    capture = recording.probe.capture
    if capture and capture.T_cam_tool is not None and not settings.knows_the_tool:
        return capture.T_cam_tool
    return pose(np.eye(3), np.array(settings.gripper.tool_in_camera))


def cut_clips(
    session: Session,
    recordings: list[Recording],
    decoded: dict[str, Job[Decoded]],
    poses: Mapping[str, Job[PoseTrack] | PoseTrack],
    widths: dict[str, WidthTrack | Finding],
) -> dict[str, Cut]:
    """For each clip of a demonstration, by its id."""
    settings = session.settings
    rules = settings.width.longest_bridge_s, settings.episodes
    jobs = {}
    for each in recordings:
        if each.role == Role.EXTRA_VIEW:
            jobs[Job(cut_view, decoded[each.id], each.clip, settings.episodes)] = each
        elif each.role == Role.DEMONSTRATION:
            jobs[
                Job(
                    cut_clip,
                    decoded[each.id],
                    each.clip,
                    poses[each.id],
                    widths[each.id],
                    _tool(each, settings),
                    *rules,
                )
            ] = each
    session.workers.run("Cutting episodes", list(jobs))
    cuts = {}
    for job, each in jobs.items():
        cut = session.workers.outcome(job)
        if isinstance(cut, Finding):
            cut = Cut((), (*each.clip.findings, cut), each.clip.seconds)
        cuts[each.id] = cut.about(each.name)
    return cuts
