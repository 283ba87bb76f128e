"""A robot's grippers or hands, drawn into an episode's images where they would be."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from umi_tools.core.episode import Episode, ImageSource
from umi_tools.core.geometry import base_pose, inverse, norm, transform
from umi_tools.core.streams import FRAME, JOINTS, POSE, WIDTH, Streams, finger_joints_of
from umi_tools.core.vision.framing import camera_poses
from umi_tools.core.vision.images import Image, as_rgb
from umi_tools.core.vision.lens import Lens

from .checks import Stand
from .dexterous.fingers import Fingers
from .dexterous.hands import hand_for, sides_of
from .kinematics.arm import Arm
from .kinematics.forward import along_z
from .models.robot import Hand, Robot
from .path_follower import stands_along

_FINGER_M = 0.007
_FINGERS_SHARE = 0.45  # Of a gripper's length.
_WRIST_M = 0.1  # Of the arm, behind the flange.
_NEAREST_M = 0.08
_BEADS = 14  # Points along a capsule, so that it bends with the lens.
_GREYS = 60, 190  # The fingers', and the body's.
_SHADES = (1.0, 0.55), (0.8, 0.8), (0.45, 1.0)  # Each disc's share of the radius, and of the brightness.
_FINER = 2


@dataclass(frozen=True)
class Capsules:
    ends: np.ndarray  # Rows, capsules, two ends, and x, y and z in the world.
    radii: np.ndarray
    fingers: int  # How many of the first are fingers.


def _gripper(hand: Hand, T_world_tool: np.ndarray, width: np.ndarray) -> Capsules:
    length = max(hand.length, 0.1)
    root = -_FINGERS_SHARE * length
    rail = hand.stroke / 2
    body = [[[-rail, 0, root], [rail, 0, root]], [[0, 0, root - hand.radius], [0, 0, -length - _WRIST_M]]]
    apart = (width.clip(0) / 2 + _FINGER_M)[:, None, None, None] * np.array([[[-1, 0, 0]], [[1, 0, 0]]])
    fingers = apart + np.array([[0, 0, root], [0, 0, 0]])
    ends = np.concatenate([fingers, np.broadcast_to(body, fingers.shape)], 1)
    return Capsules(
        transform(T_world_tool[:, None, None], ends),
        np.array([_FINGER_M, _FINGER_M, hand.radius / 2, hand.radius * 0.8]),
        2,
    )


def _hand(fingers: Fingers, joints: np.ndarray, T_world_flange: np.ndarray, radius: float) -> Capsules:
    bones = fingers.bones(joints)
    wrist = np.broadcast_to([[0, 0, 0], [0, 0, -_WRIST_M]], (len(joints), 1, 2, 3))
    radii = np.r_[np.full(bones.shape[1], fingers.hand.finger_radius), radius * 0.8]
    return Capsules(transform(T_world_flange[:, None, None], np.concatenate([bones, wrist], 1)), radii, bones.shape[1])


def end_effectors(episode: Episode, streams: Streams, robot: Robot) -> list[Capsules]:
    """For each tool. A gripper is where it was filmed, and a hand is where the arm puts it."""
    if not robot.hands:
        return [
            _gripper(robot.gripper, streams[POSE][:, tool], streams[WIDTH][:, tool]) for tool in range(streams.robots)
        ]
    stands = stands_along([Stand(base_pose(base), None) for base in episode.bases], streams)
    T_palm_flange = along_z(-robot.gripper.length)
    found = []
    for tool, (stand, arm) in enumerate(zip(stands, Arm(robot).for_tools(len(stands)), strict=True)):
        flange = stand.T_world_base @ arm.replay(streams[JOINTS][:, tool]) @ T_palm_flange
        fingers = Fingers(hand_for(robot, sides_of(episode)[tool]))
        found.append(_hand(fingers, streams[finger_joints_of(tool)], flange, robot.gripper.radius))
    return found


def _drawn(rgb: np.ndarray, ends: np.ndarray, radii: np.ndarray, greys: np.ndarray, lens: Lens) -> np.ndarray:
    """`ends` are in the camera's frame. The furthest capsule is drawn first."""
    fine = lens.resized((_FINER * lens.size[0], _FINER * lens.size[1]))
    layer = np.zeros((*fine.size[::-1], 2), np.uint8)  # Grey, and cover.
    for index in np.argsort(-norm(ends.mean(1))):
        beads = np.linspace(ends[index, 0], ends[index, 1], _BEADS)
        beads = beads[beads[:, 2] > _NEAREST_M]
        pixels = fine.project(beads).clip(-1e4, 1e4).round().astype(int).tolist()
        widths = 2 * radii[index] * fine.focal[0] / norm(beads)
        for share, light in _SHADES:
            for start, end, width in zip(pixels, pixels[1:], widths, strict=False):
                cv2.line(layer, start, end, (greys[index] * light, 255), max(round(share * width), 1))
    grey, cover = np.moveaxis(cv2.resize(layer, lens.size, interpolation=cv2.INTER_AREA), -1, 0)[..., None]
    return (rgb * (1 - cover / 255) + grey).clip(0, 255).astype(np.uint8)


@dataclass(frozen=True)
class _WithRobot:
    images: ImageSource
    robot: Robot
    episode: Episode = field(compare=False)

    def __call__(self, camera: int, frames: np.ndarray) -> Iterator[Image]:
        streams = self.episode.streams()
        T_world_cam = camera_poses(streams, camera)
        if T_world_cam is None:  # An extra view.
            yield from self.images(camera, frames)
            return
        parts = end_effectors(self.episode, streams, self.robot)
        radii = np.concatenate([part.radii for part in parts])
        greys = np.concatenate([np.where(np.arange(len(part.radii)) < part.fingers, *_GREYS) for part in parts])
        lens = self.episode.provenance.image_lenses[camera]
        for row, image in zip(
            np.searchsorted(streams[FRAME][:, camera], frames), self.images(camera, frames), strict=True
        ):
            ends = transform(inverse(T_world_cam[row]), np.concatenate([part.ends[row] for part in parts]))
            yield _drawn(as_rgb(image), ends, radii, greys, lens)


def draw_robot(episode: Episode, robot: Robot) -> Episode:
    """For footage of bare hands that has just been retargeted."""
    if not (episode.has_rows and episode.images and episode.layout.cameras):
        return episode
    return replace(episode, images=_WithRobot(episode.images, robot, episode), packets=None)
