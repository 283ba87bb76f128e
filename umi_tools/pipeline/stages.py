"""The stages between watching a clip and exporting it. Each hands one domain's result to the next."""

from dataclasses import replace

import numpy as np

from umi_tools.align.episodes import Cutting, cut_episodes
from umi_tools.core import tags
from umi_tools.core.camera import Camera
from umi_tools.core.episode import Demonstration, Episode, PoseTrack, WidthTrack
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.gripper import Gripper, Rail
from umi_tools.core.lens import Lens
from umi_tools.gripper import width
from umi_tools.retarget.arm import Arm, Robot
from umi_tools.retarget.following import retarget
from umi_tools.retarget.placement import place_base
from umi_tools.slam.mapping import Map, build_map
from umi_tools.slam.odometry import odometry
from umi_tools.slam.poses import camera_poses
from umi_tools.slam.table_tag import TableTag

from .looking import Look
from .watching import Watched


def make_map(watched: Watched, look: Look, camera: Camera, tag: TableTag) -> Map:
    assert watched.tracks
    return build_map(odometry(watched.tracks, look.clip.imu, camera), tag)


def find_poses(
    watched: Watched, look: Look, camera: Camera, map: Map | None, tag: TableTag
) -> tuple[PoseTrack, Camera]:
    assert watched.tracks
    return camera_poses(odometry(watched.tracks, look.clip.imu, camera), map, tag, watched.times)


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


def find_widths(
    watched: Watched, lens: Lens, gripper: Gripper, rail: Rail | None, longest_bridge_s: float
) -> WidthTrack:
    """With no calibrated rail, the fingers are taken to shut as designed, or as far as this clip shows."""
    corners, findings = _corners(watched, lens), list[Finding]()
    own = width.measure_rail(corners, lens, gripper)
    if rail is None:
        own = own or find_rail(watched, lens, gripper)
        rail = replace(own, closed=min(own.closed, gripper.closed_separation))
    elif own and (knock := width.knocked(own, rail)):
        rail, findings = replace(own, closed=rail.closed), [knock]
    track = width.widths(corners, watched.times, lens, rail, longest_bridge_s)
    return replace(track, findings=(*findings, *track.findings))


def join(
    watched: Watched,
    look: Look,
    poses: tuple[PoseTrack, Camera],
    widths: WidthTrack,
    gripper: Gripper,
    cutting: Cutting,
) -> Demonstration:
    taken = cut_episodes(poses[0], widths, watched.faults.unusable, np.array(gripper.tool_in_camera), cutting)
    episodes = tuple(replace(episode, frames=watched.frames[episode.frames]) for episode in taken.episodes)
    return replace(taken, episodes=episodes, findings=(*look.clip.findings, *watched.faults.findings, *taken.findings))


def stand_arm(robot: Robot, height: float | None, *demonstrations: Demonstration) -> np.ndarray:
    episodes: list[Episode] = [episode for taken in demonstrations for episode in taken.episodes]
    return place_base(Arm(robot), episodes, height)


def follow(taken: Demonstration, robot: Robot, T_world_base: np.ndarray) -> Demonstration:
    arm = Arm(robot)
    followed = [retarget(arm, T_world_base, episode) for episode in taken.episodes]
    findings = (finding for _, findings in followed for finding in findings)
    episodes = tuple(episode for episode, _ in followed)
    return replace(taken, episodes=episodes, findings=(*taken.findings, *findings), T_world_base=T_world_base)
