"""Which of a robot's joints are an arm, and which are its fingers, by how they are joined."""

import re
from dataclasses import dataclass

import pinocchio as pin

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import norm

from .description import Description

_NO_JAW = re.compile("wrist|ankle|neck|head|leg|yaw|pitch|roll", re.IGNORECASE)
_LONGEST_FINGER_M = 0.2  # From its first joint to its last.
_LONGEST_SLIDE_M = 0.12
_WIDEST_JAW_RAD = 2.5
_FEWEST_JOINTS = 3
_MOST_JOINTS = 16
_A_LIMB = 4  # Joints. With fewer it is a head or a wheel, if there is anything longer.


@dataclass(frozen=True)
class Limb:
    joints: list[int]  # From the root outwards.
    fingers: list[int]  # Every joint beyond its last.
    has_siblings: bool = False  # Whether the robot has other limbs.
    shared: int = 0  # How many of its first joints carry another limb too, as a waist's do.


def _children(model: pin.Model, joint: int) -> list[int]:
    return [child for child in range(1, model.njoints) if model.parents[child] == joint]


def _length(model: pin.Model, joint: int) -> float:
    return max(
        (float(norm(model.jointPlacements[c].translation)) + _length(model, c) for c in _children(model, joint)),
        default=0,
    )


def _is_jaw(model: pin.Model, joint: int) -> bool:
    """A lone finger, which has a short way to go. So has a humanoid's wrist, and only its name tells that apart."""
    if _NO_JAW.search(model.names[joint]):
        return False
    own = model.joints[joint]
    travel = model.upperPositionLimit[own.idx_q] - model.lowerPositionLimit[own.idx_q]
    slides = "JointModelP" in own.shortname()
    is_short = own.nq == 1 and travel < (_LONGEST_SLIDE_M if slides else _WIDEST_JAW_RAD)
    return bool(is_short and _length(model, joint) < _LONGEST_FINGER_M and (not _children(model, joint) or slides))


def _ends(model: pin.Model, joint: int, depth: int) -> list[int]:
    """The last joint of each limb from here on."""
    children = _children(model, joint)
    is_hand = len(children) > 1 and all(_length(model, child) < _LONGEST_FINGER_M for child in children)
    has_jaw = len(children) == 1 and depth >= _A_LIMB and _is_jaw(model, children[0])
    if not children or (depth >= _FEWEST_JOINTS and (is_hand or has_jaw)):
        return [joint]
    return [end for child in children for end in _ends(model, child, depth + 1)]


def last_link(model: pin.Model, joint: int) -> str:
    return next(f.name for f in model.frames if f.parentJoint == joint and f.type == pin.FrameType.BODY)


def find_limb(description: Description, tip: str | None, root: str | None) -> Limb:
    model = description.model
    first = description.link(root, "--root").parentJoint if root else 0
    if not root and model.njoints > 1 and model.joints[1].nv == 6:  # A free base is taken to stand still.
        first = 1

    def chain(end: int) -> list[int]:
        support = list(model.supports[end])
        return support[support.index(first) + 1 :] if first in support else []

    ends = _ends(model, first, 0)
    longest = max(len(chain(end)) for end in ends)
    ends = [end for end in ends if len(chain(end)) >= _A_LIMB] or [end for end in ends if len(chain(end)) == longest]
    if tip:
        named = description.link(tip, "--tip").parentJoint
        end = next((each for each in ends if each in model.supports[named]), named)
    elif len(ends) > 1:
        links = ", ".join(last_link(model, each) for each in ends)
        remedy = f"Add --tip for each arm, the right one first, from: {links}. --root says where they start."
        raise UmiError("bad_robot", f"It has {len(ends)} limbs, and which are its arms is not known.", remedy)
    else:
        end = ends[0]
    joints = chain(end)
    if not _FEWEST_JOINTS <= len(joints) <= _MOST_JOINTS or any(model.joints[index].nv != 1 for index in joints):
        message = f"Its arm has {len(joints)} joints, and needs {_FEWEST_JOINTS} to {_MOST_JOINTS} that turn or slide."
        raise UmiError("bad_robot", message, "Give a whole arm's URDF, xacro or MJCF file, or another --tip or --root.")
    if coupled := [model.names[index] for index in joints if model.names[index] in description.mimics]:
        raise UmiError(
            "bad_robot", f"{coupled[0]} mimics another joint, and an arm's must be free.", "Give a --root beyond it."
        )
    others = [set(chain(each)) for each in ends if end not in model.supports[each]]
    shared = max((len(other.intersection(joints)) for other in others), default=0)
    return Limb(joints, list(model.subtrees[end])[1:], len(ends) > 1, shared)
