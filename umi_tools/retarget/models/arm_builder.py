"""One arm of a robot, or two, from its maker's description."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import product
from operator import add

import numpy as np
import pinocchio as pin

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import exp, inverse, norm, pose, transform
from umi_tools.retarget import checks
from umi_tools.retarget.collision.hulls import hull_of
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.kinematics.forward import along_z, placed, placement, vector
from umi_tools.retarget.kinematics.ik import Solver

from .description import Description
from .fingertips import Tips, find_tips, motion_of, placements
from .limbs import Limb, find_limb
from .robot import Hand, Hull, Joint, LeftArm, Legs, Robot, Vector

_SOURCE = "Its maker's description."
_NO_MESHES = "Not all of its meshes are there, so its links are taken to be capsules."
_UMI_HAND = Hand(length=0.235, stroke=0.11, mass=1.5, radius=0.04)
_RADIUS = 0.04  # As a share of the arm's length.
# A home's pitch, and its place from the shoulder: ahead, outwards and up, in reaches. Bodies differ more than arms do.
_ON_A_TABLE = [(140, (0.5, 0.0, 0.2))]
_ON_A_BODY = [(105, (0.65, 0.0, -0.35)), (100, (0.65, 0.2, -0.3)), (110, (0.7, 0.2, -0.45))]
_LATER_CHOICE = 0.1
_SOLE_M = 0.01
_A_LEG = 4  # Joints, at the least.
_UPRIGHT = np.cos(np.radians(5))


def _carried(model: pin.Model, limb: Limb, index: int) -> pin.Inertia:
    """Its link, with whatever else it moves that is not the rest of the arm."""
    T = placements(model, index)
    body = model.inertias[index].copy()
    for other in list(model.subtrees[index])[1:]:
        if not any(joint > index for joint in limb.joints if joint in model.supports[other]):
            body += pin.SE3(T[other]).act(model.inertias[other])
    return body


def _joint(model: pin.Model, limb: Limb, index: int, T_parent_joint: np.ndarray, radius: float) -> Joint:
    joint = model.joints[index]
    body = _carried(model, limb, index)
    motion = motion_of(model, index)
    slides = bool(norm(motion[:3]) > 0.5)
    unit = 1 if slides else 180 / np.pi
    low = model.lowerPositionLimit[joint.idx_q]
    high = model.upperPositionLimit[joint.idx_q]
    speed, torque = (float(limit[joint.idx_v]) for limit in (model.velocityLimit, model.effortLimit))
    limits = (float(unit * low), float(unit * high)) if joint.nq == 1 and low < high < 1e6 else None
    xyz, rpy = placement(T_parent_joint)
    return Joint(
        name=model.names[index],
        xyz=xyz,
        rpy=rpy,
        mass=body.mass,
        centre=vector(body.lever),
        inertia=body.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]].tolist(),
        radius=radius,
        home=sum(limits or ()) / 2,
        axis=vector(motion[:3] if slides else motion[3:]),
        slides=slides,
        range=limits,
        speed=unit * speed if 0 < speed < 1e6 else None,
        torque=torque if 0 < torque < 1e9 else None,
    )


def _ahead(arm: Arm, pitch_deg: float, place_in_reaches: Vector, side: float) -> np.ndarray:
    R = exp(np.array([0, np.radians(pitch_deg), 0])) @ exp(np.array([0, 0, -np.pi / 2]))
    return pose(R, arm.reach * np.multiply(place_in_reaches, [1, side, 1]))[None]


def _upright(joint: Joint) -> Joint:
    """A lift stays half way up."""
    return joint if joint.slides else replace(joint, home=float(np.clip(0, *joint.range or (0, 0))))


def _mean_height(arm: Arm, joints: np.ndarray) -> float:
    """In reaches. Links count by their length, or a wrist's many joints would outweigh the elbow."""
    skeleton = arm.skeleton(joints[None])[0]
    middles = (skeleton[1:, 2] + skeleton[:-1, 2]) / 2
    return float(np.average(middles, weights=norm(np.diff(skeleton, axis=0))) / arm.reach)


def with_home(robot: Robot) -> Robot:
    """Pointing ahead and down at half its reach, with every joint well inside its range. A body stands straight.

    The elbow of an arm on a table is up, and that of an arm on a body hangs.
    """
    body = [_upright(joint) for joint in robot.joints[: robot.shared]]
    own = robot.joints[robot.shared :]
    shoulder = reduce(np.matmul, [placed(joint.xyz, joint.rpy) for joint in (*body, own[0])])
    swivels = not robot.shared and not own[0].slides and abs(shoulder[2, :3] @ own[0].axis) > _UPRIGHT
    on_a_body = robot.shared or (robot.is_a_limb and not swivels)
    if on_a_body or swivels:  # Its home does not depend on where the file puts it, or which way a swivel faces.
        xyz, rpy = placement(
            pose(shoulder[:3, :3], np.array([0, 0, shoulder[2, 3] * (not robot.is_a_limb and swivels)]))
        )
        own = [replace(own[0], xyz=xyz, rpy=rpy, range=None if swivels else own[0].range), *own[1:]]
    arm = Arm(replace(robot, joints=[replace(joint, hulls=[]) for joint in own], shared=0))
    whole = Arm(robot)
    straight = whole.units[: robot.shared] * [joint.home for joint in body]
    solver = Solver(arm)
    elbow_up = -1 if on_a_body else 1
    side = np.sign(shoulder[1, 3])
    targets = [_ahead(arm, *each, side) for each in (_ON_A_BODY if on_a_body else _ON_A_TABLE)]
    stand = checks.Stand(np.eye(4), None)
    low = np.maximum(arm.low, -np.pi)
    high = np.minimum(arm.high, np.pi)
    ranked = []
    seeds = np.random.default_rng(0).uniform(np.minimum(low, high), np.maximum(low, high), (150, len(low)))
    for (choice, target), seed in product(enumerate(targets), seeds):
        solved = solver.follow(np.zeros(1), target, solver.settle(target[0], seed))
        found = solved.joints[0]
        ease = elbow_up * _mean_height(arm, found) - 0.02 * np.abs(found - arm.home).sum()
        faults = len(checks.postures(arm, stand, solved, target))
        if whole.has_meshes:
            faults += stand.links(whole, np.r_[straight, found][None]).into_itself()[0] > 0
        ranked.append((faults + solved.miss[0] - ease + _LATER_CHOICE * choice, found.clip(arm.low, arm.high)))
    home = [*(joint.home for joint in body), *min(ranked, key=lambda item: item[0])[1] / arm.units]
    if swivels and (span := robot.joints[0].range):
        home[0] = home[0] if abs(home[0] - np.mean(span)) < np.ptp(span) / 4 else np.mean(span)
    joints = [replace(joint, home=float(value)) for joint, value in zip(robot.joints, home, strict=True)]
    return replace(robot, joints=joints)


def _hand(tips: Tips, T_last_tip: np.ndarray, radius: float) -> Hand:
    length = 0.0 if tips.stroke is None else abs(float(T_last_tip[:3, 3] @ T_last_tip[:3, 2]))
    xyz, rpy = placement(T_last_tip @ along_z(-length))
    hand = _UMI_HAND if tips.stroke is None else Hand(length, tips.stroke, 0, radius)
    return replace(hand, xyz=xyz, rpy=rpy)


def _reading(joints: list[Joint], tips: Tips, hand: Hand) -> str:
    arm = f"An arm is taken to be the {len(joints)} joints from {joints[0].name} to {joints[-1].name}."
    if tips.stroke is None:
        return f"{arm} It has no fingers, so a WSG 50 with UMI's is put {tips.how}."
    place = f"{1e3 * hand.length:.0f} mm beyond that, {tips.how}"
    return f"{arm} Its fingertips are {place}, and open by {1e3 * hand.stroke:.0f} mm."


def _hulls(description: Description, limbs: list[Limb]) -> dict[int, list[Hull]]:
    """By the arm's joint that carries them, or 0. Any other joint stays at zero, and the fingers are left out."""
    model = description.model
    moving = {joint for limb in limbs for joint in limb.joints}
    fingers = {joint for limb in limbs for joint in limb.fingers}
    T = placements(model)
    hulls: dict[int, list[Hull]] = {joint: [] for joint in (0, *moving)}
    for joint, points in description.shapes if description.has_its_meshes else ():
        carrier = max(moving.intersection(model.supports[joint]), default=0)
        if joint not in fingers and (hull := hull_of(transform(inverse(T[carrier]) @ T[joint], points))):
            hulls[carrier].append(hull)
    return hulls


def _chain(description: Description, limb: Limb, tip: str | None, shared: int, hulls: dict[int, list[Hull]]) -> Robot:
    model = description.model
    T = placements(model)
    between = [inverse(T[before]) @ T[index] for before, index in zip([0, *limb.joints], limb.joints, strict=False)]
    own = between[shared + 1 :] if limb.has_siblings else between
    radius = _RADIUS * float(sum(norm(each[:3, 3]) for each in own))
    joints = [_joint(model, limb, index, each, radius) for index, each in zip(limb.joints, between, strict=True)]
    joints = [replace(joint, hulls=hulls[index]) for index, joint in zip(limb.joints, joints, strict=True)]
    tips = find_tips(description, limb, tip)
    # Either finger may be the right one. The better way round leaves the wrist more room.
    ways = [tips.T_last_tip, *([tips.T_last_tip @ np.diag([-1, -1, 1, 1])] if tips.stroke else [])]
    hands = [_hand(tips, each, radius) for each in ways]
    homeless = Robot(_SOURCE, joints, hands[0], shared, base_hulls=hulls[0], is_a_limb=limb.has_siblings)
    robots = [with_home(replace(homeless, gripper=hand)) for hand in hands]
    robot = min(robots, key=lambda each: abs((each.joints[-1].home - joints[-1].home + 180) % 360 - 180))
    return replace(robot, reading=_reading(joints, tips, robot.gripper))


def _legs(description: Description, limbs: list[Limb]) -> Legs | None:
    """Of a humanoid whose file has its soles' shapes. They are straight, and the feet are its lowest parts."""
    model = description.model
    moved = {joint for limb in limbs for joint in model.subtrees[limb.joints[0]]}
    still = [joint for joint in range(model.njoints) if joint not in moved]
    T = placements(model)
    shapes = [(joint, transform(T[joint], points)) for joint, points in description.shapes if joint in still]
    floor = min((points[:, 2].min() for _, points in shapes), default=0)
    soles = [(joint, low) for joint, points in shapes if len(low := points[points[:, 2] < floor + _SOLE_M, :2])]
    if len({joint for joint, _ in soles}) != 2 or any(len(model.supports[joint]) <= _A_LEG for joint, _ in soles):
        return None
    body = reduce(add, (pin.SE3(T[joint]).act(model.inertias[joint]) for joint in still))
    points = np.concatenate([low for _, low in soles])
    x0, y0, x1, y1 = np.r_[points.min(0), points.max(0)].tolist()
    return Legs(body.mass, vector(body.lever), (x0, y0, x1, y1)) if body.mass else None


def build_robot(description: Description, tips: Sequence[str] = (), root: str | None = None) -> Robot:
    """Its base's frame is the file's. Joints that are of no arm stay at zero."""
    remark = "" if description.has_its_meshes else f" {_NO_MESHES}"
    if len(tips) < 2:
        tip = next(iter(tips), None)
        limb = find_limb(description, tip, root)
        robot = _chain(description, limb, tip, limb.shared, _hulls(description, [limb]))
        return replace(robot, reading=robot.reading + remark, legs=_legs(description, [limb]))
    limbs = [find_limb(description, tip, root) for tip in tips]
    shared = len(set(limbs[0].joints) & set(limbs[1].joints))
    if len(tips) > 2 or len(limbs[0].joints) != len(limbs[1].joints) or len(limbs[0].joints) - shared < 3:
        remedy = "Give the last link of the right arm, and then that of the left."
        raise UmiError("bad_setting", "They do not end two arms with as many joints as each other.", remedy, "--tip")
    hulls = _hulls(description, limbs)
    right, left = (_chain(description, limb, tip, shared, hulls) for limb, tip in zip(limbs, tips, strict=True))
    left_arm = LeftArm(left.joints[shared:], left.gripper)
    reading = f"{right.reading} {left.reading}{remark}"
    return replace(right, left=left_arm, reading=reading, is_a_limb=False, legs=_legs(description, limbs))
