"""A robot's kinematics and dynamics, by Pinocchio. Poses are the tool's, in the base's frame."""

from functools import cached_property

import numpy as np
import pinocchio as pin

from umi_tools.core.geometry import exp, norm, pose, transform, unit

from .robot import Robot, Vector

TURN_M = 0.3  # Metres that a radian of the tool's counts as.
_HAND_BODY = 0.45  # The share of a gripper's length that is not fingers.
_FINGER_RADIUS = 0.005


def _placed(xyz: Vector, rpy: Vector) -> np.ndarray:
    return pose(pin.rpy.rpyToMatrix(np.radians(rpy)), np.array(xyz, float))


class Arm:
    def __init__(self, robot: Robot, payload_kg: float = 0.0) -> None:
        self.robot = robot
        joints = robot.joints
        hand = robot.gripper
        self.slides = np.array([joint.slides for joint in joints])
        self.units = np.where(self.slides, 1, np.pi / 180)  # Of the file's figures.
        self.home = self.units * [joint.home for joint in joints]
        self.low, self.high = self.units * np.array([joint.range or (-np.inf, np.inf) for joint in joints]).T
        self.speeds = self.units * [joint.speed or np.inf for joint in joints]
        self.accelerations = self.units * [joint.acceleration or np.inf for joint in joints]
        self.torques = np.array([joint.torque or np.inf for joint in joints], float)
        self._axes = unit(np.array([joint.axis for joint in joints], float))
        self._placements = [_placed(joint.xyz, joint.rpy) for joint in joints]
        self._flange = _placed(hand.xyz, hand.rpy)
        self._tip = self._flange @ pose(np.eye(3), np.array([0, 0, hand.length]))
        # One for each segment of the skeleton.
        self.radii = np.array([joints[0].radius, *(joint.radius for joint in joints), hand.radius, _FINGER_RADIUS])
        self._build_model(payload_kg)

    def _build_model(self, payload_kg: float) -> None:
        self.model = pin.Model()
        parent = 0
        hand = self.robot.gripper
        for joint, axis, placement in zip(self.robot.joints, self._axes, self._placements, strict=True):
            kind = pin.JointModelPrismaticUnaligned if joint.slides else pin.JointModelRevoluteUnaligned
            parent = self.model.addJoint(parent, kind(axis), pin.SE3(placement), joint.name)
            inertia = np.array(joint.inertia, float)[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]]
            body = pin.Inertia(joint.mass, np.array(joint.centre, float), inertia)
            self.model.appendBodyToJoint(parent, body, pin.SE3.Identity())
        for mass, along in ((hand.mass, hand.length / 4), (payload_kg, hand.length)):
            point = pin.Inertia(mass, np.array([0, 0, along], float), np.zeros((3, 3)))
            self.model.appendBodyToJoint(parent, point, pin.SE3(self._flange))
        self._tool = self.model.addFrame(pin.Frame("tool", parent, 0, pin.SE3(self._tip), pin.FrameType.OP_FRAME))
        self._data = self.model.createData()

    def kinematics(self, joints: np.ndarray) -> tuple[pin.SE3, np.ndarray]:
        """The tool's pose, and the Jacobian of its velocity and then its spin, in its own axes."""
        J = pin.computeFrameJacobian(self.model, self._data, joints, self._tool, pin.LOCAL)
        pin.forwardKinematics(self.model, self._data, joints)
        return pin.updateFramePlacement(self.model, self._data, self._tool), J

    def torque(self, joints: np.ndarray, speeds: np.ndarray, accelerations: np.ndarray) -> np.ndarray:
        rows = zip(*map(np.ascontiguousarray, (joints, speeds, accelerations)), strict=True)
        return np.array([pin.rnea(self.model, self._data, *row).copy() for row in rows])

    def _frames(self, joints: np.ndarray) -> list[np.ndarray]:
        """Each link's pose, for many rows at once and without Pinocchio, so that a replay also checks the solver."""
        frames = [np.eye(4)]
        for values, axis, placement, slides in zip(joints.T, self._axes, self._placements, self.slides, strict=True):
            motion = values[:, None] * axis
            frames.append(
                frames[-1] @ placement @ (pose(np.eye(3), motion) if slides else pose(exp(motion), np.zeros(3)))
            )
        return frames[1:]

    def replay(self, joints: np.ndarray) -> np.ndarray:
        return self._frames(joints)[-1] @ self._tip

    def skeleton(self, joints: np.ndarray) -> np.ndarray:
        """For each row: the base, each joint, the flange, the root of the fingers, and their tip."""
        frames = self._frames(joints)
        hand = transform(
            (frames[-1] @ self._flange)[:, None], np.outer([0, _HAND_BODY, 1], [0, 0, self.robot.gripper.length])
        )
        return np.concatenate([np.zeros((len(joints), 1, 3)), np.stack([T[:, :3, 3] for T in frames], 1), hand], 1)

    @cached_property
    def reach(self) -> float:
        return float(norm(np.diff(self.skeleton(self.home[None])[0, 1:], axis=0)).sum())

    def dexterity(self, jacobians: np.ndarray) -> np.ndarray:
        """The tool's speed in its worst direction for a unit of joint speed, in reaches. Zero at a singularity."""
        scaled = jacobians * np.repeat([1 / self.reach, 1 / 4], 3)[:, None]
        return np.linalg.svd(scaled if len(self.home) >= 6 else scaled[..., :3, :], compute_uv=False)[..., -1]
