"""The stages between watching hands and exporting them."""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.align.episodes import Cutting, tool_sigma, untrusted
from umi_tools.align.working import at_work
from umi_tools.core.blobs import Blobs
from umi_tools.core.camera import Camera
from umi_tools.core.episode import Demonstration, Hands, PoseTrack, Scenery, ToolPath, World
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import inverse, pose, position_sigma, transform
from umi_tools.core.hand import SIDES, HandTrack
from umi_tools.core.images import as_jpeg_xl, as_rgb
from umi_tools.core.spans import runs
from umi_tools.hands import grip
from umi_tools.hands.painting import hand_mask
from umi_tools.hands.placing import place
from umi_tools.hands.sightings import Sightings, by_side
from umi_tools.hands.size import Size, hand_size, size_on_table, sizes_by_touch
from umi_tools.slam.fixed_camera import fixed_poses, is_still
from umi_tools.slam.mapping import Map
from umi_tools.slam.settings import Slam
from umi_tools.slam.solution import Observations
from umi_tools.slam.survey import survey
from umi_tools.slam.table_tag import TableTag, tag_poses

from ..settings import HandSettings
from ..watching import Watched
from .films import Film
from .watching import HandsWatched

_FIXED = " If the camera hardly moves, --set hands.camera=fixed."
_NO_HANDS = Finding("hand_lost", "No hand is seen in it.", "Keep the hands in view and well lit, and take gloves off.")


@dataclass(frozen=True)
class Head:
    """The camera's motion."""

    poses: PoseTrack
    camera: Camera
    scenery: Scenery
    source: str


def given_head(film: Film, times: np.ndarray, T_world_cam: np.ndarray, source: str) -> Head:
    no = np.zeros(len(times), bool)
    poses = PoseTrack(times, T_world_cam, np.zeros((len(times), 6, 6)), no, no, World.OWN)
    return Head(poses, film.camera, Scenery.none(), source)


def find_head(
    watched: HandsWatched, film: Film, camera: Camera, tag: TableTag, slam: Slam, settings: HandSettings, *maps: Map
) -> Head:
    assert watched.tracks
    if settings.camera == "fixed" or (settings.camera == "auto" and is_still(watched.tracks)):
        poses = fixed_poses(watched.tracks, film.clip.imu, camera, tag, settings.camera_pitch, watched.times)
        return Head(poses, camera, Scenery.none(), "fixed")
    try:
        found = survey(Observations(watched.tracks, film.clip.imu, camera), watched.times, maps, tag, slam)
    except UmiError as error:
        raise UmiError.of(replace(error.finding, remedy=error.finding.remedy + _FIXED)) from error
    if not found.poses.metric:  # Hands are placed in metres, so episodes.unscaled cannot keep it.
        message = f"It has no IMU and does not show table tag {tag.number} while moving, so nothing gives it a scale."
        remedy = f"Use the camera's original file, which holds its IMU, or film the tag too.{_FIXED}"
        raise UmiError("no_scale", message, remedy)
    return Head(found.poses, found.camera.resized(film.clip.size), found.scenery, "slam")


def _sightings(watched: HandsWatched, camera: Camera) -> Sightings:
    """By the best lens that is known now."""
    return replace(watched.hands, rays=camera.lens.rays(watched.lens.project(watched.hands.rays)))


def place_hands(watched: HandsWatched, head: Head, size: Size, settings: HandSettings) -> list[HandTrack]:
    """The right and the left."""
    poses = head.poses
    if len(poses.times) != len(watched.times):
        raise UmiError("unreadable", "Its poses and its images differ in number.", "Export it again.")
    T = np.where((poses.lost | watched.faults.unusable)[:, None, None], np.nan, poses.T_world_cam)
    sides = by_side(_sightings(watched, head.camera), worn=head.source != "fixed")
    return [place(seen, head.camera.lens, poses.times, T, size, settings.longest_bridge_s) for seen in sides]


def touching_sizes(watched: HandsWatched, head: Head, settings: HandSettings) -> list[float]:
    size, poses = hand_size(settings.palm_length, [], []), head.poses
    hands = place_hands(watched, head, size, settings) if len(head.scenery) else []
    return [each for hand in hands for each in sizes_by_touch(hand, size, poses.times, poses.T_world_cam, head.scenery)]


def sizes_on_tag(watched: HandsWatched, camera: Camera, tag: TableTag) -> list[float]:
    assert watched.tracks
    times, T_cam_tag = tag_poses(watched.tracks, camera.lens.resized(watched.tracks.size), tag)
    seen = _sightings(watched, camera)
    seen = seen.rows(np.isin(watched.times[seen.row], times) & (seen.presence > 0.9))
    if len(seen) < 3:
        message = f"It does not show a hand and the whole of table tag {tag.number} together."
        raise UmiError("no_hand_size", message, "Film the hand lying flat beside the tag, palm down, for two seconds.")
    return size_on_table(seen.rays, T_cam_tag[np.searchsorted(times, watched.times[seen.row])]).tolist()


def device_hands(capture_joints: np.ndarray, head: Head) -> list[HandTrack]:
    """The devices state no error."""
    T_cam_world, unknown = inverse(head.poses.T_world_cam)[:, None], HandTrack.unseen(len(head.poses.times))
    return [replace(unknown, joints=transform(T_cam_world, joints)) for joints in capture_joints]


def hand_paths(hands: list[HandTrack], head: Head) -> list[ToolPath]:
    poses, paths = head.poses, []
    for side, hand in zip(SIDES, hands, strict=True):
        joints = transform(poses.T_world_cam[:, None], hand.joints)
        T, frames = grip.tool_poses(joints, poses.times, side == "left"), np.arange(len(joints))
        sigma, bridged = np.hypot(hand.sigma, tool_sigma(poses, T)), hand.bridged | poses.bridged
        paths.append(
            ToolPath(poses.times, frames, T, grip.width_of(joints), sigma, bridged, hand.bridged, hand_joints=joints)
        )
    return paths


def fingerless_paths(times: np.ndarray, T_world_tools: np.ndarray) -> list[ToolPath]:
    rows = np.arange(len(times))
    return [ToolPath(times, rows, T, 0.0 * rows, np.nan * rows, rows < 0, rows >= 0) for T in T_world_tools]


def tool_on_camera(head: Head, tool_in_camera: tuple[float, float, float]) -> list[ToolPath]:
    T = head.poses.T_world_cam @ pose(np.eye(3), np.array(tool_in_camera))
    return fingerless_paths(head.poses.times, np.array([T, np.nan * T]))


def cut_hands(
    paths: list[ToolPath], head: Head, watched: Watched | None, notes: Hands, idle_s: float, cutting: Cutting
) -> Demonstration:
    poses = head.poses
    lost, findings = untrusted(poses, position_sigma(poses.covariance), cutting)
    used = {side: paths[SIDES.index(side)] for side in notes.sides}
    if watched:
        used = {side: replace(path, frames=watched.frames) for side, path in used.items()}
        lost, findings = lost | watched.faults.unusable, [*watched.faults.findings, *findings]
    if not lost.all() and all(np.isnan(path.T_world_tool).all() for path in paths):
        raise UmiError.of(_NO_HANDS)
    episodes, cuts = at_work(used, ~lost, idle_s)
    for tool in (tool for episode in episodes for tool in episode.tools):
        if tool.hand_joints is not None and tool.grasping is not None:
            cuts += grip.unlike_a_gripper(tool.hand_joints, tool.T_world_tool, tool.times, runs(tool.grasping))
    findings = [*poses.findings, *findings, *cuts]
    return Demonstration(tuple(episodes), tuple(findings), float(np.ptp(poses.times)), poses.world, hands=notes)


def with_hands_masked(watched: HandsWatched, hands: list[HandTrack], head: Head) -> Watched:
    images = Blobs()
    for row, rgb in enumerate(map(as_rgb, watched.images)):
        rays = [hand.joints[row] for hand in hands if np.isfinite(hand.joints[row]).all()]
        rgb[
            hand_mask(
                [*rays, *watched.hands.rays[watched.hands.row == row]], head.camera.lens.resized(rgb.shape[1::-1])
            )
            > 0
        ] = 0
        images.append(as_jpeg_xl(rgb))
    return replace(watched, images=images, tracks=None)
