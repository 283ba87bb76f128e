"""What an arm cannot do of a path, row by row."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.spatial import KDTree

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import angle_between, inverse, norm, transform
from umi_tools.core.maths.spans import runs, seconds
from umi_tools.core.streams import POSE, WIDTH, Streams

from .collision.capsules import Capsules
from .collision.meshes import Meshes
from .collision.trunk import into_trunk
from .kinematics.arm import Arm
from .kinematics.ik import Solved
from .kinematics.motion import motion

LEAST_DEXTERITY = 0.006
_MOST_TURN_DEG = 20
_JOLT_S = 1 / 30
_JOLT_RAD_S2 = 170.0  # Some way beyond this, a G1 in MuJoCo falls over 10 mm behind.
_LEAST_RUN_UP_S = 0.04  # To full speed. With less, a TIAGo Pro does.
_RECOVERY_S = 0.1
_SLOWER = "Move more slowly here, or slow the episode with --retime."
_ABOVE = "Keep the gripper higher or steeper. If the table is not at z = 0, set arm.table_height."
_AROUND = "Move it, keep the task further from it, or stand the arm elsewhere with --base X,Y,Z,YAW."
_IF_IT_STAYS = "Stand the arm elsewhere with --base X,Y,Z,YAW. If that thing will be gone, --set arm.surfaces=false."
_MAP_ERROR_M = 0.01
_FINGER_M = 0.012  # Half the thickness of a gripper's finger.
_ELSEWHERE = "Keep the task within the arm's workspace, or stand the arm elsewhere with --base X,Y,Z,YAW."


@dataclass(frozen=True)
class Breach:
    code: str
    rows: np.ndarray
    values: np.ndarray  # The worst is the largest.
    message: str  # With {value} for the worst, and {part}.
    remedy: str = _ELSEWHERE
    part: str = ""  # A joint, or what is hit. Its name is the user's, so it is no part of the template.

    def findings(self, times: np.ndarray) -> Iterator[Finding]:
        for run in runs(self.rows):
            message = self.message.format(value=self.values[run].max(), part=self.part)
            yield Finding(self.code, message, self.remedy, *seconds(times, run))


@dataclass(frozen=True)
class Stand:
    T_world_base: np.ndarray  # For a mobile base, one for each row.
    table_height: float | None
    obstacles: dict[str, tuple[float, ...]] = field(default_factory=dict)  # Two opposite corners of each box.
    surfaces: np.ndarray | None = None  # Points that the map has seen.

    @cached_property
    def surface_tree(self) -> KDTree | None:
        return KDTree(self.surfaces) if self.surfaces is not None and len(self.surfaces) else None

    @property
    def boxes(self) -> dict[str, np.ndarray]:
        """Each obstacle's least corner, and then its greatest."""
        return {name: np.sort(np.reshape(corners, (2, 3)), axis=0) for name, corners in self.obstacles.items()}

    def links(self, arm: Arm, joints: np.ndarray) -> Capsules:
        if arm.has_meshes:
            return Meshes(arm, joints, self.T_world_base)
        return Capsules(arm, self.in_world(arm.skeleton(joints)))

    def rows(self, index: np.ndarray | int) -> "Stand":
        return replace(self, T_world_base=self.T_world_base[index]) if self.T_world_base.ndim > 2 else self

    def in_world(self, skeleton: np.ndarray) -> np.ndarray:
        return skeleton @ self.T_world_base[..., :3, :3].mT + self.T_world_base[..., None, :3, 3]

    def local(self, T_world_tool: np.ndarray) -> np.ndarray:
        return inverse(self.T_world_base) @ T_world_tool


def _colliding(depth: np.ndarray, reached: np.ndarray, what: str, remedy: str = _ELSEWHERE) -> Breach:
    message = "The arm goes {value:.0f} mm into {part}."
    return Breach("collision", reached & (depth > 0), 1e3 * depth, message, remedy, what)


def between(links: Capsules, other: Capsules, reached: np.ndarray) -> Breach:
    return _colliding(links.into_arm(other), reached, "the other arm")


def between_grippers(arm: Arm, streams: Streams) -> list[Breach]:
    """Two bare hands can be where two grippers cannot. Each is a row of balls for its body, and one for each finger."""
    if streams.robots != 2:
        return []
    hand = arm.robot.gripper
    along = -hand.length * np.array([1, 0.8, *np.linspace(0.5, 0.05, 5).repeat(2)])
    sides = np.r_[0, 0, [-1, 1] * 5]
    across = sides * (streams[WIDTH].clip(0, hand.stroke)[..., None] / 2 + _FINGER_M)
    balls = transform(streams[POSE][:, :, None], np.stack(np.broadcast_arrays(across, 0.0, along), -1))
    radii = np.where(sides, _FINGER_M, hand.radius)
    depth = (radii[:, None] + radii - norm(balls[:, 0, :, None] - balls[:, 1, None])).max((1, 2))
    remedy = "Keep the hands further apart, or train on the poses."
    return [_colliding(depth, np.ones(len(depth), bool), "the other gripper", remedy)]


def _collisions(links: Capsules, stand: Stand, reached: np.ndarray) -> Iterator[Breach]:
    yield _colliding(links.into_itself(), reached, "itself")
    if stand.table_height is not None:
        yield _colliding(links.into_table(stand.table_height), reached, "the table", _ABOVE)
    for name, box in stand.boxes.items():
        yield _colliding(links.into_box(box), reached, name, _AROUND)
    if stand.surface_tree:
        depth = links.into_points(stand.surface_tree)
        yield _colliding(depth, reached & (depth > _MAP_ERROR_M), "something that the map has seen", _IF_IT_STAYS)


def turn_given_up(arm: Arm, solved: Solved, targets: np.ndarray) -> np.ndarray:
    """In degrees."""
    return np.degrees(angle_between(arm.replay(solved.joints)[:, :3, :3], targets[:, :3, :3])) * solved.reached


def _postures(arm: Arm, stand: Stand, solved: Solved, targets: np.ndarray) -> Iterator[Breach]:
    reached = solved.reached
    yield Breach("out_of_reach", ~reached, 1e3 * solved.miss, "The arm misses the pose by up to {value:.1f} mm.")
    if len(arm.home) < 6:
        turn = turn_given_up(arm, solved, targets)
        message = (
            f"With its few joints the arm is turned {{value:.0f}}° from the pose, and {_MOST_TURN_DEG}° is allowed."
        )
        yield Breach(
            "orientation", turn > _MOST_TURN_DEG, turn, message, "Point the gripper away from where the arm stands."
        )
    nearness = LEAST_DEXTERITY / np.maximum(arm.dexterity(solved.jacobians), 1e-6)
    message = "The arm comes too near to a singularity, by a factor of {value:.2f}."
    yield Breach("singularity", reached & (nearness > 1), nearness, message)
    yield from _collisions(stand.links(arm, solved.joints), stand, reached)
    yield _colliding(into_trunk(arm, solved.joints), reached, "its body")
    beyond = np.maximum(arm.low - solved.joints, solved.joints - arm.high) / arm.units
    for index in np.flatnonzero((beyond > 0).any(0)):
        joint = arm.robot.joints[index]
        low, high = arm.low[index] / arm.units[index], arm.high[index] / arm.units[index]
        unit = " m" if joint.slides else "°"
        message = f"{{part}} goes {{value:.3g}}{unit} beyond its range of {low:g}{unit} to {high:g}{unit}."
        yield Breach("joint_limit", reached & (beyond[:, index] > 0), beyond[:, index], message, part=joint.name)


def postures(arm: Arm, stand: Stand, solved: Solved, targets: np.ndarray) -> list[Breach]:
    """What no slowing would cure."""
    return [breach for breach in _postures(arm, stand, solved, targets) if breach.rows.any()]


def dynamics(arm: Arm, times: np.ndarray, solved: Solved) -> list[Breach]:
    reached = solved.reached
    breaches = []
    speeds, accelerations = motion(times, solved.joints, reached)
    torques = arm.torque(solved.joints, speeds, accelerations)
    for index, joint in enumerate(arm.robot.joints):
        length, force = (" m", " N") if joint.slides else ("°", " N m")
        for code, verb, values, limit, unit in (
            ("joint_speed", "moves at", speeds / arm.units, joint.speed, f"{length}/s"),
            ("joint_acceleration", "accelerates at", accelerations / arm.units, joint.acceleration, f"{length}/s²"),
            ("torque", "needs", torques, joint.torque, force),
        ):
            size = np.abs(values[:, index])
            if limit and (rows := reached & (size > limit)).any():
                decimals = 0 if limit > 50 else 2
                message = f"{{part}} {verb} {{value:.{decimals}f}}{unit}, and its limit is {limit:g}{unit}."
                breaches.append(Breach(code, rows, size, message, _SLOWER, joint.name))
    return breaches


def jolts(arm: Arm, fps: float, solved: Solved) -> list[Breach]:
    """Of a body, whose light arms have no limit on acceleration. Smoothing hides a jolt from the check of torque."""
    step = max(round(_JOLT_S * fps), 1)
    if not arm.robot.is_a_body or len(solved) <= 2 * step:
        return []
    joints = solved.joints
    sizes = np.abs(joints[2 * step :] - 2 * joints[step:-step] + joints[: -2 * step]) * (fps / step) ** 2
    shares = (sizes / np.minimum(_JOLT_RAD_S2, arm.speeds / _LEAST_RUN_UP_S)).max(1)
    shares = maximum_filter1d(np.pad(shares, step), 2 * round(_RECOVERY_S * fps) + 1)
    message = "A joint is jolted {value:.1f} times as hard as its servo can follow."
    remedy = "Watch that moment: the path may jump."
    return [Breach("joint_acceleration", solved.reached & (shares > 1), shares, message, remedy)]


def opening(arm: Arm, width: np.ndarray) -> Breach:
    stroke = np.inf if arm.robot.hands else arm.robot.gripper.stroke
    message = f"The fingers open to {{value:.0f}} mm, and the robot's to {1e3 * stroke:.0f} mm."
    remedy = "If the object fits the robot's gripper, narrow the openings around it with --fit-width."
    return Breach("gripper_range", width > stroke + 0.001, 1e3 * width, message, remedy)
