"""A robot from a URDF's text. No meshes are needed."""

import re
from dataclasses import replace

import numpy as np
import pinocchio as pin

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import exp, norm, pose, turn_onto

from . import checks
from .arm import Arm
from .ik import Solver
from .robot import Hand, Joint, Robot, Vector

_FINGER = re.compile("finger|gripper|jaw|knuckle|thumb", re.IGNORECASE)
_TIP = re.compile("tcp|tool|flange|grasp|gripper_frame|end_?effector|(^|_)eef?($|_)", re.IGNORECASE)
_UMI_HAND = Hand(length=0.235, stroke=0.11, mass=1.5, radius=0.04)
_RADIUS = 0.04  # As a share of the arm's length.


def _vector(values: np.ndarray) -> Vector:
    x, y, z = map(float, values)
    return x, y, z


def _placement(T: np.ndarray) -> dict[str, Vector]:
    return {"xyz": _vector(T[:3, 3]), "rpy": _vector(np.degrees(pin.rpy.matrixToRpy(np.array(T[:3, :3]))))}


def _chain(model: pin.Model) -> list[int]:
    """The longest chain of joints, without a gripper's at its end."""
    chains = [list(support)[1:] for support in model.supports]
    arms = [chain for chain in chains if chain and not _FINGER.search(model.names[chain[-1]])]
    return max(arms, key=len, default=[])


def _joint(model: pin.Model, index: int, radius: float) -> Joint:
    joint = model.joints[index]
    body = model.inertias[index]
    data = model.createData()
    motion = pin.computeJointJacobian(model, data, pin.neutral(model), index)[:, joint.idx_v]
    slides = bool(norm(motion[:3]) > 0.5)
    unit = 1 if slides else 180 / np.pi
    low = model.lowerPositionLimit[joint.idx_q]
    high = model.upperPositionLimit[joint.idx_q]
    speed, torque = (float(limit[joint.idx_v]) for limit in (model.velocityLimit, model.effortLimit))
    limits = (float(unit * low), float(unit * high)) if joint.nq == 1 and low < high else None
    placement = _placement(model.jointPlacements[index].homogeneous)
    return Joint(
        name=model.names[index],
        xyz=placement["xyz"],
        rpy=placement["rpy"],
        mass=body.mass,
        centre=_vector(body.lever),
        inertia=body.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]].tolist(),
        radius=radius,
        home=sum(limits or ()) / 2,
        axis=_vector(motion[:3] if slides else motion[3:]),
        slides=slides,
        range=limits,
        speed=unit * speed if 0 < speed < 1e6 else None,
        torque=torque if 0 < torque < 1e9 else None,
    )


def _hand(model: pin.Model, last: Joint, has_fingers: bool, radius: float) -> Hand:
    """At the furthest frame that is named like a tool, pointing along the last joint's axis."""
    frames = [frame for frame in model.frames if frame.parentJoint == model.njoints - 1]
    T = max(
        frames, key=lambda frame: (bool(_TIP.search(frame.name)), round(float(norm(frame.placement.translation)), 4))
    ).placement.homogeneous
    axis = np.array(last.axis)
    outward = next((side for side in (axis @ T[:3, 3], axis @ T[:3, 2]) if abs(side) > 1e-3), 1)
    R = turn_onto(T[:3, 2], axis * np.sign(outward)) @ T[:3, :3]
    length = abs(float(axis @ T[:3, 3])) if has_fingers else 0
    flange = _placement(pose(R, T[:3, 3] - length * R[:, 2]))
    hand = Hand(length, 0.08, 0, radius) if has_fingers else _UMI_HAND
    return replace(hand, xyz=flange["xyz"], rpy=flange["rpy"])


def with_home(robot: Robot) -> Robot:
    """Pointing ahead and down at half its reach, with the elbow up and every joint well inside its range."""
    arm = Arm(robot)
    random = np.random.default_rng(0)
    R = exp(np.array([0, np.radians(140), 0])) @ exp(np.array([0, 0, -np.pi / 2]))
    target = pose(R, arm.reach * np.array([0.5, 0, 0.2]))[None]
    stand = checks.Stand(np.eye(4), None)
    low = np.maximum(arm.low, -np.pi)
    high = np.minimum(arm.high, np.pi)
    ranked = []
    for seed in random.uniform(np.minimum(low, high), np.maximum(low, high), (150, len(low))):
        solved = Solver(arm).follow(np.zeros(1), target, Solver(arm).settle(target[0], seed))
        joints = solved.joints[0]
        ease = arm.skeleton(solved.joints)[0, :, 2].mean() / arm.reach - 0.02 * np.abs(joints - arm.home).sum()
        ranked.append((len(checks.postures(arm, stand, solved, target)) + solved.miss[0] - ease, joints))
    home = min(ranked, key=lambda item: item[0])[1] / arm.units
    return replace(
        robot, joints=[replace(joint, home=float(value)) for joint, value in zip(robot.joints, home, strict=True)]
    )


def from_urdf(text: str) -> Robot:
    remedy = "Give a plain URDF of one arm; expand a xacro file first."
    try:
        whole = pin.buildModelFromXML(text)
    except (ValueError, RuntimeError) as error:
        raise UmiError("bad_robot", "It is not a valid URDF.", remedy) from error
    chain = _chain(whole)
    if not 3 <= len(chain) <= 12 or any(whole.joints[index].nv != 1 for index in chain):
        raise UmiError(
            "bad_robot", f"Its longest chain has {len(chain)} joints; an arm needs 3 to 12 that turn or slide.", remedy
        )
    others = [index for index in range(1, whole.njoints) if index not in chain]
    model = pin.buildReducedModel(whole, others, pin.neutral(whole))
    radius = _RADIUS * float(sum(norm(placement.translation) for placement in model.jointPlacements))
    joints = [_joint(model, index, radius) for index in range(1, model.njoints)]
    has_fingers = any(chain[-1] in whole.supports[index] for index in others)
    return with_home(Robot("A URDF.", joints, _hand(model, joints[-1], has_fingers, radius)))
