"""Which of a source's numbers are which of a robot's joints."""

import re
from dataclasses import dataclass

import numpy as np

from umi_tools.config import Hints
from umi_tools.core.findings import Finding, UmiError

from .fingers import Fingers, find_fingers

_OF_A_GRIPPER = re.compile("finger|grip|jaw|knuckle|hand", re.IGNORECASE)
_BY_POSITION = Finding(
    "order_assumed",
    "Its joints have no names, or only numbers, so they are taken to run from the base outwards, and then the gripper.",
    "If they do not, reorder them in the source.",
)


@dataclass(frozen=True)
class JointOrder:
    joints: tuple[int, ...]  # Where each of the robot's is.
    fingers: Fingers
    remarks: tuple[Finding, ...] = ()

    def apply(self, numbers: np.ndarray) -> np.ndarray:
        """The joints in the robot's order, and then the opening."""
        return np.c_[numbers[:, self.joints], self.fingers.opening(numbers)]


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", name.lower())


def _is_joint(name: str, joint: str) -> bool:
    """A driver adds a prefix, as in panda_joint1, or a suffix, as in elbow_joint or wrist_roll.pos."""
    words = _words(name)
    own = _words(joint)
    suffixes: list[list[str]] = [[], ["joint"], ["pos"], ["position"]]
    return not _OF_A_GRIPPER.search(name) and any(words[-len(own + end) :] == own + end for end in suffixes)


def _only_numbered(names: list[str]) -> bool:
    """As motor_0, motor_1 and so on."""
    stems = {re.sub(r"\d+", "", name) for name in names}
    numbers = [int(match[-1]) for name in names if (match := re.findall(r"\d+", name))]
    return len(stems) == 1 and len(numbers) == len(names) and bool((np.diff(numbers) == 1).all())


def joint_order(names: list[str], size: int, joints: tuple[str, ...], hints: Hints) -> JointOrder:
    """`names` are the source's, if it has any."""
    count, given = len(joints), hints.joints
    if given:
        matches = [[place for place, name in enumerate(names) if name == own or _is_joint(name, own)] for own in given]
    else:
        matches = [[place for place, name in enumerate(names) if _is_joint(name, joint)] for joint in joints]
    if len(matches) == count and all(len(each) == 1 for each in matches):
        places = tuple(each[0] for each in matches)
        fingers = find_fingers({place: name for place, name in enumerate(names) if place not in places}, hints)
        return JointOrder(places, fingers, fingers.remarks)
    if not given and size - count in (0, 1) and (not names or _only_numbered(names[:count])):
        return JointOrder(tuple(range(count)), Fingers(tuple(range(count, size))), (_BY_POSITION,))
    own = ", ".join(names) or f"{size} unnamed numbers"
    message = f"Its joints ({own}) are not the robot's ({', '.join(joints)}) and a gripper."
    remedy = "Check source.robot, or give its names for those joints, in that order, as --set source.joints=[A,B,...]."
    raise UmiError("bad_setting", message, remedy)
