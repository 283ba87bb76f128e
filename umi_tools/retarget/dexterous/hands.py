"""Dexterous hands in place of grippers: what their fingers should do, and the wrists' paths that the arms follow."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from umi_tools.core.episode import Episode
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import norm, rotation_from_axes, transform, unit
from umi_tools.core.hand import INDEX_KNUCKLE, KNUCKLES, PAD_M, SIDES, TIPS, WRIST
from umi_tools.core.streams import HAND_JOINTS, POSE, WIDTH, Streams, finger_joints_of
from umi_tools.retarget.body_streams import as_filmed, named, with_robot_poses
from umi_tools.retarget.checks import Breach, Stand
from umi_tools.retarget.collision.capsules import TOUCH_M, into_box
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.kinematics.forward import along_z, placed, placement
from umi_tools.retarget.kinematics.motion import motion
from umi_tools.retarget.models.robot import DexterousHand, Hand, Robot
from umi_tools.retarget.path_follower import Followed, follow, with_lasting_breaches

from .finger_fit import Wanted, fit
from .fingers import Fingers

_PINCHING_M = 0.02, 0.05  # The gap between two pads at which a pinch counts fully, and not at all.
_PINCH_MISSED_M = 0.008
_OVERLAP_M = 0.004


def sides_of(episode: Episode) -> tuple[str, ...]:
    """For each tool."""
    hands = episode.provenance.hands
    return hands.sides if hands and hands.sides else SIDES[: episode.layout.robots]


def hand_for(robot: Robot, side: str) -> DexterousHand:
    for hand in robot.hands:
        if hand.side == side:
            return hand
    raise UmiError("bad_setting", f"A {side} hand is needed.", "Give --hand once more, with its file.", "--hand")


def as_gripper(hand: DexterousHand, replaced: Hand) -> Hand:
    """To the arm it is a palm, which ends at the knuckles."""
    fingers = Fingers(hand)
    thumb, index = fingers.points(fingers.flat[None])[0, :2]
    length = float(fingers.knuckles()[:, 2].mean())
    return replace(replaced, length=max(length, 0), stroke=float(norm(index - thumb)), mass=hand.mass)


def worn_as_by_a_person(hand: DexterousHand, arm: Arm) -> Hand:
    """A gripper is the same after a half turn, and a hand is not. On a body at home, its thumb is up or inwards."""
    knuckles = Fingers(hand).knuckles()
    to_the_thumb = arm.home_pose[:3, :3] @ (knuckles[0] - knuckles[-1])
    own = arm.robot.gripper
    if to_the_thumb @ [0, 1 if hand.side == "right" else -1, 1] >= 0:
        return own
    return replace(own, rpy=placement(placed(own.xyz, own.rpy) @ np.diag([-1, -1, 1, 1]))[1])


def _wanted(fingers: Fingers, tips: np.ndarray, weights: np.ndarray, R_world_flange: np.ndarray) -> Wanted:
    """A pinch keeps the gap between the pads, however thick the robot's are."""
    reaches = tips[:, 1:] - tips[:, :1]
    gaps = np.maximum(norm(reaches) - 2 * PAD_M, 0)
    pinches = np.interp(gaps, _PINCHING_M, [1, 0]) ** 2 * weights[1:]
    reaches = unit(reaches) * (gaps + fingers.pads[0] + fingers.pads[1:])[..., None]
    return Wanted(tips, np.tile(weights, (len(tips), 1)), reaches, pinches, R_world_flange)


def like_a_hand(fingers: Fingers, joints: np.ndarray) -> Wanted:
    """A robot with fewer fingers goes without the last."""
    count = len(fingers.pads)
    knuckles = fingers.knuckles()[:3]
    flat = fingers.points(fingers.flat[None])[0, 1:count][:3]
    own = rotation_from_axes(knuckles[-1] - knuckles[0], (flat - knuckles).mean(0))
    palm = rotation_from_axes(
        joints[:, KNUCKLES[2]] - joints[:, INDEX_KNUCKLE], joints[:, KNUCKLES[:3]].mean(1) - joints[:, WRIST]
    )
    return _wanted(fingers, joints[:, TIPS[:count]], np.ones(count), palm @ own.T)


def like_a_gripper(fingers: Fingers, T_world_tool: np.ndarray, width: np.ndarray) -> Wanted:
    """The thumb and the index finger are its jaws, at any width. The other fingers relax."""
    count = len(fingers.pads)
    side = 1 if fingers.hand.side == "right" else -1
    thumb, index = fingers.points(((fingers.low + fingers.high) / 2)[None])[0, :2]
    own = rotation_from_axes(side * (index - thumb), thumb + index)
    across = side * T_world_tool[:, None, :3, 0] * (width / 2 + PAD_M)[:, None, None]
    tips = T_world_tool[:, None, :3, 3] + across * np.r_[-1, np.ones(count - 1)][:, None]
    wanted = _wanted(fingers, tips, 1.0 * (np.arange(count) < 2), T_world_tool[:, :3, :3] @ own.T)
    return replace(wanted, pinches=wanted.weights[:, 1:])


def _wanted_of(fingers: Fingers, streams: Streams, tool: int) -> Wanted:
    if HAND_JOINTS in streams and np.isfinite(streams[HAND_JOINTS][:, tool]).all():
        return like_a_hand(fingers, streams[HAND_JOINTS][:, tool])
    return like_a_gripper(fingers, streams[POSE][:, tool], streams[WIDTH][:, tool])


def with_fingers(robot: Robot, sides: tuple[str, ...], streams: Streams) -> Streams:
    """With the fingers' joints, and with the palms' poses in place of the tools'."""
    palms = []
    for tool, side in enumerate(sides):
        fingers = Fingers(hand_for(robot, side))
        fitted = fit(fingers, _wanted_of(fingers, streams, tool), streams.fps)
        palms.append(fitted.T_world_flange @ along_z(robot.gripper.length))
        streams = streams.with_streams({finger_joints_of(tool): named(fingers.joints(fitted.postures), fingers.names)})
    return with_robot_poses(streams, np.stack(palms, 1))


def _breaches(fingers: Fingers, streams: Streams, tool: int) -> Iterator[Breach]:
    joints = streams[finger_joints_of(tool)]
    points = fingers.points_at(joints)
    wanted = _wanted_of(fingers, streams, tool)
    missed = np.abs(norm(points[:, 1] - points[:, 0]) - norm(wanted.reaches[:, 0]))
    message = "The gap between the thumb and the index finger is {value:.0f} mm from the one that was filmed."
    is_missed = (wanted.pinches[:, 0] == 1) & (missed > _PINCH_MISSED_M)
    yield Breach("gripper_range", is_missed, 1e3 * missed, message, "Try a hand with more joints.")
    depth = fingers.overlaps(points).max(1)
    message = "One finger goes {value:.0f} mm into another."
    yield Breach("collision", depth > _OVERLAP_M, 1e3 * depth, message, "Try a hand with slimmer fingers.")
    speeds, _ = motion(streams.times, joints, np.ones(len(joints), bool))
    shares = np.abs(speeds) / fingers.speeds
    for name, share in zip(fingers.names, shares.T, strict=True):
        message = "{part} moves at {value:.2f} times its limit."
        yield Breach("joint_speed", share > 1, share, message, "Move the fingers more slowly.", name)


def _in_the_scene(fingers: Fingers, joints: np.ndarray, T_world_flange: np.ndarray, stand: Stand) -> Iterator[Breach]:
    points = transform(T_world_flange[:, None], fingers.points_at(joints))
    depths = {name: into_box(points, *box) for name, box in stand.boxes.items()}
    if stand.table_height is not None:
        depths["the table"] = stand.table_height - points[..., 2]
    for name, each in depths.items():
        depth = each.max(1) + fingers.hand.finger_radius
        remedy = "Hold the hand further from it, or try a smaller hand."
        yield Breach(
            "collision", depth > TOUCH_M, 1e3 * depth, "A finger goes {value:.0f} mm into {part}.", remedy, name
        )


def follow_with_hands(
    arm: Arm, stands: list[Stand], streams: Streams, sides: tuple[str, ...], retime: bool
) -> Followed:
    """For streams that come from `with_fingers`."""
    followed = follow(arm, stands, streams, retime, fit_width=False)
    filmed = as_filmed(followed.streams)
    flanges = followed.streams[POSE] @ along_z(-arm.robot.gripper.length)
    breaches = []
    for tool, (side, stand) in enumerate(zip(sides, stands, strict=True)):
        fingers = Fingers(hand_for(arm.robot, side))
        in_the_scene = _in_the_scene(fingers, filmed[finger_joints_of(tool)], flanges[:, tool], stand)
        breaches.append([*_breaches(fingers, filmed, tool), *in_the_scene])
    return with_lasting_breaches(replace(followed, streams=filmed), breaches)
