"""A robot's kinematics and dynamics, by Pinocchio. Poses are the tool's, in the base's frame."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pinocchio as pin

from umi_tools.core.geometry import norm, transform, unit
from umi_tools.retarget.models.robot import Robot

from .forward import Tree, along_z, blocks, placed

TURN_M = 0.3  # Metres that a radian of the tool's counts as.
_HAND_BODY = 0.45  # The share of a gripper's length that is not fingers.
_FINGER_RADIUS = 0.005
_SHORT_OF_A_STOP_RAD = np.radians(3)  # A body's joints keep so far off, or a servo's overshoot would hit it.


class Arm:
    def __init__(self, robot: Robot, payload_kg: float = 0.0) -> None:
        self.robot = robot
        joints = robot.joints
        hand = robot.gripper
        self.slides = np.array([joint.slides for joint in joints])
        self.units = np.where(self.slides, 1, np.pi / 180)  # Of the file's figures.
        self.home = self.units * [joint.home for joint in joints]
        self.low, self.high = self.units * np.array([joint.range or (-np.inf, np.inf) for joint in joints]).T
        clear = [joint.clear or joint.range or (-np.inf, np.inf) for joint in joints]
        low, high = self.units * np.array(clear).T
        short = _SHORT_OF_A_STOP_RAD * (robot.is_a_body & ~self.slides)
        self.clear_low, self.clear_high = np.maximum(low, self.low + short), np.minimum(high, self.high - short)
        self.speeds = self.units * [joint.speed or np.inf for joint in joints]
        self.accelerations = self.units * [joint.acceleration or np.inf for joint in joints]
        self.torques = np.array([joint.torque or np.inf for joint in joints], float)
        axes = unit(np.array([joint.axis for joint in joints], float))
        placements = np.array([placed(joint.xyz, joint.rpy) for joint in joints])
        self.tree = Tree(range(-1, len(joints) - 1), placements, axes, self.slides)
        self._payload_kg = payload_kg
        self._flange = placed(hand.xyz, hand.rpy)
        self.tip = self._flange @ along_z(hand.length)
        # The flange, the root of the fingers and their tip, on the last link.
        self.hand_points = transform(self._flange, np.outer([0, _HAND_BODY, 1], [0, 0, hand.length]))
        self.has_meshes = any(joint.hulls for joint in joints[robot.shared :])
        # One for each segment of the skeleton.
        self.radii = np.array([joints[0].radius, *(joint.radius for joint in joints), hand.radius, _FINGER_RADIUS])
        self._build_model(payload_kg)

    def _build_model(self, payload_kg: float) -> None:
        self.model = pin.Model()
        parent = 0
        hand = self.robot.gripper
        for joint, axis, placement in zip(self.robot.joints, self.tree.axes, self.tree.placements, strict=True):
            kind = pin.JointModelPrismaticUnaligned if joint.slides else pin.JointModelRevoluteUnaligned
            parent = self.model.addJoint(parent, kind(axis), pin.SE3(placement), joint.name)
            inertia = np.array(joint.inertia, float)[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]]
            body = pin.Inertia(joint.mass, np.array(joint.centre, float), inertia)
            self.model.appendBodyToJoint(parent, body, pin.SE3.Identity())
        for mass, along in ((hand.mass, hand.length / 4), (payload_kg, hand.length)):
            point = pin.Inertia(mass, np.array([0, 0, along], float), np.zeros((3, 3)))
            self.model.appendBodyToJoint(parent, point, pin.SE3(self._flange))
        self._tool = self.model.addFrame(pin.Frame("tool", parent, 0, pin.SE3(self.tip), pin.FrameType.OP_FRAME))
        self._data = self.model.createData()

    def jacobian(self, joints: np.ndarray) -> np.ndarray:
        """Of the tool's velocity and then its spin, in its own axes."""
        return pin.computeFrameJacobian(self.model, self._data, joints, self._tool, pin.LOCAL)

    def torque(self, joints: np.ndarray, speeds: np.ndarray, accelerations: np.ndarray) -> np.ndarray:
        rows = zip(*map(np.ascontiguousarray, (joints, speeds, accelerations)), strict=True)
        torques = (pin.rnea(self.model, self._data, *row) for row in rows)
        return np.fromiter(torques, np.dtype((float, len(self.home))), len(joints))

    def replay(self, joints: np.ndarray) -> np.ndarray:
        return np.concatenate([self.tree.frames(joints[rows])[:, -1] @ self.tip for rows in blocks(joints)])

    @property
    def home_pose(self) -> np.ndarray:
        return self.replay(self.home[None])[0]

    def skeleton(self, joints: np.ndarray) -> np.ndarray:
        """For each row: the base, each joint, the flange, the root of the fingers, and their tip."""
        return np.concatenate([self._skeleton(joints[rows]) for rows in blocks(joints)])

    def _skeleton(self, joints: np.ndarray) -> np.ndarray:
        frames = self.tree.frames(joints)
        hand = (frames[:, -1, :3] @ np.c_[self.hand_points, np.ones(3)].T).mT
        return np.concatenate([np.zeros((len(joints), 1, 3)), frames[:, :, :3, 3], hand], 1)

    @cached_property
    def _left(self) -> "Arm":
        robot = self.robot
        assert robot.left
        joints = [*robot.joints[: robot.shared], *robot.left.joints]
        return Arm(replace(robot, joints=joints, gripper=robot.left.gripper), self._payload_kg)

    def for_tools(self, tools: int) -> list["Arm"]:
        """A body's own two, or else a copy for each."""
        return [self, self._left][:tools] if self.robot.left else [self] * tools

    def moved_together(self, tools: int) -> list[slice]:
        """The tools that each solver has: a body's both, or else one."""
        return [slice(0, tools)] if self.robot.left else [slice(tool, tool + 1) for tool in range(tools)]

    @cached_property
    def reach(self) -> float:
        return float(norm(np.diff(self.skeleton(self.home[None])[0, 1:], axis=0)).sum())

    def dexterity(self, jacobians: np.ndarray) -> np.ndarray:
        """The tool's speed in its worst direction for a unit of joint speed, in reaches. Zero at a singularity."""
        scaled = jacobians * np.repeat([1 / self.reach, 1 / 4], 3)[:, None]
        scaled = scaled if len(self.home) >= 6 else scaled[..., :3, :]
        return np.sqrt(np.linalg.eigvalsh(scaled @ scaled.mT)[..., 0].clip(1e-24))
