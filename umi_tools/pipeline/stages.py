"""The stages between watching a clip and exporting it. Each hands one domain's result to the next."""

from dataclasses import replace

import numpy as np

from umi_tools.align.episodes import Cutting, cut_episodes, unbroken
from umi_tools.core import tags
from umi_tools.core.camera import Camera
from umi_tools.core.episode import Demonstration, View, WidthTrack
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.gripper import Gripper, Rail
from umi_tools.core.lens import Lens
from umi_tools.gripper import width
from umi_tools.slam.held_objects import Grasp, grasps
from umi_tools.slam.mapping import Map, build_map
from umi_tools.slam.settings import Slam
from umi_tools.slam.solution import Observations
from umi_tools.slam.survey import Survey, grown_by, survey
from umi_tools.slam.table_tag import TableTag

from .looking import Look
from .watching import Watched


def make_map(watched: Watched, look: Look, camera: Camera, tag: TableTag, settings: Slam) -> Map:
    assert watched.tracks
    return build_map(Observations(watched.tracks, look.clip.imu, camera), tag, settings)


def find_grasps(watched: Watched, gripper: Gripper) -> tuple[Grasp, ...]:
    """By the clip's own rail, since the session's is calibrated only after its poses."""
    if not np.isfinite(watched.corners).all((1, 2, 3)).any():
        return ()
    return grasps(find_widths(watched, watched.lens, gripper, None), np.array(gripper.tool_in_camera))


def find_poses(
    watched: Watched, look: Look, camera: Camera, held: tuple[Grasp, ...], tag: TableTag, settings: Slam, *maps: Map
) -> Survey:
    assert watched.tracks
    return survey(Observations(watched.tracks, look.clip.imu, camera, held), watched.times, maps, tag, settings)


def grow_map(map: Map, watched: Watched, look: Look, camera: Camera, held: tuple[Grasp, ...]) -> Map:
    assert watched.tracks
    return grown_by(map, Observations(watched.tracks, look.clip.imu, camera, held))


def count_closings(watched: Watched) -> int:
    return width.closings(watched.corners, watched.lens)


def _corners(watched: Watched, lens: Lens) -> np.ndarray:
    corners, found = watched.corners.copy(), np.isfinite(watched.corners).all((2, 3))
    corners[found] = tags.refitted(corners[found], watched.lens, lens)
    return corners


def find_rail(watched: Watched, lens: Lens, gripper: Gripper) -> Rail:
    if rail := width.measure_rail(_corners(watched, lens), lens, gripper):
        return rail
    pairs = " or ".join(f"{left} and {right}" for left, right in gripper.tag_pairs)
    message = f"No frame shows both finger tags ({pairs}), so the gripper cannot be measured."
    raise UmiError("tags_hidden", message, "Uncover the tags. If they have other numbers, set gripper.tag_pairs.")


def calibrate_rail(watched: Watched, lens: Lens, gripper: Gripper) -> Rail:
    rail = find_rail(watched, lens, gripper)
    if not count_closings(watched):
        message = "The fingers never open and shut in it, so it cannot calibrate the gripper."
        raise UmiError("no_gripper_calibration", message, "Film the gripper opening and shutting fully five times.")
    return rail


def find_widths(watched: Watched, lens: Lens, gripper: Gripper, rail: Rail | None) -> WidthTrack:
    """With no calibrated rail, the fingers are taken to shut as designed, or as far as this clip shows."""
    corners, findings = _corners(watched, lens), list[Finding]()
    own = width.measure_rail(corners, lens, gripper)
    if rail is None:
        own = own or find_rail(watched, lens, gripper)
        rail = replace(own, closed=min(own.closed, gripper.closed_separation))
    elif own and (knock := width.knocked(own, rail)):
        rail, findings = replace(own, closed=rail.closed), [knock]
    return replace(width.widths(corners, watched.times, lens, rail), findings=tuple(findings))


def cut_clip(
    watched: Watched,
    look: Look,
    surveyed: Survey,
    widths: WidthTrack | Finding,
    gripper: Gripper,
    longest_bridge_s: float,
    cutting: Cutting,
) -> Demonstration:
    if isinstance(widths, Finding):
        raise UmiError.of(widths)
    widths, tool = width.with_gaps_bridged(widths, longest_bridge_s), np.array(gripper.tool_in_camera)
    taken = cut_episodes(surveyed.poses, widths, watched.frames, watched.faults.unusable, tool, cutting)
    marks = {"highlights": look.clip.highlights_s, "button": widths.marks_s}.get(cutting.split_at, ())
    return replace(taken, findings=(*look.clip.findings, *watched.faults.findings, *taken.findings), marks_s=marks)


def cut_view(watched: Watched, look: Look, cutting: Cutting) -> Demonstration:
    """For a camera with no gripper, whose IMU does not matter."""
    episodes = unbroken(View(watched.times, watched.frames), ~watched.faults.unusable)
    findings = tuple(finding for finding in watched.faults.findings if finding.code != "imu_gap")
    marks = look.clip.highlights_s if cutting.split_at == "highlights" else ()
    return Demonstration(tuple(episodes), findings, look.clip.seconds, marks_s=marks)
