"""Where each arm should stand: a coarse search all round the work, then a finer one about the best places.

A body is stood by a fit, and searched for only if it cannot do some poses there.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from umi_tools.core.geometry import base_pose, inverse, log, rotate, transform
from umi_tools.core.streams import POSE, Streams
from umi_tools.retarget import checks
from umi_tools.retarget.checks import Stand
from umi_tools.retarget.collision.capsules import Capsules
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.kinematics.branches import postures_of, usual_start
from umi_tools.retarget.kinematics.ik import Solved, Solver
from umi_tools.retarget.models.robot import Robot

from .body import stand_body
from .outline import outline
from .person import heading

_SPAN_S = 0.1
_DISTANCES = 1, 0.85, 1.15, 0.7, 1.3, 1.5  # As shares of the home pose's.
_BEHIND = np.radians([0, -20, 20, -45, 45, -80, 80])  # Bearings from where the operator stood.
_SIDES = np.radians([[-45, -80, -115], [45, 80, 115], [-150, 180, 150]])
_STEPS = 0.05, 0.05, 0.025, 0.025, 0.012  # As shares of the arm's reach.
_CANNOT = 4.0
_BRISK = 0.85  # Of a joint's speed. Between the poses that are sampled it may be faster.
_COMFORTABLE_DEXTERITY = 0.03
_Place = tuple[float, float]


@dataclass(frozen=True)
class _Sample:
    times: np.ndarray
    poses: np.ndarray
    twists: np.ndarray  # The tool's motion, in its own axes.


def _samples(times: np.ndarray, T_world_tool: np.ndarray) -> list[_Sample]:
    """For each tool."""
    rows = outline(T_world_tool)
    half = max(round(_SPAN_S / 2 / np.median(np.diff(times))), 1)
    before = np.maximum(rows - half, 0)
    after = np.minimum(rows + half, len(times) - 1)
    samples = []
    for poses in T_world_tool.swapaxes(0, 1):
        steps = inverse(poses[before]) @ poses[after]
        twists = np.c_[steps[:, :3, 3], log(steps[:, :3, :3])] / (times[after] - times[before])[:, None]
        samples.append(_Sample(times[rows], poses[rows], twists))
    return samples


def _arm_strain(arm: Arm, solved: Solved, sample: _Sample, targets: np.ndarray, ease: float) -> float:
    """Of an arm that manages every pose. Mere discomfort counts for at most `ease`."""
    speed = np.abs(rotate(np.linalg.pinv(solved.jacobians), sample.twists) / arm.speeds).max()
    stiffness = _COMFORTABLE_DEXTERITY / arm.dexterity(solved.jacobians).min()
    cramped = np.exp(-np.minimum(solved.joints - arm.low, arm.high - solved.joints).min() / 0.15)
    turn = checks.turn_given_up(arm, solved, targets).max() / 20 if len(arm.home) < 6 else 0.0
    discomfort = np.mean(np.tanh([speed**2, stiffness**2, cramped, turn]))
    # An arm that only just manages the sampled poses will miss some between them.
    marginal = np.tanh(max(2 * cramped - 1, 0) + max(stiffness / 2 - 1, 0))
    return float((speed > _BRISK) * (1 + np.tanh(speed - _BRISK) / 2) + 1.5 * marginal + ease * discomfort)


def _strain(
    solver: Solver, stand: Stand, samples: list[_Sample], others: list[Capsules], ease: float
) -> tuple[float, np.ndarray]:
    """How hard an episode's hardest pose is, and the first arm's joints. There is a sample for each arm."""
    targets = np.stack([stand.local(sample.poses) for sample in samples], 1)
    solved = solver.follow_each(samples[0].times, targets, usual_start(solver, targets))
    breaches = [breach for own in postures_of(solver, stand, solved, targets) for breach in own]
    if others:
        links = stand.links(solver.arms[0], solved[0].joints)
        breaches += [checks.between(links, other, solved[0].reached) for other in others]
    if breaches := [breach for breach in breaches if breach.rows.any()]:
        # Millimetres and degrees alike: what matters is that it falls as the arm comes nearer to doing it.
        spoilt = sum(breach.rows.mean() + breach.values[breach.rows].max() / 100 for breach in breaches)
        return _CANNOT + 3 * spoilt / (1 + spoilt), solved[0].joints
    every = zip(solver.arms, solved, samples, targets.swapaxes(0, 1), strict=True)
    return max(_arm_strain(*each, ease) for each in every), solved[0].joints


class _Search:
    """A place is an x and a y. The robot faces the middle of the work. `samples` are by episode, and then by arm."""

    def __init__(self, solver: Solver, samples: list[list[_Sample]], others: list[list[Capsules]], scene: Stand):
        self._solver = solver
        self._samples = samples
        self._others = others
        self._scene = scene
        self._poses = np.concatenate([sample.poses for own in samples for sample in own])
        self._home = np.mean([arm.home_pose[:2, 3] for arm in solver.arms], axis=0)
        self._middle = np.median(self._poses[:, :2, 3], axis=0)
        self._strain = cache(self._measure)

    def _stand(self, place: _Place) -> Stand:
        x, y = self._middle - place
        yaw = np.arctan2(y, x) - np.arctan2(self._home[1], self._home[0])
        return replace(self._scene, T_world_base=base_pose([*place, self._scene.T_world_base[2, 3], yaw]))

    def _measure(self, place: _Place, index: int) -> float:
        ease = 1 / len(self._samples)
        return _strain(self._solver, self._stand(place), self._samples[index], self._others[index], ease)[0]

    def _best(self, places: list[_Place], floor: float) -> _Place:
        """By the sum of what each episode's strain has above the floor."""
        least = np.inf
        best = places[0]
        for place in places:
            total = 0.0
            for index in range(len(self._samples)):
                total += max(self._strain(place, index) - floor, 0) if total < least else 0
            least, best = (total, place) if total < least else (least, best)
        return best

    def _refined(self, place: _Place, floor: float) -> _Place:
        for step in self._solver.arms[0].reach * np.array(_STEPS):
            x, y = place
            place = self._best([place, (x + step, y), (x - step, y), (x, y + step), (x, y - step)], floor)
        return place

    def _grid(self, bearings: np.ndarray) -> list[_Place]:
        ahead = heading(self._poses).mean(0)
        behind = product(bearings + np.arctan2(-ahead[1], -ahead[0]), np.hypot(*self._home) * np.array(_DISTANCES))
        return [(self._middle[0] + r * np.cos(angle), self._middle[1] + r * np.sin(angle)) for angle, r in behind]

    def _fails(self, place: _Place) -> bool:
        return any(self._strain(place, index) >= _CANNOT for index in range(len(self._samples)))

    def improved(self, stand: Stand) -> Stand:
        """That stand, unless it cannot do some poses and another does better."""

        def strain(each: Stand) -> float:
            return sum(max(_strain(self._solver, each, own, [], 0)[0] - _CANNOT, 0) for own in self._samples)

        return min(stand, self.run(), key=strain) if strain(stand) else stand

    def run(self) -> Stand:
        place = self._refined(self._best(self._grid(_BEHIND), 0), 0)
        # Where every episode just fits, the way there leads through places where none quite does.
        for bearings in _BEHIND, *_SIDES:
            if self._fails(place):
                place = self._best([place, self._refined(self._best(self._grid(bearings), _CANNOT), _CANNOT)], 0)
        return self._stand(place)


def _room_behind(arm: Arm, sample: _Sample) -> Capsules:
    """A stand-in for an arm that is not placed yet: straight back from its gripper."""
    length = arm.robot.gripper.length
    back = np.r_[np.linspace(arm.reach / 2, length, len(arm.radii) - 1), length / 2, 0]
    return Capsules(arm, transform(sample.poses[:, None], np.outer(-back, [0, 0, 1])))


def _at_its_height(arm: Arm, episodes: list[Streams], table: float | None, floor: float | None) -> np.ndarray:
    """On the floor or the table. Where those are not known, at a height that suits the work."""
    heights = np.concatenate([each[POSE][..., 2, 3].ravel() for each in episodes])
    robot = arm.robot
    if robot.above_floor is not None and floor is not None:
        height = floor + robot.above_floor
    elif robot.stands_beside_the_table:
        height = np.median(heights) - arm.home_pose[2, 3]
    else:
        height = heights.min() - 0.05 if table is None else table
    return base_pose([0, 0, height, 0])


def table_to_hit(robot: Robot, table: float | None) -> float | None:
    """The table is taken to have no edge, so it is nothing to a robot that stands beside it."""
    return None if robot.drive or robot.stands_beside_the_table else table


def place_arms(
    arm: Arm,
    episodes: list[Streams],
    table: float | None,
    floor: float | None = None,
    obstacles: dict[str, tuple[float, ...]] | None = None,
    surfaces: np.ndarray | None = None,
    may_turn: bool = False,
) -> list[Stand]:
    """Upright, and clear of each other and of the obstacles. A mobile base is parked where a fixed one would stand."""
    robot = arm.robot
    standing = replace(robot, drive=None)
    scene = Stand(_at_its_height(arm, episodes, table, floor), table_to_hit(standing, table), obstacles or {}, surfaces)
    tools = episodes[0].robots
    if robot.is_a_body:
        solver = Solver(*arm.for_tools(tools))
        height = None if robot.above_floor is None or floor is None else scene.T_world_base[2, 3]
        stance = stand_body(solver, episodes, height, may_turn)
        scene = replace(scene, T_world_base=base_pose(stance.base))
        samples = [_samples(each.times, each[POSE] @ stance.T_filmed_tool) for each in episodes]
        return [_Search(solver, samples, [[] for _ in samples], scene).improved(scene)] * tools
    samples = [_samples(each.times, each[POSE]) for each in episodes]
    solver = Solver(arm)
    rooms = [[_room_behind(arm, sample) for sample in own] for own in samples]
    stands = []
    for tool in range(tools):
        others = [each[:tool] + each[tool + 1 :] for each in rooms]
        stands.append(_Search(solver, [[each[tool]] for each in samples], others, scene).run())
        for own, sampled in zip(rooms, samples, strict=True):
            own[tool] = stands[-1].links(arm, _strain(solver, stands[-1], [sampled[tool]], [], 0)[1])
    return [replace(stand, table_height=table_to_hit(robot, table)) for stand in stands]
