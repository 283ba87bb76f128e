"""A dexterous hand from its maker's description. Its fingers are told apart by where they are."""

import numpy as np
import pinocchio as pin

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import dot, inverse, norm, pose, transform, turn_onto, unit
from umi_tools.retarget.kinematics.forward import placement, vector

from .description import Description
from .fingertips import motion_of, placements
from .robot import DexterousHand, FingerJoint, Fingertip

_WHOLE_HAND = "Give the description of one hand by itself, with three to five fingers whose joints have limits."
_LEAST_TIP_M = 0.005
_PAD_M = 0.002, 0.015
_RADIUS_M = 0.007, 0.015
_RADIUS_OF_SPACING = 0.33


def _tip(model: pin.Model, joint: int, shape: np.ndarray) -> Fingertip:
    """At its furthest frame. How far its shapes go beyond that is the pad."""
    frames = np.array([frame.placement.translation for frame in model.frames if frame.parentJoint == joint])
    point = frames[norm(frames).argmax()]
    if norm(point) < _LEAST_TIP_M:
        message = f"No link marks the fingertip beyond {model.names[joint]}."
        raise UmiError("bad_robot", message, "Add a fixed link at each fingertip.")
    beyond = ((shape - point) @ unit(point)).max() if len(shape) else np.mean(_PAD_M)
    return Fingertip(joint - 1, vector(point), float(np.clip(beyond, *_PAD_M)))


def _joint(description: Description, index: int, T_flange_base: np.ndarray) -> FingerJoint:
    model = description.model
    place = model.joints[index].idx_q
    on_parent = model.jointPlacements[index].homogeneous
    xyz, rpy = placement(on_parent if model.parents[index] else T_flange_base @ on_parent)
    low, high = np.degrees([model.lowerPositionLimit[place], model.upperPositionLimit[place]]).tolist()
    speed = float(np.degrees(model.velocityLimit[place]))
    mimics = description.mimics.get(model.names[index])
    return FingerJoint(
        name=model.names[index],
        parent=model.parents[index] - 1,
        xyz=xyz,
        rpy=rpy,
        axis=vector(motion_of(model, index)[3:]),
        range=(low, high),
        speed=speed if 0 < speed < 1e6 else None,
        mimics=(mimics[0], mimics[1], float(np.degrees(mimics[2]))) if mimics else None,
    )


def _from_the_thumb(knuckles: np.ndarray, tips: np.ndarray) -> np.ndarray:
    """With the hand flat, the thumb's tip is furthest from the others, and the index finger is next to it."""
    thumb = norm(tips[:, None] - tips).sum(1).argmax()
    along = np.linalg.svd(np.delete(tips, thumb, 0) - np.delete(tips, thumb, 0).mean(0))[2][0]
    towards_the_thumb = along * np.sign(along @ (tips[thumb] + knuckles[thumb] - (tips + knuckles).mean(0)))
    return np.r_[thumb, [finger for finger in np.argsort(-tips @ towards_the_thumb) if finger != thumb]]


def _is_right(model: pin.Model, ends: np.ndarray, tips: np.ndarray, along: np.ndarray) -> bool:
    """By which way the index finger curls, which is the way that its last joint goes furthest."""
    place = model.joints[int(ends[1])].idx_q
    T = placements(model)[ends[1]]
    curls = np.sign(model.lowerPositionLimit[place] + model.upperPositionLimit[place])
    palmwards = curls * np.cross(T[:3, :3] @ motion_of(model, int(ends[1]))[3:], along)
    return bool(dot(np.cross(tips[1] - tips[-1], along), palmwards) > 0)


def build_hand(description: Description) -> DexterousHand:
    """Its base link is put on the flange, turned so that the axis which is nearest the fingers' points out."""
    model = description.model
    ends = np.array([joint for joint in range(1, model.njoints) if len(model.subtrees[joint]) == 1])
    turns = all(model.joints[j].nq == 1 and norm(motion_of(model, j)[3:]) > 0 for j in range(1, model.njoints))
    leaders = {leader for leader, _, _ in description.mimics.values()}
    if not 3 <= len(ends) <= 5 or not turns or not leaders <= set(model.names) - description.mimics.keys():
        raise UmiError("bad_robot", "It is not a dexterous hand.", _WHOLE_HAND)
    shapes = description.shapes
    own = [np.concatenate([np.zeros((0, 3)), *(points for joint, points in shapes if joint == end)]) for end in ends]
    tips = [_tip(model, int(end), shape) for end, shape in zip(ends, own, strict=True)]
    T = np.array(placements(model))
    places = transform(T[ends], np.array([tip.xyz for tip in tips]))
    firsts = [next(j for j in model.supports[int(end)] if np.isin(ends, model.subtrees[j]).sum() == 1) for end in ends]
    order = _from_the_thumb(T[firsts, :3, 3], places)
    along = unit((places - T[firsts, :3, 3])[order[1:]].mean(0))
    outward = np.eye(3)[np.abs(along).argmax()] * np.sign(along[np.abs(along).argmax()])
    T_flange_base = inverse(pose(turn_onto(np.array([0.0, 0, 1]), outward), np.zeros(3)))
    return DexterousHand(
        source="Its maker's description.",
        side="right" if _is_right(model, ends[order], places[order], along) else "left",
        mass=float(sum(inertia.mass for inertia in model.inertias)),
        finger_radius=float(np.clip(_RADIUS_OF_SPACING * norm(places[order[1]] - places[order[2]]), *_RADIUS_M)),
        joints=[_joint(description, index, T_flange_base) for index in range(1, model.njoints)],
        tips=[tips[finger] for finger in order],
    )
