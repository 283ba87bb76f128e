"""The cached stages for bare hands. Each takes one section of a recording."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import binary_erosion

from umi_tools.align.cutting import Cut, find_untrusted, tool_sigma
from umi_tools.config import Cutting, HandSettings, TableTag
from umi_tools.core.blobs import Blobs
from umi_tools.core.episode import HandsUsed
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import inverse, pose, position_sigma, transform
from umi_tools.core.hand import SIDES, HandTrack
from umi_tools.core.maths.spans import nearest, runs
from umi_tools.core.streams import (
    FRAME,
    GRASPING,
    HAND_JOINTS,
    POSE,
    POSE_BRIDGED,
    SIGMA,
    VISIBLE,
    WIDTH,
    WIDTH_BRIDGED,
    Streams,
    camera_pose_of,
)
from umi_tools.core.tracks import Scenery
from umi_tools.core.vision import tags
from umi_tools.core.vision.camera import Camera
from umi_tools.core.vision.framing import camera_pose_stream
from umi_tools.core.vision.images import as_jpeg_xl, as_rgb
from umi_tools.core.vision.lens import Lens
from umi_tools.ingest.capture import Capture
from umi_tools.ingest.capture_probe import depth_streams
from umi_tools.ingest.decoding import Decoded
from umi_tools.ingest.recordings import Recording
from umi_tools.runtime.worker import report_share
from umi_tools.slam.mapping.table_tag import tag_poses
from umi_tools.slam.trajectory import Trajectory

from . import grip
from .activity import cut_to_work
from .carrying import find_moves
from .decoding import DecodedHands, Kept
from .detection.sightings import Sightings
from .fitting.hand_depth import Fixes, by_depth, by_tag, by_touch
from .fitting.joints import place
from .fitting.sides import sort_by_side
from .fitting.size import Size, correct_for_reach, hand_size, size_on_table
from .grasps import find_grasps
from .head.trajectory import in_metres
from .images.inpainting import Filler
from .images.segmentation import person_masks

_DEPTH_MAPS_AT_A_TIME = 200
_METRES = {"m": 1.0, "mm": 0.001}
_NO_HANDS = Finding(
    "hand_lost",
    "No hand of the camera's wearer is seen in it.",
    "Keep the hands in view and well lit, and take gloves off. To film someone else's, put the camera on a stand.",
)


@dataclass(frozen=True)
class Hands:
    """The right and the left, and the camera that they were seen from."""

    tracks: list[HandTrack]
    head: Trajectory


def _sightings(decoded: DecodedHands, head: Trajectory) -> tuple[Sightings, Sightings]:
    """Of the right hand and the left, by the best lens that is known."""
    seen = decoded.hands.through(decoded.lens, head.camera.lens)
    if decoded.sides_are_known:
        return seen.rows(seen.rightness > 0.5), seen.rows(seen.rightness < 0.5)
    return sort_by_side(seen, decoded.times, worn=head.source != "fixed")


def _viewpoints(decoded: DecodedHands, head: Trajectory) -> np.ndarray:
    """T_world_cam to place hands from. Where the camera is lost they are placed before it, apart from the rest."""
    breaks = head.poses.lost & ~binary_erosion(head.poses.lost, border_value=1)
    return np.where((breaks | decoded.faults.unusable)[:, None, None], np.nan, head.poses.T_world_cam)


def place_hands(
    decoded: DecodedHands, head: Trajectory, size: Size, settings: HandSettings, fixes: list[Fixes]
) -> Hands:
    head = in_metres(head, size.drawn_m)
    T = _viewpoints(decoded, head)
    # The correction is for our own networks' readings, from a camera that is worn.
    needs_correction = head.source != "fixed" and not decoded.sides_are_known
    tracks = []
    for seen, own_fixes in zip(_sightings(decoded, head), fixes, strict=True):
        own_size = correct_for_reach(size, seen) if needs_correction else size
        tracks.append(place(seen, head.poses.times, T, own_size, settings.longest_bridge_s, own_fixes))
    return Hands(tracks, head)


def _by_depth(hand: HandTrack, drawn_m: float, recording: Recording, frames: np.ndarray, lens: Lens) -> Iterator[Fixes]:
    device, capture = recording.probe.device, recording.probe.capture
    if not (device and capture and capture.has_depth):
        return
    known = np.flatnonzero(hand.known)
    for start in range(0, len(known), _DEPTH_MAPS_AT_A_TIME):
        rows = known[start : start + _DEPTH_MAPS_AT_A_TIME]
        depth = depth_streams(device, recording.file, capture, frames[rows])["depth"]
        yield by_depth(hand, drawn_m, rows, depth.values[..., 0] * _METRES[depth.unit], lens)


def range_hands(decoded: DecodedHands, recording: Recording, head: Trajectory, settings: HandSettings) -> list[Fixes]:
    """Measures how far away the right hand and the left really are, wherever something shows that."""
    tagged = decoded.wrist_tags
    scenery = Scenery.none() if head.in_palms else head.scenery  # What the hands have scaled cannot scale them.
    if not (len(scenery) or len(tagged) or recording.probe.capture):
        return [Fixes.none()] * 2
    size = hand_size(settings.palm_length, [], Fixes.none())
    head = in_metres(head, size.drawn_m)
    poses = head.poses
    located = [tags.locate(corners, head.camera.lens, settings.wrist_tag_size) for corners in tagged.corners]
    T = _viewpoints(decoded, head)
    fixes = []
    for seen in _sightings(decoded, head):
        hand = place(seen, poses.times, T, size, settings.longest_bridge_s)
        posed = replace(hand, joints=np.where(poses.lost[:, None, None], np.nan, hand.joints))
        touches = by_touch(posed, size.drawn_m, poses.times, poses.T_world_cam, scenery)
        worn = by_tag(hand, size.drawn_m, tagged.row, np.reshape(located, (-1, 4, 4)))
        fixes.append(
            Fixes.joined([touches, worn, *_by_depth(hand, size.drawn_m, recording, decoded.frames, head.camera.lens)])
        )
    return fixes


def sizes_on_tag(decoded: DecodedHands, camera: Camera, tag: TableTag) -> list[float]:
    assert decoded.tracks
    times, T_cam_tag = tag_poses(decoded.tracks, camera.lens.resized(decoded.tracks.size), tag)
    seen = decoded.hands.through(decoded.lens, camera.lens)
    seen = seen.rows(np.isin(decoded.times[seen.row], times) & (seen.presence > 0.9))
    if len(seen) < 3:
        message = f"It does not show a hand and the whole of table tag {tag.number} together."
        raise UmiError("no_hand_size", message, "Film the hand lying flat beside the tag, palm down, for two seconds.")
    return size_on_table(seen, T_cam_tag[np.searchsorted(times, decoded.times[seen.row])]).tolist()


def device_hands(capture: Capture, head: Trajectory) -> Hands:
    """The hands that a headset tracked. It states no error."""
    assert capture.joints is not None
    both = capture.joints[:, nearest(capture.times, head.poses.times)]
    T_cam_world = inverse(head.poses.T_world_cam)[:, None]
    unknown = HandTrack.unseen(len(head.poses.times))
    return Hands([replace(unknown, joints=transform(T_cam_world, joints)) for joints in both], head)


@dataclass(frozen=True)
class Paths:
    """The right tool and the left, with a row for every frame."""

    tools: list[Streams]
    head: Trajectory


def hand_paths(hands: Hands, decoded: DecodedHands | None, fps: float, version: str) -> Paths:
    """`version` is that of our networks, and is only for the cache's key."""
    poses = hands.head.poses
    paths = []
    for side, hand in zip(SIDES, hands.tracks, strict=True):
        joints = transform(poses.T_world_cam[:, None], np.where(hand.misread[:, None, None], np.nan, hand.joints))
        T = grip.tool_poses(joints, poses.times, side == "left")
        lens = hands.head.camera.lens
        moves = find_moves(joints, poses.times, poses.T_world_cam, decoded.glimpses, lens) if decoded else None
        values = {
            POSE: T,
            WIDTH: grip.width_of(joints),
            SIGMA: np.hypot(hand.sigma, np.nan_to_num(tool_sigma(poses, T))),
            POSE_BRIDGED: hand.bridged | poses.bridged,
            WIDTH_BRIDGED: hand.bridged,
            HAND_JOINTS: joints,
            GRASPING: find_grasps(joints, fps, hand.holding, moves),
            VISIBLE: np.isfinite(T).all((1, 2)),
        }
        paths.append(Streams.of_tool(poses.times, None, values))
    return Paths(paths, hands.head)


def _fingerless_paths(head: Trajectory, T_world_tools: np.ndarray) -> Paths:
    times = head.poses.times
    unmeasured = {WIDTH: np.zeros(len(times)), WIDTH_BRIDGED: np.ones(len(times), bool)}
    values = ({POSE: T, VISIBLE: np.isfinite(T).all((1, 2))} | unmeasured for T in T_world_tools)
    return Paths([Streams.of_tool(times, None, each) for each in values], head)


def palm_paths(capture: Capture, head: Trajectory) -> Paths:
    """For a device that tracks palms and no fingers."""
    assert capture.tools is not None
    return _fingerless_paths(head, capture.tools[:, nearest(capture.times, head.poses.times)])


def tool_on_camera(head: Trajectory, tool_in_camera: tuple[float, float, float]) -> Paths:
    if head.in_palms:
        remedy = "Use a recorder that knows its poses, or a file that holds its IMU, or film the table tag too."
        raise UmiError("no_scale", "With no hands to measure by, nothing gives its motion a scale.", remedy)
    T = head.poses.T_world_cam @ pose(np.eye(3), np.array(tool_in_camera))
    return _fingerless_paths(head, np.array([T, np.nan * T]))


def _unlike_a_gripper(piece: Streams) -> Iterator[Finding]:
    for hand in range(piece.robots if HAND_JOINTS in piece else 0):
        joints, poses, grasping, visible = (piece[name][:, hand] for name in (HAND_JOINTS, POSE, GRASPING, VISIBLE))
        yield from grip.unlike_a_gripper(joints, poses, piece.times, runs(grasping & visible))


def cut_hands(
    paths: Paths, decoded: Decoded | None, used: HandsUsed, fps: float, idle_s: float, cutting: Cutting
) -> Cut:
    poses = paths.head.poses
    lost, findings = find_untrusted(poses, position_sigma(poses.covariance), cutting)
    hands = Streams.side_by_side([paths.tools[SIDES.index(side)] for side in used.sides])
    if decoded:
        hands = hands.with_values({FRAME: decoded.frames[:, None]})
        hands = hands.with_streams({camera_pose_of(0): camera_pose_stream(poses.T_world_cam)})
        lost = lost | decoded.faults.unusable
        findings = [*(each for each in decoded.faults.findings if each.code != "dropped_frames"), *findings]
    pieces, cuts = cut_to_work(hands, used.sides, poses.T_world_cam, ~lost, fps, idle_s)
    if not lost.all() and not any(path[VISIBLE].any() for path in paths.tools):
        cuts = [replace(_NO_HANDS, start_s=float(poses.times[0]), end_s=float(poses.times[-1]))]
    unlike = [finding for piece in pieces for finding in _unlike_a_gripper(piece)]
    used = replace(used, camera=paths.head.source)
    return Cut(
        pieces, (*poses.findings, *findings, *cuts, *unlike), float(np.ptp(poses.times)), poses.world, hands=used
    )


def hide_person(decoded: DecodedHands, hands: Hands, paths: Paths, kept: Kept, filled: bool) -> Decoded:
    """Blacked out, unless what is behind is `filled` in."""
    head = hands.head
    lens = kept.lens_of(head.camera.lens).resized(kept.size)
    both = zip(hands.tracks, paths.tools, strict=True)
    tracks = [replace(hand, holding=np.maximum(hand.holding, tool[GRASPING][:, 0])) for hand, tool in both]
    masks = person_masks(decoded.images, tracks, decoded.hands.through(decoded.lens, head.camera.lens), lens)
    images = Blobs()
    filler = Filler(decoded.images, masks, hands.tracks, head.poses, lens) if filled else None
    for row, rgb in enumerate(map(as_rgb, decoded.images)):
        images.append(as_jpeg_xl(filler.filled(row) if filler else rgb * ~masks[row][..., None]))
        report_share(0.8 + 0.2 * row / len(decoded.times))
    return replace(decoded, images=images, tracks=None)
