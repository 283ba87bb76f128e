"""A robot arm: its file, and its Pinocchio model."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pinocchio as pin
from pydantic import Field, FiniteFloat

from umi_tools.core.shipped import Positive

_Vector = tuple[FiniteFloat, FiniteFloat, FiniteFloat]
_REACHED = 1e-6  # Metres and radians.
_LONGEST_STEP_RAD = 0.3
_TURN_WEIGHT = np.repeat([1, 0.3], 3)  # Metres that a radian counts as.


@dataclass(frozen=True)
class Joint:
    name: str
    xyz: _Vector
    rpy: _Vector
    range: tuple[FiniteFloat, FiniteFloat]
    speed: Positive
    torque: Positive
    mass: Positive
    centre: _Vector
    inertia: tuple[Positive, Positive, Positive]
    home: FiniteFloat


@dataclass(frozen=True)
class Hand:
    length: FiniteFloat  # From the flange to the fingertips, along the last joint's axis.
    stroke: Positive
    mass: Positive
    centre: _Vector


@dataclass(frozen=True)
class Robot:
    source: str
    joints: Annotated[list[Joint], Field(min_length=6)]
    gripper: Hand


class Arm:
    """Poses are the tool's, in the base's frame."""

    def __init__(self, robot: Robot) -> None:
        self.robot, self.home = robot, np.radians([joint.home for joint in robot.joints])
        self.speeds = np.radians([joint.speed for joint in robot.joints])
        self._model, parent, here = pin.Model(), 0, pin.SE3.Identity()
        for joint in robot.joints:
            placement = pin.SE3(pin.rpy.rpyToMatrix(np.radians(joint.rpy)), np.array(joint.xyz, float))
            parent = self._model.addJoint(parent, pin.JointModelRZ(), placement, joint.name)
            self._model.appendBodyToJoint(
                parent, pin.Inertia(joint.mass, np.array(joint.centre), np.diag(joint.inertia)), here
            )
        hand = robot.gripper
        self._model.appendBodyToJoint(parent, pin.Inertia(hand.mass, np.array(hand.centre), np.zeros((3, 3))), here)
        tip = pin.SE3(np.eye(3), np.array([0, 0, hand.length]))
        self._tool = self._model.addFrame(pin.Frame("tool", parent, 0, tip, pin.FrameType.OP_FRAME))
        self._data = self._model.createData()

    def pose(self, joints: np.ndarray) -> np.ndarray:
        pin.framesForwardKinematics(self._model, self._data, joints)
        return self._data.oMf[self._tool].homogeneous

    def jacobian(self, joints: np.ndarray) -> np.ndarray:
        """The tool's velocity and then its spin, in its own axes."""
        return pin.computeFrameJacobian(self._model, self._data, joints, self._tool, pin.LOCAL)

    def dexterity(self, joints: np.ndarray) -> float:
        """The tool's speed for a unit of joint speed, in its worst direction. Zero at a singularity."""
        return float(np.linalg.svd(_TURN_WEIGHT[:, None] * self.jacobian(joints), compute_uv=False)[-1])

    def torques(self, joints: np.ndarray, speeds: np.ndarray, accelerations: np.ndarray) -> np.ndarray:
        return pin.rnea(self._model, self._data, joints, speeds, accelerations).copy()

    def solve(self, target: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, float]:
        """The joints nearest the target on the start's branch, and the miss in metres, which is 0 if it is reached."""
        goal, joints, identity = pin.SE3(target), start, np.eye(6)
        for _ in range(40):
            J = _TURN_WEIGHT[:, None] * self.jacobian(joints)
            pin.framesForwardKinematics(self._model, self._data, joints)
            error = _TURN_WEIGHT * pin.log6(self._data.oMf[self._tool].actInv(goal)).vector
            miss = float(np.sqrt(error @ error))
            if miss < _REACHED:
                return joints, 0.0
            step = J.T @ np.linalg.solve(J @ J.T + (0.3 * miss**2 + 0.02 * miss + 1e-9) * identity, error)
            joints = joints + step / max(np.abs(step).max() / _LONGEST_STEP_RAD, 1)
        return joints, miss
