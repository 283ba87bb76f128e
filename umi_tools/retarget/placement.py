"""Where each arm should stand: a coarse search all round the work, then a finer one about the best place."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist

from umi_tools.core.geometry import exp, inverse, log, pose, rotate, transform
from umi_tools.core.spans import spread
from umi_tools.core.streams import POSE, Streams

from . import checks
from .arm import TURN_M, Arm
from .checks import Stand
from .ik import Solver

_POSES = 20
_SPAN_S = 0.1
_DISTANCES = 1, 0.85, 1.15, 0.7, 1.3, 1.5  # As shares of the home pose's.
_BEARINGS = np.radians([0, -20, 20, -45, 45, -80, 80])
_STEPS = 0.05, 0.05, 0.025, 0.025, 0.012  # As shares of the arm's reach.
_CANNOT = 4.0
_BRISK = 0.85  # Of a joint's speed. Between the poses that are sampled it may be faster.
_COMFORTABLE_DEXTERITY = 0.03
_Place = tuple[float, float]


def _outline(streams: Streams) -> np.ndarray:
    """A few rows, in order: some evenly spaced, and then those least like any so far, where an arm is tried most."""
    poses = streams[POSE][:, :, :3]
    places = poses[..., 3].reshape(len(poses), -1)
    shapes = (poses * [TURN_M / 2, 0, TURN_M, 1]).reshape(len(poses), -1)
    rows = [*spread(len(poses), _POSES // 3), *places.argmin(0), *places.argmax(0)]
    while len(rows) < _POSES:
        rows.append(cdist(shapes, shapes[rows]).min(1).argmax())
    return np.unique(rows)


@dataclass(frozen=True)
class _Sample:
    times: np.ndarray
    poses: np.ndarray
    twists: np.ndarray  # The tool's motion, in its own axes.

    @classmethod
    def of(cls, times: np.ndarray, poses: np.ndarray, rows: np.ndarray) -> "_Sample":
        half = max(round(_SPAN_S / 2 / np.median(np.diff(times))), 1)
        before = np.maximum(rows - half, 0)
        after = np.minimum(rows + half, len(times) - 1)
        steps = inverse(poses[before]) @ poses[after]
        twists = np.c_[steps[:, :3, 3], log(steps[:, :3, :3])] / (times[after] - times[before])[:, None]
        return cls(times[rows], poses[rows], twists)


def _strain(arm: Arm, stand: Stand, sample: _Sample, others: list[np.ndarray], ease: float) -> tuple[float, np.ndarray]:
    """How hard the episode's hardest pose is, and the arm's skeleton. Mere discomfort counts for at most `ease`."""
    targets = stand.local(sample.poses)
    solved = Solver(arm).follow(sample.times, targets, Solver(arm).settle(targets[0], arm.home))
    skeleton = transform(stand.T_world_base, arm.skeleton(solved.joints))
    breaches = checks.postures(arm, stand, solved, targets)
    breaches += [checks.between(arm, skeleton, other, solved.miss == 0) for other in others]
    if breaches := [breach for breach in breaches if breach.rows.any()]:
        # Millimetres and degrees alike: what matters is that it falls as the arm comes nearer to doing it.
        spoilt = sum(breach.rows.mean() + breach.values[breach.rows].max() / 100 for breach in breaches)
        return _CANNOT + 3 * spoilt / (1 + spoilt), skeleton
    speed = np.abs(rotate(np.linalg.pinv(solved.jacobians), sample.twists) / arm.speeds).max()
    stiffness = _COMFORTABLE_DEXTERITY / arm.dexterity(solved.jacobians).min()
    cramped = np.exp(-np.minimum(solved.joints - arm.low, arm.high - solved.joints).min() / 0.15)
    turn = checks.turn_given_up(arm, solved, targets).max() / 20
    discomfort = np.mean(np.tanh([speed**2, stiffness**2, cramped, turn]))
    # An arm that only just manages the sampled poses will miss some between them.
    marginal = np.tanh(max(2 * cramped - 1, 0) + max(stiffness / 2 - 1, 0))
    return float((speed > _BRISK) * (1 + np.tanh(speed - _BRISK) / 2) + 1.5 * marginal + ease * discomfort), skeleton


class _Search:
    """A place is an x and a y. The arm faces the middle of the work."""

    def __init__(self, arm: Arm, samples: list[_Sample], others: list[list[np.ndarray]], table: float | None) -> None:
        self._arm = arm
        self._samples = samples
        self._others = others
        self._table = table
        self._poses = np.concatenate([s.poses for s in samples])
        self._home = arm.replay(arm.home[None])[0, :2, 3]
        self._middle = np.median(self._poses[:, :2, 3], axis=0)
        self._strain = cache(self._measure)

    def _stand(self, place: _Place) -> Stand:
        x, y = self._middle - place
        height = self._poses[:, 2, 3].min() - 0.05 if self._table is None else self._table
        yaw = np.arctan2(y, x) - np.arctan2(self._home[1], self._home[0])
        return Stand(pose(exp(np.array([0, 0, yaw])), np.array([*place, height])), self._table)

    def _measure(self, place: _Place, index: int) -> float:
        return _strain(
            self._arm, self._stand(place), self._samples[index], self._others[index], 1 / len(self._samples)
        )[0]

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
        for step in self._arm.reach * np.array(_STEPS):
            x, y = place
            place = self._best([place, (x + step, y), (x - step, y), (x, y + step), (x, y - step)], floor)
        return place

    def run(self) -> Stand:
        ahead = (self._poses[:, :2, 2] - self._poses[:, :2, 1]).mean(0)  # Its up is ahead when it points down.
        behind = product(_BEARINGS + np.arctan2(-ahead[1], -ahead[0]), np.hypot(*self._home) * np.array(_DISTANCES))
        grid = [(self._middle[0] + r * np.cos(angle), self._middle[1] + r * np.sin(angle)) for angle, r in behind]
        place = self._refined(self._best(grid, 0), 0)
        if any(self._strain(place, index) >= _CANNOT for index in range(len(self._samples))):
            # Where every episode just fits, the way there leads through places where none quite does.
            place = self._best([place, self._refined(self._best(grid, _CANNOT), _CANNOT)], 0)
        return self._stand(place)


def _room_behind(arm: Arm, sample: _Sample) -> np.ndarray:
    """A stand-in skeleton for an arm that is not placed yet: straight back from its gripper."""
    length = arm.robot.gripper.length
    back = np.r_[np.linspace(arm.reach / 2, length, len(arm.radii) - 1), length / 2, 0]
    return transform(sample.poses[:, None], np.outer(-back, [0, 0, 1]))


def place_arms(arm: Arm, episodes: list[Streams], table: float | None) -> list[Stand]:
    """Upright, on the table if there is one, and clear of each other."""
    outlines = list(map(_outline, episodes))
    samples = [
        [_Sample.of(each.times, each[POSE][:, tool], rows) for each, rows in zip(episodes, outlines, strict=True)]
        for tool in range(episodes[0].robots)
    ]
    skeletons = [[_room_behind(arm, sample) for sample in own] for own in samples]
    stands = []
    for index, own in enumerate(samples):
        others = [[each[episode] for each in skeletons if each is not skeletons[index]] for episode in range(len(own))]
        stands.append(_Search(arm, own, others, table).run())
        skeletons[index] = [_strain(arm, stands[-1], sample, [], 0)[1] for sample in own]
    return stands
