"""The cached stages for bare hands."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.align.cutting import Cut, tool_sigma, untrusted
from umi_tools.config import Cutting, HandSettings, Slam, TableTag
from umi_tools.core import tags
from umi_tools.core.blobs import Blobs
from umi_tools.core.camera import Camera
from umi_tools.core.episode import HandsUsed
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.framing import camera_pose_stream
from umi_tools.core.geometry import inverse, pose, position_sigma, transform
from umi_tools.core.hand import SIDES, HandTrack
from umi_tools.core.images import as_jpeg_xl, as_rgb
from umi_tools.core.spans import runs
from umi_tools.core.streams import (
    FRAME,
    GRASPING,
    HAND_JOINTS,
    POSE,
    POSE_BRIDGED,
    SIGMA,
    WIDTH,
    WIDTH_BRIDGED,
    Streams,
    camera_pose_of,
)
from umi_tools.core.tracks import PoseTrack, Scenery, World
from umi_tools.hands import grip
from umi_tools.hands.filling import Filler
from umi_tools.hands.placing import place
from umi_tools.hands.ranging import Fixes, by_depth, by_tag, by_touch
from umi_tools.hands.segmentation import person_masks
from umi_tools.hands.sightings import Sightings, by_side
from umi_tools.hands.size import Size, hand_size, size_on_table
from umi_tools.hands.swaps import without_swaps
from umi_tools.ingest.captures import depth_streams
from umi_tools.ingest.decoding import Decoded
from umi_tools.runtime.worker import report_share
from umi_tools.slam.fixed_camera import fixed_poses, is_still
from umi_tools.slam.mapping import Map
from umi_tools.slam.stages import find_poses
from umi_tools.slam.table_tag import tag_poses

from .activity import at_work
from .decoding import DecodedHands
from .films import Film

_DEPTH_MAPS_AT_A_TIME = 200
_METRES = {"m": 1.0, "mm": 0.001}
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
    decoded: DecodedHands, film: Film, camera: Camera, tag: TableTag, slam: Slam, settings: HandSettings, *maps: Map
) -> Head:
    assert decoded.tracks
    if settings.camera == "fixed" or (settings.camera == "auto" and is_still(decoded.tracks)):
        poses = fixed_poses(decoded.tracks, film.clip.imu, camera, tag, settings.camera_pitch, decoded.times)
        return Head(poses, camera, Scenery.none(), "fixed")
    try:
        found = find_poses(decoded, film.clip, camera, (), slam, tag, *maps)
    except UmiError as error:
        raise UmiError.of(replace(error.finding, remedy=error.finding.remedy + _FIXED)) from error
    if not found.poses.metric:  # Hands are placed in metres, so episodes.unscaled cannot keep it.
        message = f"It has no IMU and does not show table tag {tag.number} while moving, so nothing gives it a scale."
        remedy = f"Use the camera's original file, which holds its IMU, or film the tag too.{_FIXED}"
        raise UmiError("no_scale", message, remedy)
    return Head(found.poses, found.camera.resized(film.clip.size), found.scenery, "slam")


def _sightings(decoded: DecodedHands, camera: Camera) -> Sightings:
    """By the best lens that is known now."""
    return replace(decoded.hands, rays=camera.lens.rays(decoded.lens.project(decoded.hands.rays)))


def place_hands(
    decoded: DecodedHands, head: Head, size: Size, settings: HandSettings, fixes: list[Fixes] | None = None
) -> list[HandTrack]:
    """The right and the left."""
    poses = head.poses
    if len(poses.times) != len(decoded.times):
        raise UmiError("unreadable", "Its poses and its images differ in number.", "Export it again.")
    T = np.where((poses.lost | decoded.faults.unusable)[:, None, None], np.nan, poses.T_world_cam)
    seen = _sightings(decoded, head.camera)
    if decoded.sides_are_known:
        sides = seen.rows(seen.rightness > 0.5), seen.rows(seen.rightness < 0.5)
    else:
        right, left = by_side(seen, worn=head.source != "fixed")
        sides = without_swaps(right, poses.times, left=False), without_swaps(left, poses.times, left=True)
    both = zip(sides, fixes or [Fixes.none()] * 2, strict=True)
    return [place(own, head.camera.lens, poses.times, T, size, settings.longest_bridge_s, at) for own, at in both]


def _by_depth(hand: HandTrack, drawn_m: float, film: Film, frames: np.ndarray) -> Iterator[Fixes]:
    if not (film.device and film.capture and film.capture.has_depth):
        return
    known = np.flatnonzero(hand.known)
    for start in range(0, len(known), _DEPTH_MAPS_AT_A_TIME):
        rows = known[start : start + _DEPTH_MAPS_AT_A_TIME]
        depth = depth_streams(film.device, film.source, film.capture, frames[rows])["depth"]
        yield by_depth(hand, drawn_m, rows, depth.values[..., 0] * _METRES[depth.unit], film.camera.lens)


def range_hands(decoded: DecodedHands, film: Film, head: Head, settings: HandSettings) -> list[Fixes]:
    """For the right and the left: whatever says how far away it really is."""
    tagged = decoded.wrist_tags
    if not (len(head.scenery) or len(tagged) or (film.capture and film.capture.has_depth)):
        return [Fixes.none()] * 2
    size = hand_size(settings.palm_length, [], Fixes.none())
    poses = head.poses
    located = [tags.locate(corners, head.camera.lens, settings.wrist_tag_size) for corners in tagged.corners]
    fixes = []
    for hand in place_hands(decoded, head, size, settings):
        touches = by_touch(hand, size.drawn_m, poses.times, poses.T_world_cam, head.scenery)
        worn = by_tag(hand, size.drawn_m, tagged.row, np.reshape(located, (-1, 4, 4)))
        fixes.append(Fixes.joined([touches, worn, *_by_depth(hand, size.drawn_m, film, decoded.frames)]))
    return fixes


def sizes_on_tag(decoded: DecodedHands, camera: Camera, tag: TableTag) -> list[float]:
    assert decoded.tracks
    times, T_cam_tag = tag_poses(decoded.tracks, camera.lens.resized(decoded.tracks.size), tag)
    seen = _sightings(decoded, camera)
    seen = seen.rows(np.isin(decoded.times[seen.row], times) & (seen.presence > 0.9))
    if len(seen) < 3:
        message = f"It does not show a hand and the whole of table tag {tag.number} together."
        raise UmiError("no_hand_size", message, "Film the hand lying flat beside the tag, palm down, for two seconds.")
    return size_on_table(seen.rays, T_cam_tag[np.searchsorted(times, decoded.times[seen.row])]).tolist()


def device_hands(capture_joints: np.ndarray, head: Head) -> list[HandTrack]:
    """The devices state no error."""
    T_cam_world = inverse(head.poses.T_world_cam)[:, None]
    unknown = HandTrack.unseen(len(head.poses.times))
    return [replace(unknown, joints=transform(T_cam_world, joints)) for joints in capture_joints]


def hand_paths(hands: list[HandTrack], head: Head) -> list[Streams]:
    """The right and the left, with a row for every frame."""
    poses = head.poses
    paths = []
    for side, hand in zip(SIDES, hands, strict=True):
        joints = transform(poses.T_world_cam[:, None], np.where(hand.misread[:, None, None], np.nan, hand.joints))
        T = grip.tool_poses(joints, poses.times, side == "left")
        values = {
            POSE: T,
            WIDTH: grip.width_of(joints),
            SIGMA: np.hypot(hand.sigma, tool_sigma(poses, T)),
            POSE_BRIDGED: hand.bridged | poses.bridged,
            WIDTH_BRIDGED: hand.bridged,
            HAND_JOINTS: joints,
        }
        paths.append(Streams.of_tool(poses.times, None, values))
    return paths


def fingerless_paths(times: np.ndarray, T_world_tools: np.ndarray) -> list[Streams]:
    unmeasured = {WIDTH: np.zeros(len(times)), WIDTH_BRIDGED: np.ones(len(times), bool)}
    return [Streams.of_tool(times, None, {POSE: T} | unmeasured) for T in T_world_tools]


def tool_on_camera(head: Head, tool_in_camera: tuple[float, float, float]) -> list[Streams]:
    T = head.poses.T_world_cam @ pose(np.eye(3), np.array(tool_in_camera))
    return fingerless_paths(head.poses.times, np.array([T, np.nan * T]))


def _unlike_a_gripper(piece: Streams) -> Iterator[Finding]:
    for hand in range(piece.robots if HAND_JOINTS in piece else 0):
        joints, poses, grasping = (piece[name][:, hand] for name in (HAND_JOINTS, POSE, GRASPING))
        yield from grip.unlike_a_gripper(joints, poses, piece.times, runs(grasping))


def cut_hands(
    paths: list[Streams], head: Head, decoded: Decoded | None, used: HandsUsed, idle_s: float, cutting: Cutting
) -> Cut:
    poses = head.poses
    lost, findings = untrusted(poses, position_sigma(poses.covariance), cutting)
    hands = Streams.side_by_side([paths[SIDES.index(side)] for side in used.sides])
    if decoded:
        hands = hands.with_values({FRAME: decoded.frames[:, None]})
        hands = hands.with_streams({camera_pose_of(0): camera_pose_stream(poses.T_world_cam)})
        lost = lost | decoded.faults.unusable
        findings = [*decoded.faults.findings, *findings]
    if not lost.all() and all(np.isnan(path[POSE]).all() for path in paths):
        raise UmiError.of(_NO_HANDS)
    pieces, cuts = at_work(hands, used.sides, ~lost, idle_s)
    unlike = [finding for piece in pieces for finding in _unlike_a_gripper(piece)]
    return Cut(
        pieces, (*poses.findings, *findings, *cuts, *unlike), float(np.ptp(poses.times)), poses.world, hands=used
    )


def with_person_hidden(decoded: DecodedHands, hands: list[HandTrack], head: Head, filled: bool) -> Decoded:
    """Blacked out, unless what is behind is `filled` in."""
    lens = head.camera.lens.resized(as_rgb(decoded.images[0]).shape[1::-1])
    masks = person_masks(decoded.images, hands, _sightings(decoded, head.camera), lens)
    images = Blobs()
    filler = Filler(decoded.images, masks, hands, head.poses, lens) if filled else None
    for row, rgb in enumerate(map(as_rgb, decoded.images)):
        images.append(as_jpeg_xl(filler.filled(row) if filler else rgb * ~masks[row][..., None]))
        report_share(0.8 + 0.2 * row / len(decoded.times))
    return replace(decoded, images=images, tracks=None)
