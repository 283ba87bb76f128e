"""Where a described robot's fingertips are, and which way they open. All is in the frame of the arm's last joint."""

import re
from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import inverse, norm, pose, rotation_from_axes, transform, turn_onto, unit

from .description import Description, Shape
from .limbs import Limb

_TOOL_POINT = re.compile("tcp|grasp|pinch|gripper_?frame|(^|/)gripper$|end_?effector|(^|[_/])eef?($|_)", re.IGNORECASE)
_FLANGE = re.compile("tool|flange|attachment", re.IGNORECASE)
_NEAR_THE_TIPS_M = 0.04
_IN_LINE = np.cos(np.radians(25))
_ACROSS = np.cos(np.radians(70))
_PARALLEL = np.cos(np.radians(20))
_FIXED_FINGERS_APART_M = 0.01, 0.2
_OFF_AXIS_M = 0.01
_USUAL_FINGER_M = 0.08
_USUAL_STROKE_M = 0.08
_LEAST_STROKE_M = 0.001
_PAD_M = 0.03  # The length of a finger that grips.


@dataclass(frozen=True)
class Tips:
    T_last_tip: np.ndarray  # z along the fingers, and x the way that they open.
    stroke: float | None  # None for a bare flange.
    how: str


def motion_of(model: pin.Model, joint: int) -> np.ndarray:
    """The shift and the turn that a unit of it makes, in its own frame."""
    return pin.computeJointJacobian(model, model.createData(), pin.neutral(model), joint)[:, model.joints[joint].idx_v]


def placements(model: pin.Model, origin: int = 0, q: np.ndarray | None = None) -> list[np.ndarray]:
    """Each joint's pose in the frame of the joint `origin`. With no `q`, all are at zero."""
    data = model.createData()
    pin.forwardKinematics(model, data, pin.neutral(model) if q is None else q)
    return [data.oMi[origin].actInv(each).homogeneous for each in data.oMi]


def _finger_shapes(description: Description, limb: Limb) -> tuple[list[Shape], bool]:
    """And whether they are its own. A link with none is taken to end twice as far out as its centre of mass."""
    shapes = [(joint, points) for joint, points in description.shapes if joint in limb.fingers]
    guessed = [(joint, np.outer([0, 2], description.model.inertias[joint].lever)) for joint in limb.fingers]
    return shapes or guessed, bool(shapes)


def _placed(shapes: list[Shape], T: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([transform(T[joint], points) for joint, points in shapes])


def _stroke(
    model: pin.Model, limb: Limb, shapes: list[Shape], postures: list[list[np.ndarray]], T_last_tip: np.ndarray
) -> tuple[float, float]:
    """How far the two fingers part, and the gap that is left between their ends when shut. One may be fixed."""
    tip = T_last_tip[:3, 3]
    shut = min(postures, key=lambda T: norm(_placed(shapes, T) - tip).mean())
    pads: dict[int, int] = {}  # By each finger's first joint.
    for joint, _ in sorted(shapes, key=lambda shape: norm(_placed([shape], shut) - tip).min()):
        pads.setdefault(model.supports[joint][len(model.supports[limb.joints[-1]])], joint)
    pair = [*pads.values(), limb.joints[-1]][:2]
    ends = np.array([[transform(T[pad] @ inverse(shut[pad]), tip) for T in postures] for pad in pair])
    spans = []
    for pad in [*pads.values()][:2]:
        x, _, z = transform(inverse(T_last_tip), _placed([each for each in shapes if each[0] == pad], shut)).T
        spans.append(np.percentile(x[z > z.max() - _PAD_M], [0, 100]))
    return float(norm(ends[0] - ends[1]).max()), float(max(np.max(spans, 0)[0] - np.min(spans, 0)[1], 0))


def _along(axis: np.ndarray, middle: np.ndarray) -> np.ndarray:
    """Fingers point along the last joint's axis, where that is a wrist's roll."""
    return axis * np.sign(axis @ middle) if abs(axis @ unit(middle)) > _IN_LINE else unit(middle)


def _opening(model: pin.Model, limb: Limb, z: np.ndarray, tip: np.ndarray) -> np.ndarray:
    """The way that the fingers' first joints move their tips."""
    last = limb.joints[-1]
    T = placements(model, last)
    speeds = []
    for joint in (each for each in limb.fingers if model.parents[each] == last):
        shift, turn = motion_of(model, joint).reshape(2, 3) @ T[joint][:3, :3].T
        speed = shift + np.cross(turn, tip - T[joint][:3, 3])
        speeds.append(speed - z * (speed @ z))
    moving = np.array([each for each in speeds if norm(each) > 0.2 * max(map(norm, speeds))]).reshape(-1, 3)
    x = np.linalg.svd(moving)[2][0] if len(moving) else np.zeros(3)
    if not len(moving) or np.abs(unit(moving) @ x).min() < _PARALLEL:
        remedy = "Give a link or site between the fingertips as --tip, with z along the fingers and x across."
        raise UmiError("bad_robot", "Its fingers do not open along one line, as a parallel gripper's do.", remedy)
    return x


def _frames(model: pin.Model, last: int, with_sites: bool = True) -> dict[str, np.ndarray]:
    kinds = pin.FrameType.BODY, *([pin.FrameType.OP_FRAME] if with_sites else [])
    return {f.name: f.placement.homogeneous for f in model.frames if f.parentJoint == last and f.type in kinds}


def _tool_point(
    frames: dict[str, np.ndarray], tip: str | None, z: np.ndarray, reach_m: float
) -> tuple[np.ndarray, str] | None:
    """A frame that is named for it, and is about where the fingers end."""
    named = [name for name in frames if name == tip or _TOOL_POINT.search(name)]
    near = [name for name in named if frames[name][:3, 3] @ z > reach_m - _NEAR_THE_TIPS_M]
    name = min(near, key=lambda name: (name != tip, abs(frames[name][:3, 3] @ z - reach_m)), default=None)
    return (frames[name][:3, 3], f"at {name}") if name else None


def _along_a_hand(T: np.ndarray, z: np.ndarray, fingers: np.ndarray) -> np.ndarray:
    """A named frame, with axes as a gripper's. PAL's have x along the fingers; there x goes through the flat hand."""
    if T[:3, 2] @ z > _IN_LINE:
        return T
    across = fingers - np.outer(fingers @ z, z)
    widest = np.linalg.eigh(np.cov(across.T))[1][:, -1]
    return pose(rotation_from_axes(np.cross(widest, z), z), T[:3, 3])


def _of_moving_fingers(description: Description, limb: Limb, tip: str | None) -> Tips:
    model = description.model
    last = limb.joints[-1]
    shapes, has_shapes = _finger_shapes(description, limb)
    at_zero = _placed(shapes, placements(model, last))
    z = _along(motion_of(model, last)[3:], (at_zero.min(0) + at_zero.max(0)) / 2)
    postures = [placements(model, last, q) for q in description.finger_postures(limb.fingers)]
    reach_m = float(max((points @ z).max() for points in (at_zero, *(_placed(shapes, T) for T in postures))))
    how = "where its fingers' shapes end" if has_shapes else "by a guess from its fingers' masses, as no mesh is there"
    frames = _frames(model, last)
    point, how = _tool_point(frames, tip, z, reach_m) or (reach_m * z, how)
    try:
        x = _opening(model, limb, z, point)
    except UmiError:
        if tip not in frames or norm(frames[tip][:3, 3]) < _NEAR_THE_TIPS_M:
            raise
        return Tips(_along_a_hand(frames[tip], z, at_zero), _USUAL_STROKE_M, f"at {tip}")
    T_last_tip = pose(rotation_from_axes(x, z), point)
    travel, gap = _stroke(model, limb, shapes, postures, T_last_tip)
    return Tips(T_last_tip, travel + gap * has_shapes if travel > _LEAST_STROKE_M else _USUAL_STROKE_M, how)


def _of_fixed_fingers(description: Description, last: int, tip: str | None) -> Tips | None:
    """Two links that mirror each other about the last joint's axis."""
    frames = _frames(description.model, last)
    axis = motion_of(description.model, last)[3:]
    places = np.array([T[:3, 3] for T in _frames(description.model, last, with_sites=False).values()])
    aside = places - np.outer(places @ axis, axis)
    is_level = np.abs((places @ axis)[:, None] - places @ axis) < 1e-3
    apart = norm(aside[:, None] - aside)
    pairs = np.argwhere(
        is_level
        & (norm(aside[:, None] + aside) < _OFF_AXIS_M)
        & (apart > _FIXED_FINGERS_APART_M[0])
        & (apart < _FIXED_FINGERS_APART_M[1])
    )
    if not len(pairs):
        return None
    first, second = max(pairs, key=lambda pair: abs(places[pair[0]] @ axis))
    z = axis * (np.sign(places[first] @ axis) or 1)
    shapes = [points for joint, points in description.shapes if joint == last]
    reach_m = float(max((points @ z).max() for points in (places[first][None], *shapes)))
    how = "where its fixed fingers end" if shapes else "at the links of its fixed fingers, as no mesh is there"
    point, how = _tool_point(frames, tip, z, reach_m) or (reach_m * z, how)
    return Tips(pose(rotation_from_axes(aside[second] - aside[first], z), point), _USUAL_STROKE_M, how)


def _of_a_flange(description: Description, last: int, tip: str | None) -> Tips:
    """A frame that is named as a tool point, well beyond a flange, is taken for the tips of a gripper."""
    model = description.model
    frames = _frames(model, last)
    distances = {name: round(float(norm(T[:3, 3])), 4) for name, T in frames.items()}
    name = max(frames, key=lambda name: (name == tip, distances[name], bool(_FLANGE.search(name))))
    if name != tip and any(map(_TOOL_POINT.search, frames)) | any(map(_FLANGE.search, frames)):
        named = [each for each in frames if _TOOL_POINT.search(each) or _FLANGE.search(each)]
        name = max(named, key=lambda each: (distances[each], bool(_FLANGE.search(each))))
    T = frames[name]
    axis = motion_of(model, last)[3:]
    outward = next((side for side in (axis @ T[:3, 3], axis @ T[:3, 2]) if abs(side) > 1e-3), 1)
    is_roll = norm(axis) > 0 and (distances[name] < 1e-3 or abs(axis @ unit(T[:3, 3])) > _IN_LINE)
    z = axis * np.sign(outward) if is_roll else unit(T[:3, 3]) if distances[name] else T[:3, 2]
    lever = model.inertias[last].lever
    if distances[name] < 1e-3 and norm(lever) > _OFF_AXIS_M and abs(axis @ unit(lever)) < _ACROSS:
        z = np.sign(lever) * (np.abs(lever) == np.abs(lever).max())  # The wrist bends here, and its link points on.
    T = pose(turn_onto(T[:3, 2], z) @ T[:3, :3], T[:3, 3])
    shapes = [points @ z for joint, points in description.shapes if joint == last]
    if shapes and distances[name] < 1e-3 and not (_FLANGE.search(name) or _TOOL_POINT.search(name)):
        return Tips(pose(T[:3, :3], z * np.concatenate(shapes).max()), None, f"where {name} ends")
    nearer = max((each for each in distances.values() if each < distances[name]), default=0)
    is_tool = _TOOL_POINT.search(name) and nearer > 0 and distances[name] - nearer > _USUAL_FINGER_M
    return Tips(T, _USUAL_STROKE_M if is_tool else None, f"at {name}")


def find_tips(description: Description, limb: Limb, tip: str | None) -> Tips:
    last = limb.joints[-1]
    if limb.fingers:
        return _of_moving_fingers(description, limb, tip)
    return _of_fixed_fingers(description, last, tip) or _of_a_flange(description, last, tip)
