"""The same depths as capsules.py gives, for a robot whose meshes are known."""

from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from umi_tools.core.geometry import inverse, norm, pose, rotate, transform
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.kinematics.forward import blocks

from .capsules import TOUCH_M, Capsules, into_box
from .hulls import APART_M, Solid, ball, depths, solids_of

_HULL_EXCESS_M = 0.005  # A hull fills a link's hollows, so two may overlap a little where the links do not.
_NEIGHBOURS = 2  # Links so few joints apart are kept apart by the joints' ranges.
_POSTURES = 40
_ALWAYS = 0.9
_SHORT_OF_THE_FINGERS_M = 0.02
_BOX_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5


@lru_cache(maxsize=8)
def _solids(arm: Arm) -> list[Solid]:
    """With a capsule for a gripper that the meshes do not have."""
    robot = arm.robot
    solids = solids_of(robot, len(robot.joints))
    flange, fingers, _ = arm.hand_points
    ahead = arm.tip[:3, 2]
    reach = max((float((np.array(hull) @ ahead).max()) for hull in robot.joints[-1].hulls), default=0)
    if reach < fingers @ ahead - _SHORT_OF_THE_FINGERS_M:
        ends = np.array([flange, fingers])[:, None] + robot.gripper.radius * ball(40)
        solids.append(Solid.around(ends.reshape(-1, 3), len(robot.joints) - 1))
    return solids


@lru_cache(maxsize=8)
def _own_pairs(arm: Arm) -> np.ndarray:
    """Those that can meet. Two that overlap in nearly every posture, or in a body at rest, are built so."""
    joints = np.array([solid.joint for solid in _solids(arm)])
    pairs = np.argwhere(joints - joints[:, None] > _NEIGHBOURS)
    low = np.maximum(arm.low, arm.home - np.pi)
    high = np.minimum(arm.high, arm.home + np.pi)
    links = Meshes(arm, np.random.default_rng(0).uniform(low, high, (_POSTURES, len(low))), np.eye(4))
    at_rest = Meshes(arm, np.clip(0, arm.low, arm.high)[None], np.eye(4))

    def can_meet(pair: np.ndarray) -> bool:
        is_of_the_body = joints[pair[0]] < arm.robot.shared or arm.robot.is_a_limb
        if is_of_the_body and at_rest.into_solids(at_rest, pair[None])[0] > 0:
            return False
        return bool((links.into_solids(links, pair[None]) > 0).mean() < _ALWAYS)

    return pairs[np.array(list(map(can_meet, pairs)), bool)]


class Meshes(Capsules):
    """Links are the convex hulls of their meshes. Fingers, which open and close, stay a line."""

    def __init__(self, arm: Arm, joints: np.ndarray, T_world_base: np.ndarray) -> None:
        T_world_base = np.broadcast_to(T_world_base, (len(joints), 4, 4))[:, None]
        super().__init__(arm, transform(T_world_base, arm.skeleton(joints)))
        self._solids = _solids(arm)
        self._joints = np.array([solid.joint for solid in self._solids])
        self._radii = np.array([solid.radius for solid in self._solids])
        self._is_hand = self._joints == len(arm.home) - 1
        self._frames = np.concatenate([T_world_base @ arm.tree.frames(joints), T_world_base], 1)  # The base is -1.
        self._centres = np.stack([transform(self._frames[:, each.joint], each.centre) for each in self._solids], 1)

    def _poses(self, solid: int, rows: np.ndarray) -> np.ndarray:
        return pose(self._frames[rows, self._joints[solid], :3, :3], self._centres[rows, solid])

    def into_solids(self, other: "Meshes", pairs: np.ndarray) -> np.ndarray:
        """Only those whose bounding spheres meet are measured."""
        deepest = np.full(len(self.skeleton), -APART_M)
        own, theirs = pairs.T
        for block in blocks(deepest):
            apart = norm(self._centres[block, own] - other._centres[block, theirs])
            near = apart < self._radii[own] + other._radii[theirs]
            for pair in np.flatnonzero(near.any(0)):
                rows = block.start + np.flatnonzero(near[:, pair])
                T = inverse(self._poses(own[pair], rows)) @ other._poses(theirs[pair], rows)
                found = depths(self._solids[own[pair]], other._solids[theirs[pair]], T)
                deepest[rows] = np.maximum(deepest[rows], found - _HULL_EXCESS_M)
        return deepest

    def into_itself(self) -> np.ndarray:
        return self.into_solids(self, _own_pairs(self.arm))

    def into_arm(self, other: Capsules) -> np.ndarray:
        if not isinstance(other, Meshes):
            return super().into_arm(other)
        first = self.arm.robot.shared if self.arm.robot.left else -1
        is_own = (self._joints >= first)[:, None] & (other._joints >= first)
        return self.into_solids(other, np.argwhere(is_own & ~(self._is_hand[:, None] & other._is_hand)))

    def into_table(self, height: float) -> np.ndarray:
        """The base and the first link stand on it."""
        deepest = height - TOUCH_M - self.skeleton[:, -1, 2]
        for index in np.flatnonzero(self._joints > 0):
            solid = self._solids[index]
            lowest = self._centres[:, index, 2] + (self._frames[:, solid.joint, 2, :3] @ solid.corners.T).min(1)
            deepest = np.maximum(deepest, height - lowest - TOUCH_M * self._is_hand[index])
        return deepest

    def into_box(self, corners: np.ndarray) -> np.ndarray:
        low, high = np.sort(corners, axis=0)
        box = Solid.around(_BOX_CORNERS * np.maximum(high - low, 1e-4), -1)
        T_box_world = pose(np.eye(3), -corners.mean(0))
        deepest = self._segment_into_box(len(self.arm.radii) - 1, -TOUCH_M, corners)
        near = into_box(self._centres, low, high) + self._radii > 0
        for index in np.flatnonzero(near.any(0)).tolist():
            rows = np.flatnonzero(near[:, index])
            found = depths(box, self._solids[index], T_box_world @ self._poses(index, rows))
            deepest[rows] = np.maximum(deepest[rows], found - TOUCH_M * self._is_hand[index])
        return deepest

    def into_points(self, points: KDTree) -> np.ndarray:
        deepest = np.full(len(self.skeleton), -APART_M)
        for index in np.flatnonzero((self._joints >= self._first_free_segment - 1) & ~self._is_hand):
            solid = self._solids[index]
            for block in blocks(deepest):
                centres = self._centres[block, index]
                near = KDTree(centres).sparse_distance_matrix(points, solid.radius, output_type="ndarray")
                R = self._frames[block, solid.joint, :3, :3][near["i"]]
                local = rotate(R.mT, points.data[near["j"]] - centres[near["i"]])
                inside = -(local @ solid.planes[:, :3].T + solid.planes[:, 3]).max(1)
                np.maximum.at(deepest, block.start + near["i"], inside)
        return deepest
