"""What is wrong with a body's posture: it would fall, or it looks as no person does."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import binary_opening

from umi_tools.core.geometry import transform

from .checks import Breach
from .collision.capsules import into_box
from .kinematics.arm import Arm
from .kinematics.ik import Solved

UNNATURAL = "unnatural_posture"
_MOST_BEND_DEG = 20
_AT_A_STOP_DEG = 2
_RAISED_M = 0.1
_NOTICED_S = 0.3
_NEARER = "Keep the work in front of the chest and within a forearm's length, or leave the take out."


def _habits(arm: Arm, joints: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, str, str]]:
    """For each: its rows, its size, its message, and the joint."""
    for index, joint in enumerate(arm.robot.joints):
        if joint.slides:
            continue
        angles = np.degrees(joints[:, index])
        if index < arm.robot.shared:
            bend = np.abs(angles - joint.home)
            yield bend > _MOST_BEND_DEG, bend, "{part} is {value:.0f}° from upright.", joint.name
        room = np.degrees(np.minimum(joints[:, index] - arm.clear_low[index], arm.clear_high[index] - joints[:, index]))
        yield room < _AT_A_STOP_DEG, room, "{part} is as far as it can go.", joint.name
    heights = arm.skeleton(joints)[:, arm.robot.shared + 1 :, 2]
    raised = heights.max(1) - np.maximum(heights[:, :2].max(1), heights[:, -4:].max(1))
    yield raised > _RAISED_M, 1e3 * raised, "The elbow is {value:.0f} mm above both the shoulder and the hand.", ""


def unnatural(arm: Arm, solved: Solved, fps: float) -> Iterator[Breach]:
    """A body can do these rows, but a policy would learn the habit."""
    for rows, sizes, message, part in _habits(arm, solved.joints) if arm.robot.is_a_body else ():
        if (rows := rows & solved.reached).any():
            lasting = binary_opening(rows, np.ones(max(round(_NOTICED_S * fps), 1)))
            yield Breach(UNNATURAL, lasting, sizes, message, _NEARER, part)


def centre_of_mass(arm: Arm, joints: np.ndarray) -> np.ndarray:
    """Of a robot on legs, with its payloads, from its base. The joints are by row and tool."""
    robot = arm.robot
    assert robot.legs
    mass = robot.legs.mass
    moment = mass * np.array(robot.legs.centre)
    for tool, own in enumerate(arm.for_tools(joints.shape[1])):
        frames = own.tree.frames(joints[:, tool])
        at_zero = own.tree.frames(joints[:, tool] * (np.arange(joints.shape[2]) < robot.shared))
        for index in range(robot.shared * tool, joints.shape[2]):
            link = own.model.inertias[index + 1]
            mass += link.mass
            moment = moment + link.mass * transform(frames[:, index], link.lever)
            if tool and robot.shared:  # The torso's mass has the left arm's in it, at zero.
                bare = own.robot.joints[index]
                mass -= bare.mass
                moment = moment - bare.mass * transform(at_zero[:, index], np.array(bare.centre))
    return moment / mass


def balance(arm: Arm, joints: np.ndarray) -> list[Breach]:
    """Static balance: the centre of mass must be over the feet. On wheels it has no feet to go by."""
    if not arm.robot.legs or arm.robot.drive:
        return []
    beyond = -into_box(centre_of_mass(arm, joints)[:, :2], *np.reshape(arm.robot.legs.feet, (2, 2)))
    message = "Its centre of mass is {value:.0f} mm beyond its feet."
    return [Breach("balance", beyond > 0, 1e3 * beyond, message, "Keep the work nearer, or the payload lighter.")]
